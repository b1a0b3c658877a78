"""The linear system of a registration step. It is the same for every frame, so it is factorised once."""

from functools import cache

import numpy as np

from .spline import REACH, SplineGrid


class Roughness:
    """A penalty on bending and stretching, as a sum of terms that act on each axis separately."""

    def __init__(self, grid: SplineGrid, bending: float, stretching: float) -> None:
        down, across = ([_difference_energy(count, order) for order in range(3)] for count in grid.knots)
        self.terms = [
            (bending * down[2] + stretching * down[1], across[0]),
            (down[0], bending * across[2] + stretching * across[1]),
            (2 * bending * down[1], across[1]),
        ]

    def gradient(self, coefficients: np.ndarray) -> np.ndarray:
        (down, _), (_, across), (mixed_down, mixed_across) = self.terms
        return down @ coefficients + coefficients @ across + mixed_down @ coefficients @ mixed_across

    def overlaps(self) -> np.ndarray:
        """The same in the layout of SplineGrid.weighted_overlaps."""
        return np.sum([np.multiply.outer(_diagonals(down), _diagonals(across)) for down, across in self.terms], axis=0)


def _difference_energy(count: int, order: int) -> np.ndarray:
    difference = np.diff(np.eye(count, dtype=np.float32), order, axis=0)
    return difference.T @ difference


def _diagonals(matrix: np.ndarray) -> np.ndarray:
    padded = np.pad(matrix, ((0, 0), (REACH, REACH)))
    return np.stack([np.diagonal(padded, shift) for shift in range(2 * REACH + 1)])


class KnotSolver:
    """Block elimination. A row of knots makes a block, which meets only the next two: all work is matrix products."""

    def __init__(self, overlaps: np.ndarray) -> None:
        """overlaps is [component, component, a, i, b, j], as in SplineGrid.weighted_overlaps."""
        rows, cols = overlaps.shape[3], overlaps.shape[5]
        width = 2 * cols
        # Where each overlap goes in a row's band: its own unknowns against those of itself and the next rows.
        one, other, a, b, j = np.indices((2, 2, REACH + 1, 2 * REACH + 1, cols))
        used = (j + b >= REACH) & (j + b < cols + REACH)
        places = ((one * cols + j) * (REACH + 1) * width + (2 * a + other) * cols + j + b - REACH)[used]
        # Each row's inverse, over what the next rows' solutions add to its own.
        self.steps = np.empty((rows, (REACH + 1) * width, width), np.float32)
        band, carried = np.empty((width, (REACH + 1) * width), np.float32), np.zeros((2 * width, 2 * width), np.float32)
        for step, values in zip(self.steps, np.moveaxis(overlaps[:, :, REACH:], 3, 0)[:, used], strict=True):
            band.fill(0)
            band.ravel()[places] = values
            band[:, : 2 * width] -= carried[:width]
            root = _inverse_cholesky(band[:, :width])
            link = _flushed(root @ band[:, width:])
            np.matmul(root.T, root, out=step[:width])
            np.matmul(link.T, -root, out=step[width:])
            _flushed(step)
            earlier, carried = carried[width:, width:], link.T @ link
            carried[:width, :width] += earlier

    def solve(self, right: np.ndarray) -> np.ndarray:
        """For right-hand sides (frames, 2, knot rows, knot cols)."""
        count, _, rows, cols = right.shape
        work = np.zeros((rows + REACH, 2, cols, count), np.float32)
        work[:rows] = right.transpose(2, 1, 3, 0)
        flat, width = work.reshape(-1, count), 2 * cols
        windows = [flat[row * width : (row + REACH + 1) * width] for row in range(rows)]
        for step, window in zip(self.steps, windows, strict=True):
            window[width:] += step[width:] @ window[:width]
        work[rows:] = 0
        for step, window in zip(self.steps[::-1], windows[::-1], strict=True):
            window[:width] = step.T @ window
        return work[:rows].transpose(3, 1, 0, 2)


def _inverse_cholesky(matrix: np.ndarray) -> np.ndarray:
    """The inverse of the lower factor, by halves: at these sizes matrix products beat LAPACK several times over."""
    size, half = len(matrix), len(matrix) // 2
    if size < 50:
        bordered = _border(size).copy()
        bordered[:size, :size] = matrix
        return np.linalg.cholesky(bordered)[size:, :size].T
    result = np.zeros_like(matrix)
    result[:half, :half] = first = _inverse_cholesky(matrix[:half, :half])
    link = _flushed(first @ matrix[:half, half:])
    result[half:, half:] = second = _inverse_cholesky(matrix[half:, half:] - link.T @ link)
    result[half:, :half] = _flushed(-second @ (link.T @ first))
    return result


@cache
def _border(size: int) -> np.ndarray:
    """The lower factor of [[M, I], [I, anything large]] holds the inverse of M's, which numpy cannot solve for."""
    return np.kron(np.array([[0, 1], [1, 1e12]], np.float32), np.eye(size, dtype=np.float32))


def _flushed(matrix: np.ndarray) -> np.ndarray:
    """Entries fade exponentially with distance, and subnormal numbers are very slow on some processors."""
    matrix *= np.abs(matrix) > 1e-12
    return matrix
