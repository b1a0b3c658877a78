"""The linear system of a registration step. It is the same for every frame, so it is factorised once."""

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
    """Block elimination. Two rows of knots make a block, which meets only the next: all work is matrix products."""

    def __init__(self, overlaps: np.ndarray) -> None:
        """overlaps is [component, component, a, i, b, j], as in SplineGrid.weighted_overlaps."""
        self.rows, self.cols = overlaps.shape[3], overlaps.shape[5]
        width = 2 * REACH * self.cols
        # Where each overlap goes in a block's band: its own unknowns against those of itself and the next block.
        one, other, a, i, b, j = np.indices((2, 2, 2 * REACH + 1, REACH, 2 * REACH + 1, self.cols))
        row, col = i + a - REACH, j + b - REACH
        used = (row >= 0) & (col >= 0) & (col < self.cols)
        places = (((2 * i + one) * self.cols + j)[used], ((2 * row + other) * self.cols + col)[used])
        padded = np.pad(overlaps, [(0, -self.rows % REACH * (axis == 3)) for axis in range(6)])
        padded[[0, 1], [0, 1], REACH, self.rows :, REACH] = 1
        self.inverses, self.couplings = [], []
        block, carried = np.zeros((width, 2 * width), np.float32), np.zeros((width, width), np.float32)
        for first in range(0, self.rows, REACH):
            block[places] = padded[:, :, :, first : first + REACH][used]
            root = _inverse_cholesky(block[:, :width] - carried)
            link = _flushed(root @ block[:, width:])
            self.inverses.append(_flushed(root.T @ root))
            self.couplings.append(_flushed(root.T @ link))
            carried = link.T @ link

    def solve(self, right: np.ndarray) -> np.ndarray:
        """For right-hand sides (frames, 2, knot rows, knot cols)."""
        count, blocks = len(right), len(self.inverses)
        work = np.zeros((count, blocks * REACH, 2, self.cols), np.float32)
        work[:, : self.rows] = right.swapaxes(1, 2)
        flat = work.reshape(count, blocks, -1)
        for k in range(1, blocks):
            flat[:, k] -= flat[:, k - 1] @ self.couplings[k - 1]
        for k in reversed(range(blocks)):
            flat[:, k] = flat[:, k] @ self.inverses[k]
            if k + 1 < blocks:
                flat[:, k] -= flat[:, k + 1] @ self.couplings[k].T
        return work[:, : self.rows].swapaxes(1, 2)


def _inverse_cholesky(matrix: np.ndarray) -> np.ndarray:
    """The inverse of the lower factor, by halves: at these sizes matrix products beat LAPACK several times over."""
    half = len(matrix) // 2
    if half < 20:
        return np.linalg.inv(np.linalg.cholesky(matrix))
    result = np.zeros_like(matrix)
    result[:half, :half] = first = _inverse_cholesky(matrix[:half, :half])
    link = _flushed(first @ matrix[:half, half:])
    result[half:, half:] = second = _inverse_cholesky(matrix[half:, half:] - link.T @ link)
    result[half:, :half] = _flushed(-second @ (link.T @ first))
    return result


def _flushed(matrix: np.ndarray) -> np.ndarray:
    """Entries fade exponentially with distance, and subnormal numbers are very slow on some processors."""
    matrix *= np.abs(matrix) > 1e-12
    return matrix
