"""An active shape model: find the organ in a scan, fit the model to it, and refine the result."""

from .results import Segmentation, SegmentationSettings, Step

__all__ = ["Segmentation", "SegmentationSettings", "Step"]
