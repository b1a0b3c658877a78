"""DICOM RT Structure Sets: outlines on parallel planes, filled (PS3.3 C.8.8.6)."""

import math
from typing import Any

import numpy as np

from ...errors import InputError
from ...geometry import Grid
from ...geometry.parts import Part
from ...limits import VOXELS
from ..dicom.frames import quietly
from ..paths import DAMAGED
from .layers import Labels, layered
from .planes import OFF_PLANE, slice_numbers

CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")
PIXELS_ACROSS, FINEST_PIXEL = 512, 1 / 8  # without a scan: across all outlines, and of the gap between slices
Outlines = list[np.ndarray]  # each (points, 3)


def read_structure_set(file: Any, scan: Grid | None) -> Labels:
    """On the scan's voxels if it was drawn on its slices, and otherwise on a grid of its own."""
    with quietly():
        names = {int(roi.ROINumber): str(roi.get("ROIName") or "").strip() for roi in file.StructureSetROISequence}
        drawn = [(roi, own) for roi in file.ROIContourSequence if (own := _outlines(roi))]
        shift = max(0, 1 - min(names))  # some planning systems count from 0, which is the background here
        numbers = [int(roi.ReferencedROINumber) for roi, _ in drawn]
        parts = [Part(names[n], n + shift, _colour(roi)) for n, (roi, _) in zip(numbers, drawn, strict=True)]
    if not drawn:
        raise InputError("it has no closed outlines", "Give a structure set with organs, not points or lines")
    everything = [outline for _, own in drawn for outline in own]
    grid = scan if scan and _drawn_on(scan, everything) else _own_grid(everything)
    return layered(((part, _filled(own, grid)) for part, (_, own) in zip(parts, drawn, strict=True)), grid)


def _outlines(roi: Any) -> Outlines:
    closed = [one for one in roi.get("ContourSequence", ()) if one.ContourGeometricType in CLOSED]
    if not all(getattr(one.get_item("ContourData"), "value", None) for one in closed):
        raise InputError("it has an outline without points", DAMAGED)
    # Split by hand, since pydicom would make an object of each number.
    texts = (one.get_item("ContourData").value.strip(b"\0 ").split(b"\\") for one in closed)
    return [np.array(text, float).reshape(-1, 3) for text in texts if len(text) >= 9]


def _colour(roi: Any) -> tuple[float, float, float] | None:
    if not roi.get("ROIDisplayColor"):
        return None
    red, green, blue = (float(channel) / 255 for channel in roi.ROIDisplayColor)
    return red, green, blue


def _drawn_on(scan: Grid, outlines: Outlines) -> bool:
    levels = scan.to_kji(np.vstack(outlines))[:, 0]
    used = np.unique(np.rint(levels))
    return bool(np.abs(levels - np.rint(levels)).max() < OFF_PLANE and (len(used) == 1 or np.diff(used).min() == 1))


def _own_grid(outlines: Outlines) -> Grid:
    """With an empty voxel all round."""
    spread = np.vstack([outline - outline.mean(axis=0) for outline in outlines])
    normal = np.linalg.eigh(spread.T @ spread)[1][:, 0]
    normal *= np.sign(normal[np.abs(normal).argmax()])
    across = np.eye(3)[int(np.abs(normal).argmax() == 0)]
    across = (across - normal * (across @ normal)) / math.sqrt(1 - (across @ normal) ** 2)
    axes = np.column_stack([across, np.cross(normal, across), normal])
    numbers, gap_mm = slice_numbers(np.array([outline.mean(axis=0) for outline in outlines]) @ normal)
    if np.abs(spread @ normal).max() > OFF_PLANE * gap_mm:
        raise InputError("its outlines are not on parallel planes", "Open it in Slicer, and save it as .seg.nrrd")
    points = np.vstack(outlines) @ axes
    extent = np.ptp(points, axis=0)
    pixel_mm = max(extent[:2].max() / PIXELS_ACROSS, FINEST_PIXEL * gap_mm)
    steps = np.array([pixel_mm, pixel_mm, gap_mm])
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([axes * steps, axes @ (points.min(axis=0) - steps * (1.5, 1.5, 1))])
    shape = (int(numbers.max()) + 3, math.ceil(extent[1] / pixel_mm) + 4, math.ceil(extent[0] / pixel_mm) + 4)
    VOXELS.check(math.prod(shape))
    return Grid(shape, matrix)


def _filled(outlines: Outlines, grid: Grid) -> np.ndarray:
    """The voxels whose centres have an odd number of edges to their left, so that an inner outline is a hole."""
    slices, rows, cols = grid.shape
    crossed = np.zeros((slices, rows, cols + 1), bool)
    for start in map(grid.to_kji, outlines):
        if 0 <= (level := round(start[:, 0].mean())) < slices:
            end = np.roll(start, 1, axis=0)
            lines = np.arange(rows)[:, None]
            row, edge = np.nonzero((start[:, 1] <= lines) != (end[:, 1] <= lines))
            share = (row - start[edge, 1]) / (end[edge, 1] - start[edge, 1])
            col = np.ceil(start[edge, 2] + share * (end[edge, 2] - start[edge, 2])).clip(0, cols).astype(int)
            np.logical_xor.at(crossed[level], (row, col), True)
    return np.logical_xor.accumulate(crossed[..., :-1], axis=-1)
