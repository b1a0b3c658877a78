"""DICOM files go in; series of placed frames and their pixels come out."""
