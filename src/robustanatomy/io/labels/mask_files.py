"""A file for each part, as TotalSegmentator writes them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry import Grid
from ...geometry.parts import Part
from ..raster.volumes import read_volume
from .layers import Labels, layered

TRIED = 6  # files, of a subject that may have over a hundred
SAME_ORGAN = 0.3  # Dice; two visits or raters overlap more, and two parts less


def read_masks(files: Sequence[Path], parts: Sequence[Part]) -> Labels:
    grid = read_volume(files[0]).grid
    return layered(zip(parts, _masks(files, grid), strict=True), grid)


def are_masks_of_parts(files: Sequence[Path]) -> bool:
    """Whether one subject's files are masks of different things on one grid."""
    with suppress(InputError):
        masks = [mask for mask in _masks(files[:TRIED], read_volume(files[0]).grid) if mask.any()]
        return all(2 * (a & b).sum() < SAME_ORGAN * (a.sum() + b.sum()) for a, b in combinations(masks, 2))
    return False


def _masks(files: Sequence[Path], grid: Grid) -> Iterator[np.ndarray]:
    for file in files:
        volume = read_volume(file)
        mask = volume.voxels != 0
        if not volume.grid.matches(grid):
            raise InputError(f"its voxels are not those of {files[0].name}", "Give masks of one scan", file)
        if mask.any() and np.ptp(volume.voxels[mask]):
            raise InputError("it has several values, so it is not the mask of one part", "Move it elsewhere", file)
        yield mask
