"""The penalty on a rough motion, and the linear system of a registration step that it is part of."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...geometry.separable import along, separable
from ..fields import lengths
from ..splines import Knots

DAMPING = 0.004  # keeps a step short where an image is blank
USUAL_DATA_WEIGHT = 0.04  # what the preconditioner assumes everywhere


@dataclass(frozen=True)
class Penalty:
    """Against a data term that gives a cell of usual texture a weight of 1."""

    stretching: float
    bending: float
    sliding: float  # where strain changes by more from knot to knot, both give way, so that organs can slide

    def times(self, factor: float) -> "Penalty":
        return Penalty(self.stretching * factor, self.bending * factor, self.sliding)


@lru_cache(maxsize=256)
def _differences(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The second difference along an axis of knots, with free ends; its eigenvalues; and the cosine transform."""
    first = np.diff(np.eye(count, dtype=np.float32), axis=0)
    angles = np.pi * np.arange(count) / count
    cosines = np.cos(np.outer(angles, np.arange(count) + 0.5))
    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    return first.T @ first, (2 - 2 * np.cos(angles)).astype(np.float32), cosines.astype(np.float32)


class Roughness:
    """Stretching and bending, measured over one length whatever the knots' distance along each axis."""

    def __init__(self, knots: Knots, length: float, penalty: Penalty) -> None:
        self.stretching, self.bending, self.slip = penalty.stretching, penalty.bending, penalty.sliding * length
        self.scales = (length / knots.step).tolist()
        seconds, values, self.cosines = zip(*map(_differences, knots.shape), strict=True)
        self.inverse_cosines = [matrix.T for matrix in self.cosines]
        self.seconds = [second * scale**2 for second, scale in zip(seconds, self.scales, strict=True)]
        waves = sum(each * scale**2 for each, scale in zip(np.ix_(*values), self.scales, strict=True))
        self.spectrum = np.asarray(self.stretching * waves + self.bending * waves**2 + DAMPING, np.float32)
        self.gain = 1 / (self.spectrum + USUAL_DATA_WEIGHT)

    def gradient(self, coefficients: np.ndarray) -> np.ndarray:
        curvature = self._laplacian(coefficients)
        give = 1 / np.sqrt(1 + np.square(lengths(curvature) / self.slip))[:, None]
        # An edge between two knots stretches with the mean of their weights.
        stretching, bending = give * (self.stretching / 2), give * self.bending
        result = stretching * curvature - coefficients * self._laplacian(stretching)
        return result + self._laplacian(stretching * coefficients + bending * curvature)

    def solve(self, tensors: np.ndarray, gradient: np.ndarray, rounds: int) -> np.ndarray:
        """(tensors + penalty) x = gradient for each frame, by so many rounds of conjugate gradients on cosine waves.

        tensors (frames, axes, axes, *knots) is the data term's curvature at each knot. The penalty is taken at its
        stiffest, as if nothing slid.
        """
        residual = separable(self.cosines, gradient)
        result, direction, before = np.zeros_like(residual), np.zeros_like(residual), np.ones(1, np.float32)
        for _ in range(rounds):
            smoothed = residual * self.gain
            energy = dot(residual, smoothed)
            direction *= energy / before
            direction += smoothed
            force = np.einsum("fij...,fj...->fi...", tensors, separable(self.inverse_cosines, direction))
            force = separable(self.cosines, force) + self.spectrum * direction
            length, before = energy / dot(direction, force), energy
            result += length * direction
            residual -= length * force
        return separable(self.inverse_cosines, result)

    def _laplacian(self, values: np.ndarray) -> np.ndarray:
        first, *others = (along(second, values, axis) for axis, second in enumerate(self.seconds, -len(self.seconds)))
        return sum(others, first)


def dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each frame, and never 0."""
    products = np.vecdot(one.reshape(len(one), -1), other.reshape(len(one), -1)) + np.float32(1e-20)
    return products.reshape(-1, *[1] * (one.ndim - 1))
