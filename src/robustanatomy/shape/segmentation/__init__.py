"""A model and a scan go in; the organ's label map, fitted by an active shape model, comes out."""

from .learning import learn_appearance
from .results import Segmentation, SegmentationSettings, Step
from .segmenter import segment, segmentation_steps

__all__ = [
    "Segmentation",
    "SegmentationSettings",
    "Step",
    "learn_appearance",
    "segment",
    "segmentation_steps",
]
