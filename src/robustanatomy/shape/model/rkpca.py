"""Robust kernel PCA: the least trace(K(X)^(1/2)) + lambda |E|_1 with X + E = D (Ma et al., section 3.1).

The paper's Algorithm 1 cannot reach it (see docs/shape-methods.md), so this takes the proximal gradient steps of
Fan and Chow, with momentum and with a step size for each shape.
"""

from operator import methodcaller

import numpy as np

from ...geometry.mesh import lengths, unit
from ...parallel import run_all

WIDTH = 1.5  # sigma, in mean distances between shapes
SPARSITY = 0.4  # lambda, in shapes over |D|_1, which frees it of the unit of length
TOLERANCE = 1e-3
MOST_STEPS = 200
EIGENVALUE_FLOOR = 1e-6
BLOCK_VALUES = 360_000  # few enough to stay in the processor's cache, and enough to be worth a thread
POWER_STEPS = 12  # they fall short of the largest eigenvalue by a tenth or so, and momentum is stable up to a quarter


def robust_kernel_pca(shapes: np.ndarray) -> np.ndarray:
    """The clean part X of aligned shapes (n, p, 3)."""
    count = len(shapes)
    rows = shapes.reshape(count, -1)
    blocks = run_all(_Block, np.array_split(rows, -(-rows.size // BLOCK_VALUES), axis=1))
    products = np.sum([block.products() for block in blocks], axis=0)
    if not products.any():
        return shapes.copy()
    sigma = WIDTH * np.sqrt(_squares(products)).sum() / (count * (count - 1))
    weight = SPARSITY * count / sum(float(np.abs(block.data).sum()) for block in blocks)
    small = TOLERANCE**2 * np.trace(products)
    for _ in range(MOST_STEPS):
        pulls = _pulls(_squares(products), sigma)
        steps = _step_sizes(pulls)
        descent, threshold = (np.eye(count) - steps * pulls).astype(np.float32), (steps * weight).astype(np.float32)
        results = run_all(methodcaller("step", descent, threshold), blocks)
        if sum(change for change, _ in results) < small:
            break
        products = np.sum([share for _, share in results], axis=0)
    return np.hstack([block.clean + block.median for block in blocks], dtype=float).reshape(shapes.shape)


class _Block:
    """Some coordinates of all shapes. The blocks meet only in the Gram matrix, so each takes its step apart."""

    def __init__(self, rows: np.ndarray) -> None:
        self.data = rows.astype(np.float32)
        ranked = np.sort(self.data.T)
        self.median = (ranked[:, len(rows) // 2] + ranked[:, (len(rows) - 1) // 2]) / 2
        self.data -= self.median
        self.clean, self._ahead, self._run = self.data.copy(), self.data.copy(), 0

    def products(self) -> np.ndarray:
        return self._ahead @ self._ahead.T

    def step(self, descent: np.ndarray, threshold: np.ndarray) -> tuple[float, np.ndarray]:
        """The squared change of X, and this block's share of the next products."""
        moved = descent @ self._ahead
        # Soft thresholding of E = D - X: X moves back towards D by at most the threshold.
        back = self.data - moved
        moved += np.maximum(np.minimum(back, threshold, out=back), -threshold, out=back)
        change = np.subtract(moved, self.clean, out=back)
        self._ahead -= moved
        if np.vdot(self._ahead, change) > 0:  # the momentum has overshot, and starts again
            self._run = 0
        np.multiply(change, self._run / (self._run + 3), out=self._ahead)
        self._ahead += moved
        self.clean, self._run = moved, self._run + 1
        return float(np.vdot(change, change)), self.products()


def _squares(products: np.ndarray) -> np.ndarray:
    products = products.astype(float)
    return np.maximum(np.diag(products) + np.diag(products)[:, None] - 2 * products, 0)


def _pulls(squares: np.ndarray, sigma: float) -> np.ndarray:
    """The matrix P for which P X is the gradient of trace(K(X)^(1/2))."""
    gram = np.exp(squares / (-2 * sigma**2))
    values, vectors = np.linalg.eigh(gram)
    vectors /= np.maximum(values, EIGENVALUE_FLOOR) ** 0.25
    pulls = vectors @ vectors.T * gram / sigma**2
    return pulls - np.diag(pulls.sum(axis=1))


def _step_sizes(pulls: np.ndarray) -> np.ndarray:
    """(n, 1). Shapes that have settled are held far more stiffly than the rest, and would set the pace for all."""
    stiffness = np.abs(pulls).max(axis=1, keepdims=True) + np.finfo(np.float32).tiny
    scaled = pulls / np.sqrt(stiffness * stiffness.T)
    vector = np.sin(np.arange(len(pulls)) ** 2 + 1.0)
    for _ in range(POWER_STEPS):
        vector = scaled @ unit(vector)
    return 1 / (lengths(vector) * stiffness)
