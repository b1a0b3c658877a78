"""Finding and removing places where a motion turns tissue over."""

import numpy as np

from ...parallel import batches, run_all
from ..fields import Spacing
from .spline import SplineGrid

LEAST_KNOT_AREA = 0.05  # share of its area that a cell of knots keeps
LEAST_PIXEL_AREA = 0.01  # clear of 0 by more than any rounding
SAFE_KNOT_STRAIN = 0.45  # with no derivative above this, every determinant is at least 0.1
PATIENT_ROUNDS = 40  # of local smoothing, after which the whole frame's motion shrinks too
BATCH_PIXELS = 100_000


def count_folds(field: np.ndarray, spacing: Spacing) -> int:
    """Triangles of the descriptor that a field (frames, rows, cols, 2) turns over."""

    def count(some: slice) -> int:
        if not field[some].any():
            return 0
        x, y = (field[some, ..., axis] / np.float32(spacing[1 - axis]) for axis in range(2))
        return sum(int(np.count_nonzero(area <= 0)) for area in _corner_areas(x, y, corners=2))

    return sum(run_all(count, batches(len(field), BATCH_PIXELS // field[0, ..., 0].size)))


def unfolded(coefficients: np.ndarray, grid: SplineGrid) -> np.ndarray:
    """The same motion, smoothed just where, and just as much as, it would fold."""
    result = coefficients.copy()
    knot_step = grid.step[::-1, None, None].astype(np.float32)

    def unfold(some: slice) -> None:
        scaled = result[some] / knot_step
        strain = np.maximum(*(np.abs(np.diff(scaled, axis=axis)).max(axis=(1, 2, 3)) for axis in (2, 3)))
        frames = some.start + np.flatnonzero(strain > SAFE_KNOT_STRAIN)
        rounds = 0
        while len(frames):
            crushed = _crushed(result[frames] / knot_step, LEAST_KNOT_AREA)
            for clear in np.flatnonzero(~crushed.any(axis=(1, 2))):  # knots are a quick guide; pixels decide
                if (pixels := _crushed(grid.evaluate(result[frames[clear, None]]), LEAST_PIXEL_AREA)).any():
                    crushed[clear] = grid.gather(pixels[0].astype(np.float32)) > 0
            folded = crushed.any(axis=(1, 2))
            frames, rounds = frames[folded], rounds + 1
            blend = np.minimum(2 * _smoothed(crushed[folded, None].astype(np.float32)), 1)
            result[frames] += blend * (_smoothed(result[frames]) - result[frames])
            if rounds > PATIENT_ROUNDS:
                result[frames] *= 0.95

    run_all(unfold, batches(len(result), BATCH_PIXELS // result[0, 0].size))
    return result


def _corner_areas(x: np.ndarray, y: np.ndarray, corners: int = 4) -> list[np.ndarray]:
    """The area ratio at each cell's corners, for shifts in lattice steps. The first two are the descriptor's."""
    xx, yx = np.diff(x, axis=-1) + 1, np.diff(y, axis=-1)
    xy, yy = np.diff(x, axis=-2), np.diff(y, axis=-2) + 1
    first, last = slice(None, -1), slice(1, None)
    pairs = [(first, first), (last, last), (first, last), (last, first)][:corners]
    return [xx[..., row, :] * yy[..., col] - yx[..., row, :] * xy[..., col] for row, col in pairs]


def _crushed(shift: np.ndarray, least: float) -> np.ndarray:
    """The lattice points of cells that keep less than the least share of their area."""
    cells = np.minimum.reduce(_corner_areas(shift[:, 0], shift[:, 1])) < least
    points = np.zeros(shift[:, 0].shape, bool)
    points[:, :-1, :-1] = cells
    points[:, 1:] |= points[:, :-1]
    points[:, :, 1:] |= points[:, :, :-1]
    return points


def _smoothed(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, ((0, 0), (0, 0), (1, 1), (1, 1)), mode="edge")
    rows = padded[..., :-2, :] + 2 * padded[..., 1:-1, :] + padded[..., 2:, :]
    return (rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16
