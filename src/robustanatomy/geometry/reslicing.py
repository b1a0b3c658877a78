"""Volumes seen through another grid. Positions in an array are float32 (3, ...), in the order k, j, i."""

import numpy as np

from .grids import Grid, Volume
from .masks import Box, cropped, subgrid
from .procrustes import Pose

MERGE_EARLY = 0.25  # voxels are merged in pairs from 1.75 times their size on, since aliasing hurts more than blur


def placed(grid: Grid, pose: Pose) -> Grid:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = pose.matrix.T, pose.shift[0]
    return Grid(grid.shape, matrix @ grid.index_to_lps)


def corners(grid: Grid) -> np.ndarray:
    return grid.to_lps(np.array(list(np.ndindex(2, 2, 2))) * (np.array(grid.shape) - 1))


def box_around(grid: Grid, points: np.ndarray, margin_mm: float = 0.0) -> Box:
    """The voxels that span the points; the nearest ones, if the points are outside."""
    kji, margin, last = grid.to_kji(points), margin_mm / grid.spacing_mm, np.array(grid.shape) - 1
    low = np.clip(np.floor(kji.min(axis=0) - margin), 0, last).astype(int)
    high = np.clip(np.ceil(kji.max(axis=0) + margin), 0, last).astype(int)
    return tuple(map(slice, low, high + 1))


def boxed(grid: Grid, box: Box) -> Grid:
    return subgrid(grid, tuple(int(side.stop - side.start) for side in box), np.array([side.start for side in box]))


def point_positions(grid: Grid, points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.moveaxis(grid.to_kji(points), -1, 0), np.float32)


def voxel_positions(grid: Grid, view: Grid) -> np.ndarray:
    """Where each voxel of the view lies in the grid."""
    matrix = (np.linalg.inv(grid.index_to_lps) @ view.index_to_lps)[2::-1, :, None, None, None].astype(np.float32)
    k, j, i = np.indices(view.shape, np.float32, sparse=True)
    return (matrix[:, 3] + matrix[:, 2] * k + matrix[:, 1] * j) + matrix[:, 0] * i


def reduced(scan: Volume, view: Grid, margin_mm: float = 0.0) -> Volume:
    """The part of a scan around a view, contiguous and finite, with voxels merged to about the size of the view's."""
    scan = cropped(scan, box_around(scan.grid, corners(view), margin_mm))
    view_steps = np.linalg.norm(np.linalg.solve(view.index_to_lps[:3, :3], scan.grid.index_to_lps[:3, 2::-1]), axis=0)
    merged = np.clip(1 / view_steps + MERGE_EARLY, 1, scan.grid.shape).astype(int)
    voxels = scan.voxels
    for axis in np.argsort(-np.abs(voxels.strides)):  # the slowest axis first, which reads memory in order
        voxels = _merged(voxels, axis, merged[axis])
    if voxels.dtype.kind == "f" and not (finite := np.isfinite(voxels)).all():
        voxels = np.where(finite, voxels, voxels[finite].min() if finite.any() else 0)
    return Volume(np.ascontiguousarray(voxels), subgrid(scan.grid, voxels.shape, (merged - 1) / 2, merged))


def _merged(voxels: np.ndarray, axis: int, count: int) -> np.ndarray:
    """The mean of each count voxels along an axis. Those left over at the end are dropped."""
    if count == 1:
        return voxels
    stop = voxels.shape[axis] // count * count
    first, *others = (voxels[(slice(None),) * axis + (slice(at, stop, count),)] for at in range(count))
    total = first.astype(np.float32)
    for other in others:
        total += other
    total /= np.float32(count)
    return total
