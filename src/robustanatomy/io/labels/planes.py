"""The slices of a DICOM segmentation, which stores only those that it marks."""

import numpy as np

from ...errors import InputError

SAME_PLANE_MM = 0.011  # positions have two decimals at least
OFF_PLANE = 0.2  # of the gap between slices


def slice_numbers(heights_mm: np.ndarray, stated_gap_mm: float = 0) -> tuple[np.ndarray, float]:
    """The slice of each height, from 0, and the gap between slices. The stated gap holds if the heights fit it."""
    heights_mm = heights_mm - heights_mm.min()
    gaps = np.diff(np.sort(heights_mm))
    gaps = gaps[gaps > SAME_PLANE_MM]
    if not len(gaps):
        return np.zeros(len(heights_mm), int), stated_gap_mm or 1.0
    for rough_mm in filter(None, (stated_gap_mm, gaps.min())):
        gap_mm = heights_mm.max() / max(np.rint(gaps / rough_mm).sum(), 1)
        numbers = np.rint(heights_mm / gap_mm)
        if np.abs(heights_mm / gap_mm - numbers).max() < OFF_PLANE and abs(gap_mm / rough_mm - 1) < OFF_PLANE:
            return numbers.astype(int), float(gap_mm)
    raise InputError("its slices are not evenly spaced", "Open it in Slicer with its scan, and save it as .seg.nrrd")
