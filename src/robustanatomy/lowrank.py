"""Robust PCA of real and complex matrices: min |L|_* + weight |S|_1 subject to L + S = M."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .errors import InputError
from .parallel import batches, cores, run_all
from .progress import Progress, silent

FIRST_PENALTY = 1.25  # over the matrix's 2-norm; this and the growth are those of Law et al., equation 22
PENALTY_GROWTH = 1.5
MOST_STEPS = 60  # the penalty has then grown by 1e10, past what rounding can follow
CACHE_BYTES = 1 << 18  # element-wise steps on this much stay in the processor's cache
LEAST_BLOCK_BYTES = 1 << 20  # less is not worth a thread
SINGLE_PRECISION_TOLERANCE = 1e-5  # tighter tolerances need double precision


@dataclass(frozen=True, eq=False)
class Parts:
    low_rank: np.ndarray
    sparse: np.ndarray
    rank: int


def robust_pca(
    matrix: np.ndarray, weight: float | None = None, tolerance: float = 5e-5, progress: Progress = silent
) -> Parts:
    """Split a matrix by the inexact augmented Lagrangian method (Law et al., Algorithm 1).

    weight defaults to 1 / sqrt(the longer side). It stops when |M - L - S| <= tolerance |M|.
    """
    matrix = np.asarray(matrix)
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        raise InputError("robust PCA needs a matrix of finite numbers", "Pass a 2D array without NaN or infinity")
    if matrix.shape[0] < matrix.shape[1]:
        parts = robust_pca(matrix.T, weight, tolerance, progress)
        return Parts(parts.low_rank.T, parts.sparse.T, parts.rank)
    real = np.float32 if tolerance >= SINGLE_PRECISION_TOLERANCE else np.float64
    dtype = np.result_type(real, np.complex64) if np.iscomplexobj(matrix) else real
    scale = float(max(np.abs(matrix.real).max(), np.abs(matrix.imag).max() if np.iscomplexobj(matrix) else 0))
    if scale == 0:
        return Parts(np.zeros(matrix.shape, dtype), np.zeros(matrix.shape, dtype), 0)
    pursuit = _Pursuit(np.divide(matrix, scale, out=np.empty(matrix.shape, dtype)), weight or len(matrix) ** -0.5)
    for _ in range(MOST_STEPS):
        error = pursuit.step()
        progress("Robust PCA", float(np.clip(np.log(error + tolerance) / np.log(tolerance), 0, 1)))
        if error <= tolerance:
            break
    return pursuit.parts(scale)


class _Pursuit:
    """The iteration's state. The singular vectors come from the small Gram matrix, and each block of rows is read once
    a step: for its low-rank part, its sparse part, its multiplier and its share of the next Gram matrix.
    """

    def __init__(self, data: np.ndarray, weight: float) -> None:
        self.data, self.weight, self.rank = data, weight, 0
        gram = _gram(data)
        self.size = float(np.trace(gram).real)
        norm = float(np.sqrt(np.linalg.eigvalsh(gram)[-1]))
        self.threshold = norm / FIRST_PENALTY  # 1 / beta
        start = self.threshold / max(norm, float(np.abs(data).sum(axis=1).max()) / weight)
        self.dual = data * start  # the multiplier, over beta
        self.target = data + self.dual  # M - S + dual, whose singular values are shrunk
        self.gram = gram * (1 + start) ** 2
        self.low_rank = np.empty_like(data)

    def step(self) -> float:
        """Equations 36 and 30; returns the relative error of L + S = M."""
        values, vectors = np.linalg.eigh(self.gram)
        kept = values > self.threshold**2
        self.rank = int(kept.sum())
        basis = vectors[:, kept].astype(self.data.dtype)
        back = (basis * (1 - self.threshold / np.sqrt(values[kept]))).conj().T.astype(self.data.dtype)
        factors = [basis, back] if 2 * self.rank < len(basis) else [basis @ back]
        shares = run_all(partial(self._update, factors), _row_blocks(self.data))
        self.gram = _complex_gram(sum(gram for gram, _ in shares), self.data)
        self.threshold /= PENALTY_GROWTH
        return float(np.sqrt(sum(error for _, error in shares) / self.size))

    def _update(self, factors: list[np.ndarray], block: slice) -> tuple[np.ndarray, float]:
        data, dual, target, low_rank = (each[block] for each in (self.data, self.dual, self.target, self.low_rank))
        np.matmul(target @ factors[0] if len(factors) > 1 else target, factors[-1], out=low_rank)
        bound, error = self.weight * self.threshold, 0.0
        for rows in batches(len(data), CACHE_BYTES // data[0].nbytes):
            rest = data[rows] - low_rank[rows]
            rest += dual[rows]
            rest *= bound / np.maximum(np.abs(rest), bound)  # what soft thresholding leaves behind
            change = rest - dual[rows]  # M - L - S
            error += float(np.vdot(change, change).real)
            np.multiply(rest, 1 / PENALTY_GROWTH, out=dual[rows])
            change += dual[rows]
            np.add(low_rank[rows], change, out=target[rows])
        return _real_gram(target), error

    def parts(self, scale: float) -> Parts:
        sparse = self.data
        sparse += self.dual
        sparse -= self.target
        sparse[np.abs(self.dual) < 0.999 * self.weight * self.threshold] = 0  # exactly, where rounding leaves dust
        sparse *= scale
        self.low_rank *= scale
        return Parts(self.low_rank, sparse, self.rank)


def _row_blocks(matrix: np.ndarray) -> list[slice]:
    return batches(len(matrix), max(LEAST_BLOCK_BYTES // matrix[0].nbytes, -(-len(matrix) // (2 * cores()))))


def _gram(matrix: np.ndarray) -> np.ndarray:
    return _complex_gram(sum(run_all(lambda block: _real_gram(matrix[block]), _row_blocks(matrix))), matrix)


def _real_gram(matrix: np.ndarray) -> np.ndarray:
    """Of the real and imaginary parts side by side: numpy halves the work only for a real product A'A."""
    parts = matrix.view(matrix.real.dtype)
    return parts.T @ parts


def _complex_gram(gram: Any, matrix: np.ndarray) -> np.ndarray:
    if not np.iscomplexobj(matrix):
        return gram
    return gram[::2, ::2] + gram[1::2, 1::2] + 1j * (gram[::2, 1::2] - gram[1::2, ::2])


def numerical_rank(matrix: np.ndarray) -> int:
    """How many singular values are more than a thousandth of the largest."""
    tall = matrix if matrix.shape[0] >= matrix.shape[1] else matrix.T
    energies = np.linalg.eigvalsh(_gram(np.ascontiguousarray(tall)))
    return int(np.count_nonzero(energies > 1e-6 * energies[-1]))
