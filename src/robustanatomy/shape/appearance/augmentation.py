"""Endless variations of the training scans: misplaced, bent, brightened, cut short, or without the organ."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ...geometry import Grid, Volume
from ...geometry.masks import subgrid
from ...geometry.procrustes import Pose
from ...geometry.reslicing import placed, voxel_positions
from ...geometry.sampling import inside, linear, nearest
from .levels import OrganFrame
from .network.unet import SIDE_MULTIPLE

CROP_VOXELS = 32_000  # a larger view is learnt in pieces, which stay in the processor's cache
BEND_VOXELS, BEND_EVERY = 0.8, 9  # size of the smooth deformation, and distance between its knots
STRETCH = 0.05
BRIGHTNESS = 0.1  # gain and offset, in widths of the window
CT_BRIGHTNESS = 0.05  # CT is calibrated
NOISE = 0.03
UNKNOWN = 255  # the class of voxels that teach nothing
CUT_SHARE = 0.1  # of the examples, whose scan ends inside the view


@dataclass(frozen=True)
class Disturbance:
    """Standard deviations of the errors in pose that a level has to forgive, and how often the organ is missing."""

    turn: float  # radians about each axis
    shift_voxels: float
    zoom: float
    absent: float


SEARCHING = Disturbance(turn=0.15, shift_voxels=1.2, zoom=0.08, absent=0.25)
REFINING = Disturbance(turn=0.1, shift_voxels=1.3, zoom=0.03, absent=0.0)


@dataclass(frozen=True, eq=False)
class Subject:
    """One training case around its organ."""

    scans: tuple[Volume, ...]  # for each level
    classes: Volume  # 0 for the background, then the parts from 1
    pose: Pose  # from the organ's frame into the scan


class Examples:
    def __init__(self, frame: OrganFrame, subjects: list[Subject], level: int, grid: Grid) -> None:
        self._frame, self._subjects, self._level, self._grid = frame, subjects, level, grid
        self._disturbance = REFINING if level else SEARCHING
        self._crop = _crop_shape(grid.shape)
        self.hints = frame.hints(grid)

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """A view, its hints, its true classes, and which of its voxels count."""
        subject = self._subjects[rng.integers(len(self._subjects))]
        scan, pose = subject.scans[self._level], self._misplacement(rng).then(subject.pose)
        first = self._first_voxel(rng)
        grid = placed(subgrid(self._grid, self._crop, first), pose)
        bend = _bend(self._crop, rng)
        positions = _bent_positions(scan.grid, grid, bend)
        known = inside(scan.grid.shape, positions)
        if rng.random() < CUT_SHARE:
            _cut_short(positions, known, rng)
        view = self._frame.window_at(scan, pose)(linear(scan.voxels, positions))
        truth = nearest(subject.classes.voxels, _bent_positions(subject.classes.grid, grid, bend))
        _fill_beyond_scan(view, known, rng)
        known &= truth != UNKNOWN
        truth *= known
        if rng.random() < self._disturbance.absent:
            _remove_organ(view, truth, rng)
        hints = self.hints[tuple(map(slice, first // 2, (first + self._crop) // 2))]
        return self._brightened(view, rng), hints, truth, known

    def _misplacement(self, rng: np.random.Generator) -> Pose:
        from scipy.spatial.transform import Rotation

        turn = Rotation.from_rotvec(rng.normal(0, self._disturbance.turn, 3)).as_matrix()
        stretch = np.diag(np.exp(rng.normal(0, STRETCH, 3))) + rng.normal(0, STRETCH / 2, (3, 3))
        stretch *= np.exp(rng.normal(0, self._disturbance.zoom))
        return Pose(stretch @ turn, rng.normal(0, self._disturbance.shift_voxels * self._grid.spacing_mm[::-1], (1, 3)))

    def _first_voxel(self, rng: np.random.Generator) -> np.ndarray:
        """Of a crop somewhere around a point of the surface, on the border of a cell."""
        centre = self._grid.to_kji(rng.choice(self._frame.mean.points))
        first = centre - self._crop * rng.uniform(0.25, 0.75, 3)
        return np.clip(first, 0, np.subtract(self._grid.shape, self._crop)).astype(int) // 2 * 2

    def _brightened(self, view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        gain, offset, skew = rng.normal(0, CT_BRIGHTNESS if self._frame.window else BRIGHTNESS, 3).tolist()
        noise = (rng.random(view.shape, np.float32) - 0.5) * abs(rng.normal(0, NOISE * 12**0.5))
        return view * (1 + gain) + offset + skew / 2 * np.abs(view) + noise


def _crop_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    crop = np.array(shape)
    while crop.prod() > CROP_VOXELS:
        crop[crop.argmax()] -= SIDE_MULTIPLE
    return tuple(crop.tolist())


def _bend(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """A smooth displacement (3, k, j, i), in voxels."""
    along_k, along_j, along_i = map(_knot_weights, shape)
    knots = rng.standard_normal((3, along_k.shape[1], along_j.shape[1], along_i.shape[1]), np.float32) * BEND_VOXELS
    return (along_k @ (along_j @ knots @ along_i.T).reshape(3, along_k.shape[1], -1)).reshape(3, *shape)


@cache
def _knot_weights(size: int) -> np.ndarray:
    weights = np.exp(-((np.arange(size)[:, None] / BEND_EVERY - np.arange(size // BEND_EVERY + 2)) ** 2))
    return (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(np.float32)


def _bent_positions(grid: Grid, view: Grid, bend: np.ndarray) -> np.ndarray:
    steps = np.linalg.solve(grid.index_to_lps[:3, 2::-1], view.index_to_lps[:3, 2::-1]).astype(np.float32)
    return voxel_positions(grid, view) + (steps @ bend.reshape(3, -1)).reshape(bend.shape)


def _cut_short(positions: np.ndarray, known: np.ndarray, rng: np.random.Generator) -> None:
    along, sign = positions[rng.integers(3)], rng.choice([-1, 1]).item()
    end = float(along.mean() + sign * rng.uniform(0, 1.5) * along.std())
    beyond = sign * (along - end) > 0
    along[beyond], known[beyond] = end, False


def _fill_beyond_scan(view: np.ndarray, known: np.ndarray, rng: np.random.Generator) -> None:
    """Where a training scan ends, the next scan may end too, or go on with air or with other anatomy."""
    choice = rng.integers(4)
    if choice < 2:
        np.copyto(view, _elsewhere(view, rng) if choice else view.min(), where=~known)


def _remove_organ(view: np.ndarray, truth: np.ndarray, rng: np.random.Generator) -> None:
    """Show other anatomy, or paint over one part or all. Without this, the network sees the organ anywhere."""
    from scipy.ndimage import maximum_filter

    choice = rng.integers(3)
    gone = truth == rng.integers(1, max(truth.max(), 1) + 1) if choice == 0 else truth > 0
    cover = maximum_filter(gone, 3) & (gone | (truth == 0))
    around = view[cover & ~gone]
    paint = rng.choice(around) if around.size and rng.integers(2) else _elsewhere(view, rng)
    np.copyto(view, paint, where=cover)
    truth[gone] = 0
    if choice == 2:
        view[:] = _elsewhere(view, rng)


def _elsewhere(view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shift = (rng.uniform(0.25, 0.75, 3) * view.shape).astype(int)
    return np.roll(np.flip(view, int(rng.integers(3))), shift, (0, 1, 2))
