"""Momentum whose matrix steps are made orthogonal (Muon), so that rare directions are learnt as fast as common ones."""

import numpy as np

from .unet import Weights

RATE = 0.035
BIAS_RATE = 0.003
MOMENTUM = 0.9
DECAY = 0.1  # pulls the weights towards 0, per unit of rate
WARM_UP, COOL_DOWN = 0.03, 0.7  # shares of the training in which the rate rises from, and falls to, zero
# Four rounds of this odd polynomial take all but the tiniest singular values to about 1.
POLYNOMIAL, ROUNDS = (3.4445, -4.775, 2.0315), 4
TINY = 1e-20


class Optimiser:
    def __init__(self, weights: Weights) -> None:
        self._momenta = [np.zeros_like(matrix) for matrix in weights]

    def step(self, weights: Weights, gradients: Weights, done: float) -> Weights:
        """The next weights, when a share of the training is done."""
        pace = min(done / WARM_UP, 1.0, (1 - done) / COOL_DOWN)
        stepped = []
        for matrix, gradient, momentum in zip(weights, gradients, self._momenta, strict=True):
            momentum += (1 - MOMENTUM) * (gradient - momentum)
            ahead = MOMENTUM * momentum + (1 - MOMENTUM) * gradient
            change = RATE * (_orthogonal(ahead[:-1]) + DECAY * matrix[:-1])
            bias_change = BIAS_RATE * ahead[-1] / (np.sqrt(np.mean(ahead[-1] ** 2)) + TINY)
            stepped.append(matrix - pace * np.vstack([change, bias_change]))
        return tuple(stepped)


def _orthogonal(matrix: np.ndarray) -> np.ndarray:
    """Newton-Schulz iteration on the smaller Gram matrix."""
    rows, columns = matrix.shape
    if rows < columns:
        return _orthogonal(matrix.T).T * (columns / rows) ** 0.5
    matrix = matrix / (np.abs(matrix).max() + TINY)
    gram = matrix.T @ matrix
    size = np.linalg.norm(gram) + TINY
    identity = np.eye(columns, dtype=matrix.dtype)
    gram, factor = gram / size, identity / np.sqrt(size)
    for _ in range(ROUNDS):
        step = POLYNOMIAL[0] * identity + POLYNOMIAL[1] * gram + POLYNOMIAL[2] * gram @ gram
        gram, factor = step @ gram @ step, factor @ step
    return matrix @ factor
