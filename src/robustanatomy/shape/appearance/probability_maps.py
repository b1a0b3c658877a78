"""What a level's network sees in a scan."""

from dataclasses import dataclass, replace

import numpy as np

from ...geometry import Grid, Volume
from ...geometry.mesh import lengths
from ...geometry.procrustes import Pose
from ...geometry.reslicing import placed, voxel_positions
from ...geometry.sampling import inside, linear
from ...parallel import thread_map
from .levels import Appearance, NetworkLevel
from .network.unet import probabilities

# The network errs differently as the view moves against its cells, so a careful look averages over shifts.
SHIFTS = ((0, 0, 0), (1, 1, 1), (0, 1, -1), (-1, 0, 0))
CAREFUL_VOXELS = 600_000  # in all the shifts together
ADVICE_POWER, DOUBT = 0.7, 0.01  # a coarser level counts for less, and never has a veto
SNAP_VOXELS = 2.0  # the mean shift of the surface that a view may take on to lie on the scan's voxels


@dataclass(frozen=True, eq=False)
class Look:
    pose: Pose
    grid: Grid  # in the scan
    view: np.ndarray  # (k, j, i), the windowed scan
    chances: np.ndarray  # (1 + parts, k, j, i), of the background and each part
    known: np.ndarray  # (k, j, i), the voxels that the scan covers


def look_at(appearance: Appearance, level: NetworkLevel, scan: Volume, pose: Pose, careful: bool = False) -> Look:
    grid = placed(level.grid, pose)
    if careful:
        grid = _snapped(grid, scan.grid, pose(appearance.frame.mean.points))
    positions = voxel_positions(scan.grid, grid)
    view = appearance.frame.window_at(scan, pose)(linear(scan.voxels, positions))

    def shifted(shift: tuple[int, ...]) -> np.ndarray:
        chances = probabilities(level.weights, _moved(view, shift), hints)
        return _moved(chances, tuple(-step for step in shift))

    hints = appearance.hints[level]
    shifts = SHIFTS[: max(1, CAREFUL_VOXELS // view.size) if careful else 1]
    return Look(
        pose, grid, view, np.mean(list(thread_map(shifted, shifts)), axis=0), inside(scan.grid.shape, positions)
    )


def advised(look: Look, coarser: Look) -> Look:
    """A look, weighed by a coarser one. The finer knows better where an edge is, the coarser whose edge it is."""
    advice = linear((coarser.chances + DOUBT) ** ADVICE_POWER, voxel_positions(coarser.grid, look.grid))
    advice *= look.chances
    advice /= advice.sum(axis=0)
    return replace(look, chances=advice)


def _moved(array: np.ndarray, shift: tuple[int, ...]) -> np.ndarray:
    """By whole voxels along the last three axes, repeating the edge."""
    for axis, step in enumerate(shift, -3):
        array = array.take(np.arange(array.shape[axis]) + step, axis, mode="clip") if step else array
    return array


def _snapped(view: Grid, grid: Grid, points: np.ndarray) -> Grid:
    """The view on the scan's own voxels, if that hardly moves the points in it. Interpolation would blur them."""
    matrix = np.eye(4)
    matrix[:3, :3] = np.round(np.linalg.solve(grid.index_to_lps, view.index_to_lps)[:3, :3])
    if abs(np.linalg.det(matrix)) < 0.5:
        return view
    centre = points.mean(axis=0)
    matrix[:3, 3] = np.round(grid.to_kji(centre)[::-1] - matrix[:3, :3] @ view.to_kji(centre)[::-1])
    snapped = Grid(view.shape, grid.index_to_lps @ matrix)
    return snapped if lengths(snapped.to_kji(points) - view.to_kji(points)).mean() < SNAP_VOXELS else view
