"""Finding and removing places where a motion turns tissue over."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from ...geometry.separable import blur, separable
from ...parallel import batches, run_all
from ..fields import Field, Motion, Spacing, as_motion, determinant
from ..splines import Knots, basis, per_axis

LEAST_KNOT_VOLUME = 0.02  # share of its volume that a cell of knots keeps
LEAST_VOXEL_VOLUME = 0.01  # clear of 0 by more than any rounding
SAFE_STRAIN = 0.75  # where the derivative's norm is below this, every determinant is at least 0.06
SMOOTHING_KNOTS = 0.5
PATIENT_ROUNDS = 40  # of local smoothing, after which the whole frame's motion shrinks too
BATCH_VOXELS = 100_000
SLAB_VOXELS = 300_000


def count_folds(field: Field, spacing: Spacing) -> int:
    """Cells between voxels that a field turns over, at any of their corners."""
    motion = as_motion(field, spacing)

    def count(some: slice) -> int:
        return int(np.count_nonzero(_least_volumes(motion[some].at(motion.shape), spacing) <= 0))

    return sum(run_all(count, batches(len(motion), BATCH_VOXELS // math.prod(motion.shape))))


def unfolded(motion: Motion) -> Motion:
    """The same motion, smoothed just where, and just as much as, it would fold."""
    assert motion.knots
    knots, result = motion.knots, motion.values.copy()

    def unfold(frames: np.ndarray) -> None:
        unchecked, rounds = np.ones((len(frames), *knots.shape), bool), 0
        while len(frames):
            crushed = _corners(_least_volumes(result[frames], tuple(knots.step)) < LEAST_KNOT_VOLUME)
            for clear in np.flatnonzero(~crushed.reshape(len(frames), -1).any(axis=1)):  # a quick guide; voxels decide
                values = result[frames[clear]]
                doubted = unchecked[clear] & _strained(values[None], knots)[0]
                for volumes, splines in _voxel_volumes(motion, knots, values, doubted):
                    if (voxels := volumes < LEAST_VOXEL_VOLUME).any():
                        crushed[clear] |= separable([each.T for each in splines], _corners(voxels)[0]) > 0.1
                unchecked[clear] = False
            folded = crushed.reshape(len(frames), -1).any(axis=1)
            frames, unchecked, crushed, rounds = frames[folded], unchecked[folded], crushed[folded], rounds + 1
            if len(frames):
                blend = np.minimum(2 * _grown(crushed) * _smoothed(crushed.astype(np.float32), knots), 1)
                result[frames] += blend[:, None] * (_smoothed(result[frames], knots) - result[frames])
                unchecked |= _grown(blend > 0) | (rounds > PATIENT_ROUNDS)
                result[frames] *= 0.95 if rounds > PATIENT_ROUNDS else 1

    strained = _strained_frames(result, knots)
    run_all(unfold, [strained[some] for some in batches(len(strained), BATCH_VOXELS // (4 * result[0, 0].size))])
    return replace(motion, values=result)


def _strained_frames(coefficients: np.ndarray, knots: Knots) -> np.ndarray:
    runs = batches(len(coefficients), BATCH_VOXELS // coefficients[0, 0].size)
    flags = [_strained(coefficients[some], knots).reshape(some.stop - some.start, -1).any(axis=1) for some in runs]
    return np.flatnonzero(np.concatenate(flags))


def _strained(coefficients: np.ndarray, knots: Knots) -> np.ndarray:
    """Knots near which a fold cannot be ruled out: a spline's slope is a mean of its coefficients' differences."""
    total = np.zeros(coefficients[:, 0].shape, np.float32)
    for axis, step in enumerate(knots.step.tolist(), 2):
        last = coefficients.take([-1], axis)
        total += _grown(np.square(np.diff(coefficients, axis=axis, append=last)).sum(axis=1) / step**2, 2)
    return total > SAFE_STRAIN**2


def _voxel_volumes(
    motion: Motion, knots: Knots, values: np.ndarray, doubted: np.ndarray
) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    """The least volume of each cell of voxels round the doubted knots, slab by slab, with the slab's splines."""
    first, *others = map(basis, motion.shape, knots.cells)
    for slab in batches(len(first) - 1, max(SLAB_VOXELS // math.prod(motion.shape[1:]), 4)):
        splines = [first[slab.start : slab.stop + 1]]
        near = doubted[splines[0].any(axis=0)].any(axis=0)
        if near.any():
            for spline, places in zip(others, np.nonzero(near), strict=True):
                touched = np.flatnonzero(spline[:, places.min() : places.max() + 1].any(axis=1))
                splines.append(spline[max(touched[0] - 1, 0) : touched[-1] + 2])
            yield _least_volumes(separable(splines, values[None]), motion.spacing), splines


def _least_volumes(values: np.ndarray, spacing: Spacing) -> np.ndarray:
    """The share of its volume that each cell keeps at its worst corner. values are (frames, axes, *lattice)."""
    axes, shifts = range(len(spacing)), (values / per_axis(spacing)).swapaxes(0, 1)
    edges = [np.diff(shifts, axis=2 + axis) for axis in axes]
    for axis in axes:
        edges[axis][axis] += 1
    least = np.full([len(values), *np.subtract(values.shape[2:], 1)], np.inf, np.float32)
    for corner in product((np.s_[:-1], np.s_[1:]), repeat=len(axes)):
        columns = [edges[axis][..., *corner[:axis], :, *corner[axis + 1 :]] for axis in axes]
        np.minimum(least, determinant(columns), out=least)
    return least


def _corners(cells: np.ndarray) -> np.ndarray:
    """The lattice points of cells (frames, ...)."""
    points = np.zeros([len(cells), *np.add(cells.shape[1:], 1)], bool)
    for corner in product((np.s_[:-1], np.s_[1:]), repeat=cells.ndim - 1):
        points[:, *corner] |= cells
    return points


def _grown(values: np.ndarray, times: int = 1) -> np.ndarray:
    """The largest of each value (frames, ...) and its neighbours."""
    values = values.copy()
    for axis in [*range(1, values.ndim)] * times:
        along = values.swapaxes(0, axis)
        pairs = np.maximum(along[1:], along[:-1])
        along[1:] = pairs
        np.maximum(along[:-1], pairs, out=along[:-1])
    return values


def _smoothed(values: np.ndarray, knots: Knots) -> np.ndarray:
    return blur(values, [SMOOTHING_KNOTS] * len(knots.cells))
