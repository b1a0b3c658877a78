"""What a level's network sees in a scan."""

from dataclasses import dataclass

import numpy as np

from ...geometry import Grid, Volume
from ...parallel import thread_map
from ..procrustes import Pose
from .appearance import Appearance, Level
from .network import probabilities
from .sampling import inside, linear, placed, voxel_positions

# The network errs differently as the view moves against its cells, so a careful look averages over shifts.
SHIFTS = ((0, 0, 0), (1, 1, 1), (0, 1, -1), (-1, 0, 0))
CAREFUL_VOXELS = 600_000  # in all the shifts together
SNAP = 0.3  # largest change of a step of the view, in voxels; about twice the turn and stretch seen in training


@dataclass(frozen=True, eq=False)
class Look:
    pose: Pose
    grid: Grid  # in the scan
    chances: np.ndarray  # (1 + parts, k, j, i), of the background and each part
    known: np.ndarray  # (k, j, i), the voxels that the scan covers


def look_at(appearance: Appearance, level: Level, scan: Volume, pose: Pose, careful: bool = False) -> Look:
    grid = placed(level.grid, pose)
    if careful:
        grid = _snapped(grid, scan.grid)
    positions = voxel_positions(scan.grid, grid)
    view = appearance.frame.window_at(scan, pose)(linear(scan.voxels, positions))
    padded, hints = np.pad(view, 1, "edge"), appearance.hints[level]

    def shifted(shift: tuple[int, ...]) -> np.ndarray:
        window = tuple(slice(1 + step, 1 + step + size) for step, size in zip(shift, view.shape, strict=True))
        return np.roll(probabilities(level.weights, padded[window], hints), shift, (1, 2, 3))

    shifts = SHIFTS[: max(1, CAREFUL_VOXELS // view.size) if careful else 1]
    return Look(pose, grid, np.mean(list(thread_map(shifted, shifts)), axis=0), inside(scan.grid.shape, positions))


def _snapped(view: Grid, grid: Grid) -> Grid:
    """The view on the scan's own voxels, if that is only a slight change. Interpolation would blur them."""
    matrix = np.linalg.solve(grid.index_to_lps, view.index_to_lps)
    whole = np.round(matrix)
    if np.abs(matrix - whole)[:3, :3].max() > SNAP:
        return view
    whole[:3, 3] = np.round(matrix[:3, 3] + (matrix - whole)[:3, :3] @ (np.array(view.shape[::-1]) - 1) / 2)
    return Grid(view.shape, grid.index_to_lps @ whole)
