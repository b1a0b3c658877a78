"""Kernel PCA of shapes, and the way back from its feature space. An infinite width gives plain PCA.

Everything happens in the few coordinates that the shapes span, so no step depends on the number of points.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...geometry.mesh import dot, lengths, squared_distances
from ...parallel import batches, run_all

LEADING = 64  # coordinates that the pre-image iterates in; exact up to 65 shapes
SPARE_MODES = 17  # beyond those wanted, in a leave-one-out step; more change its errors by under 0.3%
LEFT_OUT_BATCH = 32  # cases whose arrays fit the processor's cache together
PREIMAGE_STEPS, PREIMAGE_TOLERANCE = 30, 1e-3
NGUYEN_WEIGHT = 4.0  # of the model against the input; the paper gives no value
NEGLIGIBLE = 1e-9  # of the largest variance


@dataclass(frozen=True, eq=False)
class Span:
    """Orthonormal coordinates for a set of shapes, scaled so that distances are root mean squares over points."""

    mean: np.ndarray  # (p, 3)
    deviations: np.ndarray  # (n, 3 p)
    coordinates: np.ndarray  # (n, r)

    @classmethod
    def of(cls, shapes: np.ndarray) -> "Span":
        mean = shapes.mean(axis=0, dtype=float)
        rows = (shapes - mean).reshape(len(shapes), -1)
        values, vectors = eigenpairs(rows @ rows.T / len(mean))
        return cls(mean, rows, vectors * np.sqrt(values))

    @cached_property
    def axes(self) -> np.ndarray:
        """(r, 3 p)"""
        return self._weights.T @ self.deviations

    def locate(self, shapes: np.ndarray) -> np.ndarray:
        """(b, r + 1): the coordinates of any shapes, and then how far each lies outside the span."""
        rows = (shapes - self.mean).reshape(-1, self.mean.size)
        within = rows @ self.deviations.T @ self._weights / len(self.mean)
        return np.c_[within, np.sqrt(np.maximum(dot(rows, rows) / len(self.mean) - dot(within, within), 0))]

    def shapes(self, coordinates: np.ndarray) -> np.ndarray:
        return self.mean + (coordinates @ self.axes).reshape(len(coordinates), -1, 3)

    @property
    def _weights(self) -> np.ndarray:
        return self.coordinates / dot(self.coordinates.T, self.coordinates.T)


def eigenpairs(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positive eigenvalues, largest first, and their vectors with fixed signs. There is at least one."""
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(matrix))
    count = max(1, int((values > NEGLIGIBLE * values[0]).sum()))
    vectors = vectors[:, :count]
    return np.maximum(values[:count], 1e-30), vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), range(count)])


def mean_distance(coordinates: np.ndarray) -> float:
    count = len(coordinates)
    return float(np.sqrt(squared_distances(coordinates, coordinates)).sum() / (count * (count - 1))) or 1.0


def kernel(a: np.ndarray, b: np.ndarray, sigma: float) -> np.ndarray:
    """The Gaussian kernel, less 1 and times sigma squared: the same modes, and the dot product's in the limit."""
    squares = squared_distances(a, b)
    return -squares / 2 if np.isinf(sigma) else sigma**2 * np.expm1(squares / (-2 * sigma**2))


