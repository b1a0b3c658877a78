"""An active shape model: find the organ in a scan, fit the model to it, and refine the result."""

from .appearance import Appearance
from .learning import learn_appearance
from .results import Segmentation, SegmentationSettings, Step
from .segmenter import segment, segmentation_steps

__all__ = [
    "Appearance",
    "Segmentation",
    "SegmentationSettings",
    "Step",
    "learn_appearance",
    "segment",
    "segmentation_steps",
]
