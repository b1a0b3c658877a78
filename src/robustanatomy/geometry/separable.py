"""Resizing and smoothing stacks of images, of any number of axes, by one matrix product for each axis."""

import math
import weakref
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

Shape = tuple[int, ...]

BLOCK = (
    64  # samples; the matrices are banded, and skipping their zeros by blocks saves a fifth of the time on large frames
)
_known_blocks: dict[int, list[tuple[slice, slice]]] = {}


def along(matrix: np.ndarray, values: np.ndarray, axis: int) -> np.ndarray:
    """A matrix (new, old) applied to one axis, which is counted from the end."""
    before, after = values.shape[:axis], values.shape[axis:][1:]
    values = values.reshape(-1, values.shape[axis], math.prod(after))
    result = np.empty((len(values), len(matrix), values.shape[2]), np.result_type(matrix, values))
    for new, old in _blocks(matrix):
        if after:
            np.matmul(matrix[new, old], values[:, old], out=result[:, new])
        else:
            np.matmul(values[:, old, 0], matrix[new, old].T, out=result[:, new, 0])
    return result.reshape(*before, -1, *after)


def _blocks(matrix: np.ndarray) -> list[tuple[slice, slice]]:
    """The rows and columns of blocks that cover a matrix's band. They are found once for each large matrix."""
    if max(matrix.shape) < 2 * BLOCK:
        return [(slice(None), slice(None))]
    if id(matrix) not in _known_blocks:
        blocks = []
        for rows in np.array_split(np.arange(len(matrix)), min(max(matrix.shape) // BLOCK, len(matrix))):
            used = np.flatnonzero(matrix[rows].any(axis=0))
            blocks.append((slice(rows[0], rows[-1] + 1), slice(used[0], used[-1] + 1) if len(used) else slice(0)))
        _known_blocks[id(matrix)] = blocks
        weakref.finalize(matrix, _known_blocks.pop, id(matrix), None)
    return _known_blocks[id(matrix)]


def separable(matrices: Sequence[np.ndarray | None], values: np.ndarray) -> np.ndarray:
    """A matrix, or None, for each of the last axes. Those that shrink go first, which is cheapest."""
    given = [(matrix, axis) for axis, matrix in enumerate(matrices, -len(matrices)) if matrix is not None]
    for matrix, axis in sorted(given, key=lambda each: len(each[0]) / each[0].shape[1]):
        values = along(matrix, values, axis)
    return values


@lru_cache(maxsize=256)
def blur_matrix(old: int, new: int, sigma: float) -> np.ndarray:
    """(new, old): Gaussian weights that resample an axis from end to end. sigma is in old samples."""
    offset = np.abs(np.linspace(0, old - 1, new)[:, None] - np.arange(old))
    weights = np.exp(-0.5 * (offset / max(sigma, 0.1)) ** 2) * (offset < 4 * sigma + 0.51)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@lru_cache(maxsize=64)
def linear_matrix(old: int, new: int) -> np.ndarray:
    """(new, old): linear interpolation of an axis from end to end."""
    return np.maximum(1 - np.abs(np.linspace(0, old - 1, new)[:, None] - np.arange(old)), 0).astype(np.float32)


def blur(images: np.ndarray, sigmas: Sequence[float] | np.ndarray) -> np.ndarray:
    """With a deviation, in samples, for each of the last axes."""
    sides = images.shape[-len(sigmas) :]
    return separable([blur_matrix(side, side, float(sigma)) for side, sigma in zip(sides, sigmas, strict=True)], images)


def resized(images: np.ndarray, shape: Shape, smoothing: float = 0.5) -> np.ndarray:
    """The last axes, from end to end, in another shape. Those that shrink are smoothed by so many new samples."""

    def matrix(old: int, new: int) -> np.ndarray:
        return linear_matrix(old, new) if new > old else blur_matrix(old, new, smoothing * (old - 1) / max(new - 1, 1))

    sides = zip(images.shape[-len(shape) :], shape, strict=True)
    return separable([None if old == new else matrix(old, new) for old, new in sides], images)
