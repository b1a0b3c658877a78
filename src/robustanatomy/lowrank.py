"""Robust PCA of real and complex matrices: min |L|_* + weight |S|_1 subject to L + S = M."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import eigh

from . import complex_products
from .errors import InputError
from .parallel import batches, cores, one_blas_thread, run_all
from .progress import Progress, silent

FIRST_PENALTY = 1.25  # over the matrix's 2-norm; this and the growth are those of Law et al., equation 22
PENALTY_GROWTH = 1.5
MOST_STEPS = 60  # the penalty has then grown by 1e10, past what rounding can follow
BLOCK_ENTRIES = 140_000  # so many stay in the processor's cache, and add little rounding to the Gram matrix
SINGLE_PRECISION_TOLERANCE = 1e-5  # tighter tolerances need double precision


@dataclass(frozen=True, eq=False)
class Parts:
    low_rank: np.ndarray
    sparse: np.ndarray
    rank: int


@one_blas_thread()
def robust_pca(
    matrix: np.ndarray, weight: float | None = None, tolerance: float = 5e-5, progress: Progress = silent
) -> Parts:
    """Split a matrix by the inexact augmented Lagrangian method (Law et al., Algorithm 1).

    weight defaults to 1 / sqrt(the longer side). It stops when |M - L - S| <= tolerance |M|.
    """
    matrix = np.asarray(matrix)
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(scale := float(np.abs(matrix).max())):
        raise InputError("robust PCA needs a matrix of finite numbers", "Pass a 2D array without NaN or infinity")
    real = np.dtype(np.float32 if tolerance >= SINGLE_PRECISION_TOLERANCE else np.float64)
    dtype = np.result_type(real, np.complex64) if np.iscomplexobj(matrix) else real
    if scale == 0:
        return Parts(np.zeros(matrix.shape, dtype), np.zeros(matrix.shape, dtype), 0)
    wide = matrix.shape[0] < matrix.shape[1]
    pursuit = _Pursuit(matrix.T if wide else matrix, scale, dtype, weight or max(matrix.shape) ** -0.5)
    for _ in range(MOST_STEPS):
        error = pursuit.step()
        progress("Robust PCA", float(np.clip(np.log(error + tolerance) / np.log(tolerance), 0, 1)))
        if error <= tolerance:
            break
    low_rank, sparse = (part.T if wide else part for part in pursuit.parts())
    return Parts(low_rank, sparse, pursuit.rank)


class _Pursuit:
    """The iteration's state, in planes. The singular vectors come from the small Gram matrix, and each block of rows is
    read once a step: for its low-rank part, its sparse part, its multiplier and its share of the next Gram matrix.
    """

    def __init__(self, matrix: np.ndarray, scale: float, dtype: np.dtype, weight: float) -> None:
        self.scale, self.dtype, self.weight, self.rank = scale, dtype, weight, 0
        count, real = len(complex_products.parts_of(matrix)), np.finfo(dtype).dtype
        self.data, self.dual, self.low_rank = (np.empty((count, *matrix.shape), real) for _ in range(3))
        self.target = np.empty((2 * count - 1, *matrix.shape), real)  # M - S + dual, whose singular values are shrunk
        self.blocks = _row_blocks(*matrix.shape)
        row_sums = self._sweep(partial(self._load, matrix))
        self.size = float(np.trace(self.gram).real)
        norm = float(np.sqrt(eigh(self.gram, eigvals_only=True)[-1]))
        self.threshold = norm / FIRST_PENALTY  # 1 / beta
        start = self.threshold / max(norm, max(row_sums) / weight)
        run_all(partial(self._start, start), self.blocks)
        self.gram *= (1 + start) ** 2

    def step(self) -> float:
        """Equations 36 and 30; returns the relative error of L + S = M."""
        values, vectors = eigh(self.gram, driver="evd")
        kept = values > self.threshold**2
        self.rank = int(kept.sum())
        basis = vectors[:, kept].astype(self.dtype)
        back = (basis * (1 - self.threshold / np.sqrt(values[kept]))).conj().T.astype(self.dtype)
        factors = [basis, back] if 2 * self.rank < len(basis) else [basis @ back]
        errors = self._sweep(partial(self._update, [complex_products.factor(each) for each in factors]))
        self.threshold /= PENALTY_GROWTH
        return float(np.sqrt(sum(errors) / self.size))

    def _sweep(self, change: Callable[[slice], float]) -> list[float]:
        """Change the target block by block, and bring its Gram matrix up to date."""

        def share(blocks: list[slice]) -> tuple[np.ndarray, list[float]]:
            terms, results = np.zeros((len(self.data), cols, cols)), []
            for block in blocks:
                results.append(change(block))
                terms += complex_products.gram_terms(complex_products.complete(self.target[:, block]))
            return terms, results

        cols, threads = self.data.shape[2], min(cores(), len(self.blocks))
        shares = run_all(share, [self.blocks[first::threads] for first in range(threads)])
        self.gram = complex_products.gram(np.sum([terms for terms, _ in shares], axis=0))
        return [result for _, results in shares for result in results]

    def _load(self, matrix: np.ndarray, block: slice) -> float:
        """Returns the largest sum of a row's magnitudes."""
        scaled = matrix[block] / self.scale
        self.data[:, block] = complex_products.parts_of(scaled)
        self.target[: len(self.data), block] = self.data[:, block]
        return float(np.abs(scaled).sum(axis=1).max())

    def _start(self, share: float, block: slice) -> None:
        np.multiply(self.data[:, block], share, out=self.dual[:, block])  # the multiplier, over beta
        self.target[:, block] *= 1 + share

    def _update(self, factors: list[np.ndarray], block: slice) -> float:
        """Returns the squared error."""
        data, dual, target, low_rank = (each[:, block] for each in (self.data, self.dual, self.target, self.low_rank))
        inner = target
        if len(factors) > 1:
            inner = complex_products.complete(
                complex_products.product(target, factors[0], np.empty_like(target[..., : self.rank]))
            )
        complex_products.product(inner, factors[-1], low_rank)
        rest = data - low_rank
        rest += dual
        bound, length = self.weight * self.threshold, _magnitude(rest)
        rest *= np.divide(bound, np.maximum(length, bound, out=length), out=length)  # what soft thresholding leaves
        change = rest - dual  # M - L - S
        error = float(np.vdot(change, change))
        change += np.multiply(rest, 1 / PENALTY_GROWTH, out=dual)
        np.add(low_rank, change, out=target[: len(data)])
        return error

    def parts(self) -> list[np.ndarray]:
        """The low-rank and the sparse part. This ends the iteration."""
        run_all(self._leave_sparse, self.blocks)
        del self.dual, self.target
        return run_all(self._joined, [self.low_rank, self.data])

    def _leave_sparse(self, block: slice) -> None:
        sparse, dual = self.data[:, block], self.dual[:, block]
        sparse += dual
        sparse -= self.target[: len(sparse), block]
        sparse *= _magnitude(dual) > 0.999 * self.weight * self.threshold  # exactly 0, where rounding leaves dust

    def _joined(self, parts: np.ndarray) -> np.ndarray:
        matrix = np.empty(parts.shape[1:], self.dtype)
        for part, place in zip(parts, complex_products.parts_of(matrix), strict=True):
            np.multiply(part, self.scale, out=place)
        return matrix


def _row_blocks(rows: int, cols: int) -> list[slice]:
    """Long rows come many at a time, or adding up their Gram matrices would cost more than making them."""
    return batches(rows, max(BLOCK_ENTRIES // cols, cols // 2))


def _magnitude(parts: np.ndarray) -> np.ndarray:
    square = np.einsum("p...,p...->...", parts, parts)
    return np.sqrt(square, out=square)


def numerical_rank(matrix: np.ndarray) -> int:
    """How many singular values are more than a thousandth of the largest."""
    tall = matrix if matrix.shape[0] >= matrix.shape[1] else matrix.T
    blocks = (tall[rows] for rows in _row_blocks(*tall.shape))
    energies = np.linalg.eigvalsh(sum(block.conj().T @ block for block in blocks))
    return int(np.count_nonzero(energies > 1e-6 * energies[-1]))
