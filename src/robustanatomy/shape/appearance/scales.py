"""The boxes and voxel sizes at which an organ is looked at, from its size and from the training scans' voxels."""

import numpy as np

from ...geometry import Grid
from .network.unet import SIDE_MULTIPLE

COARSE_VOXELS = 14_000  # few enough for the network to see the whole organ at once
FINE_VOXELS = 1_500_000  # bounds the time and memory of one look, however fine the scans
LARGEST_RATIO = 2.7  # of the voxel sizes of successive levels: the finer must reach across the coarser's errors
CONTEXT = 0.4  # margin of the coarsest box, in radii of the organ
MARGIN_VOXELS = 3
EXTREME_SHARE = 0.05  # of the shapes may reach into the margin on each side


def level_grids(shapes: np.ndarray, native_mm: np.ndarray, radius_mm: float) -> list[Grid]:
    """From coarse to fine, for shapes (n, p, 3) in the organ's frame and the scans' voxel size along its axes."""
    low = np.quantile(shapes.min(axis=1), EXTREME_SHARE, axis=0)
    high = np.quantile(shapes.max(axis=1), 1 - EXTREME_SHARE, axis=0)
    centre, extent = (low + high) / 2, high - low
    wide = extent + 2 * CONTEXT * radius_mm
    coarse_mm, fine_mm = _voxel_mm(wide, native_mm, COARSE_VOXELS), _voxel_mm(extent, native_mm, FINE_VOXELS)
    finer = max(1, int(np.ceil(np.log(coarse_mm / fine_mm).mean() / np.log(LARGEST_RATIO))))
    spacings = np.geomspace(coarse_mm, fine_mm, finer + 1)[1:]
    return [_grid(centre, wide, coarse_mm), *(_grid(centre, extent + 2 * MARGIN_VOXELS * mm, mm) for mm in spacings)]


def _voxel_mm(extent_mm: np.ndarray, native_mm: np.ndarray, most: int) -> np.ndarray:
    """The finest voxels, as cubic as the scans allow, of which at most so many fill the box."""
    side = native_mm.min()
    while np.prod(extent_mm / np.maximum(native_mm, side)) > most:
        side *= 1.02
    return np.maximum(native_mm, side)


def _grid(centre: np.ndarray, extent_mm: np.ndarray, voxel_mm: np.ndarray) -> Grid:
    sizes = np.maximum(np.round(extent_mm / voxel_mm / SIDE_MULTIPLE), 2).astype(int) * SIDE_MULTIPLE
    matrix = np.diag([*voxel_mm, 1.0])
    matrix[:3, 3] = centre - (sizes - 1) / 2 * voxel_mm
    return Grid(tuple(sizes[::-1].tolist()), matrix)
