"""Rare motion in cine scans, and shape models from imperfect segmentations."""

__version__ = "0.1.0"
