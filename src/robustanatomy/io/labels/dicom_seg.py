"""DICOM Segmentation objects: binary, fractional or a label map (PS3.3 C.8.20)."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...geometry import Grid
from ...geometry.parts import Part
from ...limits import VOXELS
from ..dicom.frames import quietly
from ..dicom.pixels import stored_pixels
from .layers import Labels, layered
from .planes import slice_numbers

# DICOM says D50, but dcmqi and highdicom, whose files Slicer shows, both convert under sRGB's own white.
WHITE = np.array([0.95047, 1.0, 1.08883])
XYZ_TO_RGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])


def read_segmentation(path: Path, file: Any) -> Labels:
    with quietly():
        kind, full = file.SegmentationType, file.get("MaximumFractionalValue") or 1
        parts = [_part(item) for item in file.SegmentSequence if item.SegmentNumber]
        grid, numbers = _grid(file)
        owners = [own.ReferencedSegmentNumber for own in _each(file, "SegmentIdentificationSequence") if own]
    if len(set(zip(numbers, owners or [0] * len(numbers), strict=True))) < len(numbers):
        raise InputError("it marks a slice several times, as for several phases", "Export one phase of it")
    pixels = stored_pixels(path)[..., 0]

    def mask(part: Part) -> np.ndarray:
        result, own = np.zeros(grid.shape, bool), np.equal(owners, part.value)
        if kind == "LABELMAP":
            result[numbers] = pixels == part.value
        else:
            result[numbers[own]] = pixels[own] >= full / 2
        return result

    return layered(((part, mask(part)) for part in parts), grid)


def _each(file: Any, macro: str) -> Iterator[Any]:
    """Each frame's item of a functional group, or None."""
    shared = file.get("SharedFunctionalGroupsSequence") or [{}]
    for group in file.PerFrameFunctionalGroupsSequence:
        yield (group.get(macro) or shared[0].get(macro) or [None])[0]


def _grid(file: Any) -> tuple[Grid, np.ndarray]:
    """With the slice of each frame."""
    macros = ("PlanePositionSequence", "PlaneOrientationSequence", "PixelMeasuresSequence")
    places, directions, measures = (list(_each(file, macro)) for macro in macros)
    if not all((*places, *directions, *measures)):
        raise InputError("it does not say where it lies in the patient", "Export it as NIfTI or NRRD")
    cosines = np.array([own.ImageOrientationPatient for own in directions], float)
    if np.ptp(cosines, axis=0).max() > 1e-3:
        raise InputError("its slices are not parallel", "Export one stack of it")
    across, down = cosines[0].reshape(2, 3)
    normal, positions = np.cross(across, down), np.array([own.ImagePositionPatient for own in places], float)
    numbers, gap_mm = slice_numbers(positions @ normal, abs(float(measures[0].get("SpacingBetweenSlices") or 0)))
    first, last = positions[numbers.argmin()], positions[numbers.argmax()]
    step = (last - first) / numbers.max() if numbers.max() else normal * gap_mm
    # Where the scan goes on, an empty slice at each end shows that the organ was not cut off.
    scanned = sum(len(one.get("ReferencedInstanceSequence", ())) for one in file.get("ReferencedSeriesSequence", ()))
    margin = int(scanned > numbers.max() + 1)
    rows_mm, cols_mm = map(float, measures[0].PixelSpacing)
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([across * cols_mm, down * rows_mm, step, first - margin * step])
    shape = (int(numbers.max()) + 1 + 2 * margin, file.Rows, file.Columns)
    VOXELS.check(math.prod(shape))
    return Grid(shape, matrix), numbers + margin


def _part(item: Any) -> Part:
    lab = item.get("RecommendedDisplayCIELabValue")
    return Part(str(item.get("SegmentLabel") or "").strip(), int(item.SegmentNumber), _rgb(lab) if lab else None)


def _rgb(stored: list[int]) -> tuple[float, float, float]:
    """From CIELab as PS3.3 C.10.7.1.1 scales it."""
    lightness, a, b = np.array(stored) / 65535 * (100, 255, 255) - (0, 128, 128)
    roots = (lightness + 16) / 116 + np.array([a / 500, 0, -b / 200])
    xyz = WHITE * np.where(roots > 6 / 29, roots**3, 3 * (6 / 29) ** 2 * (roots - 4 / 29))
    linear = np.clip(XYZ_TO_RGB @ xyz, 0, 1)
    red, green, blue = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear).tolist()
    return red, green, blue
