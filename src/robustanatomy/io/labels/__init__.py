"""Segmentations that are no single label map go in: DICOM, or a file for each part. Layers and parts come out."""
