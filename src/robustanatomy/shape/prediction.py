"""What the other shapes say that a connected piece of one shape should look like."""

from dataclasses import dataclass

import numpy as np

from .mesh import Surface, adjacency, dot, farthest_points
from .procrustes import Pose, fit_pose

NODES = 250  # enough to fix some fifty coefficients, however many points a piece has
MOST_MODES = 40
RIDGE = 0.15  # of a shape's squared deviation from the mean; the best of a broad optimum, by leave-one-out
AFFINE_FREEDOM = 10.0  # variance of each affine term, in squared deviations
FADING = 0.12  # a residual is continued this far into a hole, as a share of the root of the area


@dataclass(frozen=True, eq=False)
class Predictor:
    """A linear model of one piece, with its own pose and an affine map on top."""

    mean: np.ndarray  # (p, 3), centred
    modes: np.ndarray  # (r + 12, p, 3)
    scores: np.ndarray  # (n, r)
    nodes: np.ndarray  # indices of the points that a fit looks at

    @classmethod
    def learn(cls, shapes: np.ndarray, mean: np.ndarray, nodes: np.ndarray | None = None) -> "Predictor":
        """From whole shapes (n, p, 3) in any pose, and a rough mean."""
        mean = mean - mean.mean(axis=0)
        nodes = farthest_points(mean, NODES) if nodes is None else nodes
        aligned = fit_pose(shapes[:, nodes], mean[nodes], scale=True)(shapes)
        mean = aligned.mean(axis=0)
        deviations = aligned - mean
        seen = deviations[:, nodes].reshape(len(shapes), -1)
        values, vectors = (part[..., ::-1][..., :MOST_MODES] for part in np.linalg.eigh(seen @ seen.T))
        floor = 1e-10 * np.vdot(mean[nodes], mean[nodes])  # identical shapes
        spread = np.sqrt(np.median(dot(seen, seen)) + floor)
        values = np.sqrt(np.maximum(values, 0) + floor)
        modes = np.tensordot((vectors / values).T, deviations, 1)
        terms = np.c_[mean, np.ones(len(mean))]
        terms /= np.sqrt((terms[nodes] ** 2).sum(axis=0) + floor)
        affine = np.einsum("pa,bc->abpc", terms, np.eye(3)).reshape(12, -1, 3)
        return cls(mean, np.concatenate([modes, affine]), vectors * values / spread, nodes)

    def predict(self, shapes: np.ndarray, weights: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The model's fit to shapes (b, p, 3), given the weights of their points (b, p).

        others (b, n) says how much each training shape counts for each: 0 for the shape itself.
        """
        weights = weights[:, self.nodes] + 1e-9
        poses = fit_pose(shapes[:, self.nodes], self.mean[self.nodes], weights, scale=True)
        offsets = (poses(shapes[:, self.nodes]) - self.mean[self.nodes]).reshape(len(shapes), -1, 1)
        modes = self.modes[:, self.nodes].reshape(len(self.modes), -1)
        weighted = modes * np.repeat(weights / weights.mean(axis=1, keepdims=True), 3, axis=1)[:, None]
        rank = self.scores.shape[1]
        prior = np.tile(AFFINE_FREEDOM * np.eye(len(modes)), (len(shapes), 1, 1))
        prior[:, :rank, :rank] = (self.scores.T * others[:, None]) @ self.scores
        curvature = prior @ (weighted @ modes.T) + RIDGE * np.eye(len(modes))
        coefficients = np.linalg.solve(curvature, prior @ (weighted @ offsets))[..., 0]
        return Pose.inverse(poses)(self.mean + np.tensordot(coefficients, self.modes, 1))


class Inpainter:
    """Fills flagged points with a prediction, plus a smooth continuation of its residual around them."""

    def __init__(self, surface: Surface) -> None:
        from scipy.sparse import diags

        count = len(surface.points)
        ring = adjacency(surface.triangles, count).astype(float)
        # On an even mesh, this graph Laplacian over 1.5 is the surface's, with the edge as the unit of length.
        operator = diags(np.diff(ring.indptr) / 1.5 + 1 / (FADING**2 * count)) - ring / 1.5
        self._energy = (operator @ operator).tocsr()

    def __call__(self, points: np.ndarray, prediction: np.ndarray, flagged: np.ndarray) -> np.ndarray:
        from scipy.sparse.linalg import splu

        if not flagged.any():
            return points
        rows = self._energy[flagged]
        force = rows @ np.where(flagged[:, None], 0, points - prediction)
        solver = splu(rows[:, flagged].T, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        filled = points.copy()
        filled[flagged] = prediction[flagged] - solver.solve(force)
        return filled
