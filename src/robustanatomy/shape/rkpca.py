"""Robust kernel PCA: the least trace(K(X)^(1/2)) + lambda |E|_1 with X + E = D (Ma et al., section 3.1).

The paper's Algorithm 1 cannot reach it (see docs/shape-methods.md), so this takes the proximal gradient steps of
Fan and Chow, with momentum.
"""

import numpy as np

WIDTH = 1.5  # sigma, in mean distances between shapes
SPARSITY = 0.4  # lambda, in shapes over |D|_1, which frees it of the unit of length
TOLERANCE = 1e-3
MOST_STEPS = 200
EIGENVALUE_FLOOR = 1e-6


def robust_kernel_pca(shapes: np.ndarray) -> np.ndarray:
    """The clean part X of aligned shapes (n, p, 3)."""
    count = len(shapes)
    rows = shapes.reshape(count, -1).astype(np.float32)
    ranked = np.sort(rows.T)
    median = (ranked[:, count // 2] + ranked[:, (count - 1) // 2]) / 2
    data = rows - median
    if not data.any():
        return shapes.copy()
    sigma = WIDTH * np.sqrt(_squares(data)).sum() / (count * (count - 1))
    weight, small = SPARSITY * count / float(np.abs(data).sum()), TOLERANCE**2 * float(np.vdot(data, data))
    clean, ahead = data, data
    for turn in range(MOST_STEPS):
        gram = np.exp(_squares(ahead) / (-2 * sigma**2))
        values, vectors = np.linalg.eigh(gram)
        pulls = (vectors / np.sqrt(np.maximum(values, EIGENVALUE_FLOOR))) @ vectors.T * gram / sigma**2
        pulls -= np.diag(pulls.sum(axis=1))  # the gradient is pulls @ X
        step = 1 / np.abs(np.linalg.eigvalsh(pulls)).max()
        moved = (np.eye(count) - step * pulls).astype(np.float32) @ ahead
        # Soft thresholding of E = D - X: X moves back towards D by at most the threshold.
        back = data - moved
        moved += np.clip(back, -float(step * weight), float(step * weight), out=back)
        ahead = np.subtract(moved, clean, out=back)
        clean = moved
        if np.vdot(ahead, ahead) < small:
            break
        ahead *= turn / (turn + 3)
        ahead += clean
    return (clean + median).reshape(shapes.shape).astype(float)


def _squares(rows: np.ndarray) -> np.ndarray:
    products = (rows @ rows.T).astype(float)
    return np.maximum(np.diag(products) + np.diag(products)[:, None] - 2 * products, 0)
