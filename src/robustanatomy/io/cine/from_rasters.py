"""Clips in NIfTI, NRRD and MetaImage files, where any axis may be time."""

import re
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry import Grid
from ..choices import CineChoices
from ..raster.headers import Raster
from .raw_clip import RawClip, check_size, even_times

SECONDS = {"s": 1.0, "sec": 1.0, "second": 1.0, "seconds": 1.0, "ms": 1e-3, "msec": 1e-3, "min": 60.0}
SPACE_KINDS = {"domain", "space"}
NIFTI_TIME_BITS = 0b111000
COARSER = 1.2  # slices lie at least this much farther apart than pixels do, or the spacing tells nothing


def read_raster_clip(path: Path, choices: CineChoices) -> RawClip:
    raster = Raster.open(path)
    time_axis = _time_axis(raster, choices.time_axis)
    space = tuple(axis for axis in range(min(len(raster.size), 4)) if axis != time_axis)[:3]
    order, grid = slices_first(raster.grid(space))
    count = raster.components if time_axis is None else raster.size[time_axis]
    check_size(count, *grid.shape)
    values = raster.values()
    values = np.moveaxis(values, -1 if time_axis is None else -2 - time_axis, 0)
    pixels = values.reshape(count, *raster.grid(space).shape, -1).transpose(0, *(order + 1), 4)
    return RawClip(pixels, grid, _times(raster, time_axis, count), has_spacing(grid))


def has_spacing(grid: Grid) -> bool:
    """Pixels of size 1 at the origin are what a writer puts in the header when it is told nothing."""
    return bool(grid.index_to_lps[:3, 3].any() or not np.allclose(grid.spacing_mm[1:], 1))


def _time_axis(raster: Raster, chosen: str | None) -> int | None:
    """None where SimpleITK takes the frames for the components of each voxel."""
    size, kinds = raster.size, raster.per_axis("kinds")
    if len(size) > 4 or (len(size) == 4 and size[3] > 1 and raster.components > 4):
        raise InputError("it has more axes than space and time", "Save one clip of it as a 3D or 4D file")
    colour = any("color" in kind for kind in kinds) or (not kinds and raster.components == 3)
    if raster.components > 1 and not colour and len(size) < 4:
        return None
    marks = [mark for mark in _marks(raster) if raster.components == 1 or mark[0] in {*SPACE_KINDS, "time", "list"}]
    for axis, (kind, label, unit) in enumerate(marks[: len(size)]):
        if size[axis] > 1 and (kind in ("time", "list") or label in ("t", "time") or unit in SECONDS):
            return axis
    if len(size) == 4 and size[3] > 1:
        return 3
    if sum(length > 1 for length in size) < 3:
        raise InputError("it holds a single frame", "Give a clip of frames through time")
    if chosen is None:
        axes = ", ".join(f"{name} ({length} frames)" for name, length in zip("ijk", size, strict=False))
        raise InputError("it is 3D and does not say which axis is time", f"Pick one with --time-axis: {axes}")
    return "ijk".index(chosen)


def _marks(raster: Raster) -> list[tuple[str, str, str]]:
    """The kind, label and unit of each axis of an NRRD file."""
    fields = [raster.per_axis(field) for field in ("kinds", "labels", "units")]
    count = max(map(len, fields))
    return list(zip(*(field or [""] * count for field in fields), strict=True))


def slices_first(grid: Grid) -> tuple[np.ndarray, Grid]:
    """The array axes as slices, rows, columns. Slices are the axis of length 1, else the coarsest, else shortest."""
    spacing = grid.spacing_mm
    coarse = min(grid.shape) > 1 and spacing.max() > COARSER * np.median(spacing)
    across = int(spacing.argmax() if coarse else np.argmin(grid.shape))
    order = np.array([across, *(axis for axis in range(3) if axis != across)])
    return order, Grid(tuple(grid.shape[axis] for axis in order), grid.index_to_lps[:, [*(2 - order[::-1]), 3]])


def _times(raster: Raster, axis: int | None, count: int) -> np.ndarray | None:
    keys = raster.keys
    units = [*raster.per_axis("units"), keys.get("MultiVolume.FrameIdentifyingDICOMTagUnits", "")]
    scale = next((SECONDS[unit] for unit in units if unit in SECONDS), None)
    listed = [
        value for key, value in keys.items() if re.fullmatch(r"axis \d index values|MultiVolume.FrameLabels", key)
    ]
    if listed:
        words = listed[0].replace(",", " ").split()
        numeric = len(words) == count and all(re.fullmatch(r"-?\d*\.?\d+([eE][-+]?\d+)?", word) for word in words)
        times_s = np.array(words, float) * scale if scale and numeric else None
        # Slicer numbers the items of a new sequence 0, 1, 2 and calls that seconds.
        return None if times_s is None or np.array_equal(times_s, np.arange(count)) else times_s
    if axis is None:
        steps = [float(step) for step in raster.per_axis("spacings") if step != "nan"]
        return even_times(count, scale * steps[0]) if scale and len(steps) == 1 else None
    step = raster.reader.GetSpacing()[axis]
    if scale:
        return even_times(count, scale * step)
    # SimpleITK turns NIfTI's unit into seconds. It also writes 1 s where it is told nothing.
    stated = axis == 3 and int(keys.get("xyzt_units", 0)) & NIFTI_TIME_BITS and step != 1
    return even_times(count, step) if stated else None
