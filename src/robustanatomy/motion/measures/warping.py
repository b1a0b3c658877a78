"""Moving pictures, labels and points with a field, in a slice or a volume."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ...geometry.sampling import Cells, nearest
from ...geometry.separable import Shape, linear_matrix, separable
from ...parallel import batches, run_all
from ..fields import Field, Motion, Spacing, as_motion, components, determinant, node_spacing
from ..splines import per_axis

TOLERANCE = 0.02  # in steps between nodes, as the next
LONGEST_STEP = 2.0  # Newton's method overshoots where tissue is crushed
MOST_STEPS = 30
BATCH_VOXELS = 100_000


def invert(field: Field, spacing: Spacing) -> np.ndarray:
    """The field on each frame's own voxels that leads back to the reference frame."""
    motion = as_motion(field, spacing)
    result = np.zeros((len(motion), *motion.shape, len(spacing)), np.float32)

    def fill(some: slice) -> None:
        components(result)[some] = _Nodes(motion[some], motion.shape).inverse()

    _in_runs(fill, motion)
    return result


def warp(image: np.ndarray, field: Field, spacing: Spacing, out: np.ndarray | None = None) -> np.ndarray:
    """An image of the reference frame, or one for each frame, moved by the field. out may hold whole numbers."""
    motion = as_motion(field, spacing, image.shape[-len(spacing) :])
    return _resampled(image, motion, lambda some: _Nodes(motion[some], motion.nodes).inverse(), out)


def pull_back(image: np.ndarray, field: Field, spacing: Spacing, out: np.ndarray | None = None) -> np.ndarray:
    """One frame's image, by that frame's field, on the reference frame's voxels; or all frames', by all fields."""
    if isinstance(field, np.ndarray) and field.ndim == len(spacing) + 1:
        return pull_back(image[None], field[None], spacing)[0]
    motion = as_motion(field, spacing, image.shape[1:])
    return _resampled(image, motion, lambda some: motion[some].at(motion.fine_nodes), out)