@dataclass(frozen=True, eq=False)
class Space:
    """The modes of n shapes. A point of the feature space is a weighted sum of the shapes' images."""

    shapes: np.ndarray  # (n, r) coordinates
    sigma: float
    gram: np.ndarray  # (n, n)
    centre: np.ndarray  # (n,), the weights of the mean
    modes: np.ndarray  # (n, k), the weights of each unit mode: alpha in Ma et al.
    variances: np.ndarray  # (k,)

    @classmethod
    def of(cls, shapes: np.ndarray, width: float, gram: np.ndarray | None = None) -> "Space":
        """The width is in mean distances between the shapes."""
        sigma, count = width * mean_distance(shapes), len(shapes)
        gram = kernel(shapes, shapes, sigma) if gram is None else gram
        values, vectors = eigenpairs(gram - gram.mean(axis=0) - gram.mean(axis=1)[:, None] + gram.mean())
        vectors = vectors - vectors.mean(axis=0)
        return cls(shapes, sigma, gram, np.full(count, 1 / count), vectors / np.sqrt(values), values / (count - 1))

    @cached_property
    def own_scores(self) -> np.ndarray:
        """(n, k), of the shapes themselves."""
        return (self.gram - self.centre @ self.gram) @ self.modes

    def without(self, indices: np.ndarray, most: int) -> "Space":
        """For each index, so many modes of the other shapes, by a rank-one change to the leading modes.

        The result is a stack of spaces, which projects a stack of shapes (len(indices), b, r).
        """
        count, scores = len(self.shapes), self.own_scores[:, : most + SPARE_MODES]
        own = scores[indices, None]
        values, vectors = np.linalg.eigh(scores.T @ scores - count / (count - 1) * own.swapaxes(1, 2) * own)
        values, vectors = values[:, None, : -most - 1 : -1], vectors[..., : -most - 1 : -1]
        vectors = vectors / np.where(values > NEGLIGIBLE * count * self.variances[0], values, np.inf)
        others = (np.arange(count) != indices[:, None])[:, None]
        modes = (scores @ vectors + own @ vectors / (count - 1)) * others.swapaxes(1, 2)
        return replace(self, centre=others / (count - 1), modes=modes, variances=values / max(count - 2, 1))

    def scores(self, shapes: np.ndarray) -> np.ndarray:
        return (kernel(shapes, self.shapes, self.sigma) - self.centre @ self.gram) @ self.modes

    def preimage(self, scores: np.ndarray) -> np.ndarray:
        """The shapes whose images lie nearest to these scores (b, up to k): Mika's iteration, equation 7."""
        if np.isinf(self.sigma):
            return self.centre @ self.shapes + scores @ (self._leading(scores) @ self.shapes)
        gamma = self._gamma(scores).reshape(-1, len(self.shapes))
        leading = self.shapes[:, :LEADING] / self.sigma
        halves = dot(self.shapes, self.shapes) / (2 * self.sigma**2)
        # Far from the data the kernel vanishes, so the iteration starts from the linear answer.
        weights, active = gamma.copy(), np.arange(len(gamma))
        place = gamma @ leading
        for _ in range(PREIMAGE_STEPS):
            nearness = place[active] @ leading.T - halves
            new = gamma[active] * np.exp(nearness - nearness.max(axis=1, keepdims=True))
            total = new.sum(axis=1, keepdims=True)
            sound = total[:, 0] > 0.02 * np.abs(new).sum(axis=1)  # where the weights cancel, the step runs away
            active = active[sound]
            weights[active] = new[sound] / total[sound]
            step = weights[active] @ leading - place[active]
            place[active] += step
            active = active[lengths(step) > PREIMAGE_TOLERANCE * np.sqrt(halves.mean())]
            if not len(active):
                break
        return (weights @ self.shapes).reshape(*scores.shape[:-1], -1)

    def project(self, shapes: np.ndarray, counts: np.ndarray | int, nguyen: bool = False) -> np.ndarray:
        """Each shape as the first so many modes have it. With nguyen, it also stays close to the input."""
        most = min(self.modes.shape[-1], np.max(counts))
        kept = np.arange(most) < np.reshape(counts, (-1, 1))
        result = self.preimage(self.scores(shapes)[..., :most] * kept)
        for _ in range(PREIMAGE_STEPS if nguyen else 0):
            weights = NGUYEN_WEIGHT * self._gamma(self.scores(result)[..., :most] * kept)
            weights *= np.exp(squared_distances(result, self.shapes) / (-2 * self.sigma**2))
            own = np.exp(dot(result - shapes, result - shapes) / (-2 * self.sigma**2))[..., None]
            total = own + weights.sum(axis=-1, keepdims=True)
            np.divide(own * shapes + weights @ self.shapes, total, out=result, where=total > 1e-6)
        return result

    def sample(self, normal: np.ndarray) -> np.ndarray:
        """The shapes at scores (b, up to k) that are given in standard deviations."""
        normal = normal[:, : len(self.variances)]
        return self.preimage(normal * np.sqrt(self.variances[: normal.shape[1]]))

    def left_out_errors(self, indices: np.ndarray, shapes: np.ndarray, most: int, nguyen: bool = False) -> np.ndarray:
        """(b, most): from each shape to its projection on 1 to most modes of all shapes but the one at its index."""

        def errors(some: slice) -> np.ndarray:
            own = shapes[some, None]
            return lengths(self.without(indices[some], most).project(own, np.arange(1, most + 1), nguyen) - own)

        return np.concatenate(run_all(errors, batches(len(indices), LEFT_OUT_BATCH)))

    def _gamma(self, scores: np.ndarray) -> np.ndarray:
        return self.centre + scores @ self._leading(scores)

    def _leading(self, scores: np.ndarray) -> np.ndarray:
        return self.modes[..., : scores.shape[-1]].swapaxes(-1, -2)
