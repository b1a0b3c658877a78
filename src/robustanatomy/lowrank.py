"""Robust PCA of real and complex matrices: min |L|_* + weight |S|_1 subject to L + S = M."""

from dataclasses import dataclass

import numpy as np

from .errors import InputError
from .parallel import batches
from .progress import Progress, silent

FIRST_PENALTY = 1.25  # over the matrix's 2-norm; this and the growth are those of Law et al., equation 22
PENALTY_GROWTH = 1.5
MOST_STEPS = 60  # the penalty has then grown by 1e10, past what rounding can follow
BLOCK_BYTES = 1 << 18  # the element-wise steps of a block stay in the processor's cache
SINGLE_PRECISION_TOLERANCE = 1e-5  # tighter tolerances need double precision


@dataclass(frozen=True, eq=False)
class Parts:
    low_rank: np.ndarray
    sparse: np.ndarray
    rank: int


def robust_pca(
    matrix: np.ndarray, weight: float | None = None, tolerance: float = 1e-5, progress: Progress = silent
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
    scale = float(np.abs(matrix).max())
    if scale == 0:
        return Parts(np.zeros(matrix.shape, dtype), np.zeros(matrix.shape, dtype), 0)
    data = np.ascontiguousarray(matrix / scale, dtype)
    weight = weight or len(data) ** -0.5
    norm = float(np.sqrt(np.linalg.eigvalsh(data.conj().T @ data)[-1]))
    threshold = norm / FIRST_PENALTY
    dual = data * real(threshold / max(norm, 1 / weight))
    target = data + dual
    sparse = np.zeros_like(data)
    goal = (tolerance * np.linalg.norm(data)) ** 2
    for step in range(MOST_STEPS):
        values, vectors = np.linalg.eigh(target.conj().T @ target)
        kept = values > threshold**2
        basis = vectors[:, kept]
        low_rank = (target @ basis) @ ((1 - threshold / np.sqrt(values[kept]))[:, None] * basis.conj().T)
        error = 0.0
        for rows in batches(len(data), BLOCK_BYTES // data[0].nbytes):
            rest = data[rows] - low_rank[rows] + dual[rows]
            kept_back = rest * (weight * threshold / np.maximum(np.abs(rest), weight * threshold))
            sparse[rows] = rest - kept_back
            change = kept_back - dual[rows]
            error += np.vdot(change, change).real
            dual[rows] = kept_back / PENALTY_GROWTH
            target[rows] = data[rows] - sparse[rows] + dual[rows]
        threshold /= PENALTY_GROWTH
        progress("Robust PCA", step / MOST_STEPS)
        if error <= goal:
            break
    return Parts(low_rank * scale, sparse * scale, int(kept.sum()))


def numerical_rank(matrix: np.ndarray) -> int:
    """How many singular values are more than a thousandth of the largest."""
    tall = matrix if matrix.shape[0] >= matrix.shape[1] else matrix.T
    energies = np.linalg.eigvalsh(tall.conj().T @ tall)
    return int(np.count_nonzero(energies > 1e-6 * energies[-1]))