def carry(labels: np.ndarray, frame: int, field: Field, spacing: Spacing) -> np.ndarray:
    """Labels drawn on one frame, in every frame."""
    motion = as_motion(field, spacing, labels.shape)
    whole, box = np.zeros((len(motion), *labels.shape), labels.dtype), _reach(labels, frame, motion)
    result, labels = whole[:, *box], labels[box]
    onward = _Nodes(drawn := motion[[frame]].cropped(box), drawn.nodes)
    values = np.union1d(labels, [0])
    ranks = np.searchsorted(values, labels).astype(np.min_scalar_type(len(values)))
    masks = [ranks == rank for rank in range(len(values))]

    def fill(some: slice) -> None:
        back = _Nodes(motion[some].cropped(box), drawn.nodes).inverse()
        way = (
            back + onward.at(onward.lattice + back.swapaxes(0, 1) / onward.steps[:, None]).swapaxes(0, 1) * onward.steps
        )
        for slab, positions in _positions(way, drawn):
            found = nearest(ranks, positions)
            between = Cells(labels.shape, positions).read(ranks) != found
            cells = Cells(labels.shape, positions[:, between])
            found[between] = np.argmax([cells.read(mask) for mask in masks], axis=0)
            result[some, slab] = values[found]

    run_all(fill, batches(len(motion), BATCH_VOXELS // labels.size))
    result[frame] = labels
    return whole


def _reach(labels: np.ndarray, frame: int, motion: Motion) -> tuple[slice, ...]:
    """A box of voxels that holds the labels of one frame in every frame."""
    axes = range(labels.ndim)
    lows, highs = (
        extreme(motion.values, axis=tuple(range(2, labels.ndim + 2))) / motion.spacing for extreme in (np.min, np.max)
    )
    box = []
    for axis, low, high in zip(axes, lows.T, highs.T, strict=True):
        drawn = np.flatnonzero(labels.any(axis=tuple(own for own in axes if own != axis)))
        first, last = (drawn[0], drawn[-1]) if len(drawn) else (0, 0)
        before, after = max(high[frame], 0) - min(low.min(), 0), max(high.max(), 0) - min(low[frame], 0)
        box.append(slice(max(int(first - before) - 2, 0), min(int(last + after) + 3, labels.shape[axis])))
    return tuple(box)


def carry_points(points: np.ndarray, frame: int, field: Field, spacing: Spacing) -> np.ndarray:
    """Points (n, axes) of one frame, as indices such as (row, col), in every frame: (frames, n, axes)."""
    motion = as_motion(field, spacing)
    onward = _Nodes(motion[[frame]], motion.fine_nodes)
    zoom = onward.steps.ravel() / np.array(spacing, np.float32)
    start = (np.asarray(points, np.float32) / zoom).T
    origins = onward.origins(start[:, None], onward.at(start[:, None]))

    def follow(some: slice) -> np.ndarray:
        places = np.repeat(origins, some.stop - some.start, axis=1)
        return np.moveaxis(places + _Nodes(motion[some], motion.fine_nodes).at(places, own=True), 0, -1) * zoom

    return np.concatenate(run_all(follow, batches(len(motion), BATCH_VOXELS // math.prod(motion.fine_nodes))))


class _Nodes:
    """Some frames of a motion, in steps between its nodes. Positions and shifts are (axes, frames, ...)."""

    def __init__(self, motion: Motion, shape: Shape) -> None:
        self.shape, self.steps = shape, per_axis(node_spacing(shape, motion.shape, motion.spacing))
        self.shifts = np.ascontiguousarray((motion.at(shape) / self.steps).swapaxes(0, 1))
        self.lattice = np.indices(shape, np.float32)[:, None]

    def at(self, positions: np.ndarray, own: bool = False, frames: np.ndarray | int = 0) -> np.ndarray:
        """The shift of the given frames or, with own, of each position's frame."""
        if own:
            frames = np.arange(positions.shape[1]).reshape(-1, *[1] * (positions.ndim - 2))
        cells = Cells(self.shape, positions, frames)
        return np.stack([cells.read(shift) for shift in self.shifts])

    def inverse(self) -> np.ndarray:
        """(frames, axes, *nodes), as lengths."""
        if not self.shifts.any():
            return self.shifts.swapaxes(0, 1)
        goal = np.broadcast_to(self.lattice, self.shifts.shape)
        return (self.origins(goal, self.shifts) - goal).swapaxes(0, 1) * self.steps

    def origins(self, goal: np.ndarray, shift: np.ndarray) -> np.ndarray:
        """Where the tissue at some positions is in the reference frame, given the shift at them."""
        found, axes = goal - shift, len(goal)
        for _ in range(2):  # enough wherever the strain is small
            earlier, found = found, goal - self.at(found, own=True)
        earlier -= found
        active = np.flatnonzero(np.abs(earlier, out=earlier).max(axis=0) > 2 * TOLERANCE)
        flat, goal, each = found.reshape(axes, -1), goal.reshape(axes, -1), found[0, 0].size
        probes = np.c_[np.zeros(axes), 0.5 * np.eye(axes)].astype(np.float32)[..., None]
        for step in range(MOST_STEPS):
            if not len(active):
                break
            place = flat[:, active]
            shifts = self.at(place[:, None] + probes, frames=active // each)
            miss = place + shifts[:, 0] - goal[:, active]
            move = _solved(2 * (shifts[:, 1:] - shifts[:, :1] + probes[:, 1:]), miss)
            longest = LONGEST_STEP * 0.9**step
            flat[:, active] = place - move * (longest / np.maximum(np.linalg.norm(move, axis=0), longest))
            active = active[np.abs(miss).max(axis=0) > TOLERANCE]
        return found


def _solved(matrices: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(axes, axes, n) and (axes, n), by Cramer's rule, with crushed tissue taken to keep some volume."""
    columns = list(matrices.swapaxes(0, 1))
    replaced = [determinant([*columns[:axis], right, *columns[axis + 1 :]]) for axis in range(len(right))]
    return np.stack(replaced) / np.maximum(determinant(columns), 0.05)


def _in_runs(work: Callable[[slice], None], motion: Motion) -> None:
    run_all(work, batches(len(motion), BATCH_VOXELS // math.prod(motion.shape)))


def _positions(way: np.ndarray, motion: Motion) -> Iterator[tuple[slice, np.ndarray]]:
    """Where each voxel is led by lengths (frames, axes, *nodes), slab by slab: (axes, frames, *slab), in voxels."""
    shape, nodes = motion.shape, way.shape[2:]
    places = np.indices(nodes, np.float32) * per_axis(node_spacing(nodes, shape, (1,) * len(shape)))
    way = (way / per_axis(motion.spacing) + places).swapaxes(0, 1)
    first, *others = (None if old == new else linear_matrix(old, new) for old, new in zip(nodes, shape, strict=True))
    for slab in batches(shape[0], 2 * BATCH_VOXELS // math.prod(shape[1:])):
        if first is None:
            yield slab, separable(others, way[:, :, slab])
        else:
            near = np.flatnonzero(first[slab].any(axis=0))
            yield slab, separable([first[slab, near], *others], way[:, :, near])


def _resampled(
    images: np.ndarray, motion: Motion, way: Callable[[slice], np.ndarray], out: np.ndarray | None
) -> np.ndarray:
    result = np.empty((len(motion), *motion.shape), np.float32) if out is None else out
    shared = images.ndim == len(motion.shape)

    def fill(some: slice) -> None:
        source = np.ascontiguousarray(images if shared else images[some])
        frames = 0 if shared else np.arange(len(source)).reshape(-1, *[1] * len(motion.shape))
        for slab, positions in _positions(way(some), motion):
            values = Cells(motion.shape, positions, frames).read(source)
            result[some, slab] = values if result.dtype.kind == "f" else np.rint(values, out=values)

    _in_runs(fill, motion)
    return result
