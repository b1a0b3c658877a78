"""The robust method's back-projection of one part: a ridge fit of its modes and an affine map, with robust weights."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ...geometry.mesh import farthest_points, lengths, squared_distances
from ...geometry.procrustes import fit_pose
from ...parallel import run_all
from ..recovery.prediction import NODES, Predictor
from .kernel import mean_distance

ROUNDS = 3
OUTLIER = 6.0  # times the median residual; less takes true detail for outliers
MEASURED_POINTS = 1000  # of a part, evenly spread, since a model is learnt anew for each case that is left out


@dataclass(frozen=True, eq=False)
class RobustProjector:
    predictor: Predictor
    examples: np.ndarray  # (n, 3 m): the training shapes at the nodes, in the mean's pose; only for a kernel
    sigma: float  # of the kernel; infinite for a linear model

    @classmethod
    def learn(cls, shapes: np.ndarray, modes: int, width: float, nodes: np.ndarray | None = None) -> "RobustProjector":
        """From aligned shapes (n, p, 3). The width is in mean distances between them."""
        predictor = Predictor.learn(shapes.astype(float), shapes.mean(axis=0, dtype=float), nodes, modes).following()
        if np.isinf(width):
            return cls(predictor, np.empty((0, 0)), width)
        examples = _at_nodes(predictor, shapes)
        return cls(predictor, examples, width * mean_distance(examples))

    def project(self, points: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """(b, p, 3): the fit to points (p, 3) of these weights (p,), with each of the b counts of modes."""
        scores = self.predictor.scores * (np.arange(self.predictor.scores.shape[1]) < counts[:, None, None])
        shapes, trust = np.tile(points, (len(counts), 1, 1)), np.tile(weights, (len(counts), 1))
        covariance = scores.swapaxes(1, 2) @ scores
        for _ in range(ROUNDS):
            fitted = self.predictor.fit_within(covariance, shapes, trust)[0]
            residual = lengths(fitted - points)
            usual = np.median(residual[:, weights >= weights.mean() / 2], axis=1, keepdims=True) + 1e-12
            trust = weights / (1 + (residual / (OUTLIER * usual)) ** 2) ** 2
            if np.isfinite(self.sigma):
                covariance = scores.swapaxes(1, 2) @ (scores * self._nearness(fitted)[..., None])
        return fitted

    def _nearness(self, shapes: np.ndarray) -> np.ndarray:
        """(b, n), with mean 1: under a kernel, a shape varies as the training shapes near it do."""
        squares = squared_distances(_at_nodes(self.predictor, shapes), self.examples)
        nearness = np.exp((squares.min(axis=1, keepdims=True) - squares) / (2 * self.sigma**2))
        return nearness / nearness.mean(axis=1, keepdims=True)


def left_out_errors(
    shapes: np.ndarray,
    part_of_point: np.ndarray,
    width: float,
    cases: np.ndarray,
    truths: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    """(cases, counts): from each truth (p, 3) to its back-projection by a model of all shapes but its case's."""
    squares = np.zeros((len(cases), len(counts)))
    for part in np.unique(part_of_point):
        own = np.flatnonzero(part_of_point == part)
        some = own[farthest_points(shapes[:, own].mean(axis=0, dtype=float), MEASURED_POINTS)]
        errors = partial(_left_out_squares, shapes=shapes[:, some], width=width, counts=counts)
        squares += np.array(run_all(errors, zip(cases, truths[:, some], strict=True))) * len(own) / len(part_of_point)
    return np.sqrt(squares)


def _left_out_squares(item: tuple[int, np.ndarray], shapes: np.ndarray, width: float, counts: np.ndarray) -> np.ndarray:
    case, truth = item[0], item[1].astype(float)
    nodes = np.arange(min(NODES, len(truth)))
    projector = RobustProjector.learn(np.delete(shapes, case, axis=0), counts.max(), width, nodes)
    return (lengths(projector.project(truth, np.ones(len(truth)), counts) - truth) ** 2).mean(axis=1)


def _at_nodes(predictor: Predictor, shapes: np.ndarray) -> np.ndarray:
    seen = shapes[:, predictor.nodes].astype(float)
    return fit_pose(seen, predictor.mean[predictor.nodes], scale=True)(seen).reshape(len(shapes), -1)
