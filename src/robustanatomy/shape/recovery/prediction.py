"""What the other shapes say that a connected piece of one shape should look like."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...geometry.mesh import Surface, adjacency, dot, farthest_points
from ...geometry.procrustes import Pose, fit_pose

NODES = 250  # enough to fix some fifty coefficients, however many points a piece has
MOST_MODES = 40
RIDGE = 0.1  # of a shape's squared deviation from the mean; the best of a broad optimum, by leave-one-out
FOLLOWING_RIDGE = 0.03  # the same where the whole shape is seen
AFFINE_FREEDOM = 4.0  # variance of each affine term, in squared deviations
POOLED = 0.2  # the share of a node's scatter that is the average over all nodes and directions
FADING = 0.06  # a residual is continued this far into a hole, as a share of the root of the area


@dataclass(frozen=True, eq=False)
class Predictor:
    """A linear model of one piece, with its own pose and an affine map on top."""

    mean: np.ndarray  # (p, 3), centred
    modes: np.ndarray  # (r + 12, p, 3)
    scores: np.ndarray  # (n, r)
    nodes: np.ndarray  # indices of the points that a fit looks at
    precisions: np.ndarray  # (m, 3, 3): how closely each node follows the mean, in each direction
    ridge: float = RIDGE

    @classmethod
    def learn(
        cls, shapes: np.ndarray, mean: np.ndarray, nodes: np.ndarray | None = None, most: int = MOST_MODES
    ) -> "Predictor":
        """From whole shapes (n, p, 3) in any pose, and a rough mean. It keeps at most so many modes."""
        mean = mean - mean.mean(axis=0)
        nodes = farthest_points(mean, NODES) if nodes is None else nodes
        aligned = fit_pose(shapes[:, nodes], mean[nodes], scale=True)(shapes)
        mean = aligned.mean(axis=0)
        deviations = aligned - mean
        seen = deviations[:, nodes].reshape(len(shapes), -1)
        values, vectors = (part[..., ::-1][..., :most] for part in np.linalg.eigh(seen @ seen.T))
        floor = 1e-10 * np.vdot(mean[nodes], mean[nodes])  # identical shapes
        spread = np.sqrt(np.median(dot(seen, seen)) + floor)
        values = np.sqrt(np.maximum(values, 0) + floor)
        modes = np.tensordot((vectors / values).T, deviations, 1)
        terms = np.c_[mean, np.ones(len(mean))]
        terms /= np.sqrt((terms[nodes] ** 2).sum(axis=0) + floor)
        affine = np.einsum("pa,bc->abpc", terms, np.eye(3)).reshape(12, -1, 3)
        rest = deviations[:, nodes] - terms[nodes] @ (np.linalg.pinv(terms[nodes]) @ deviations[:, nodes])
        scatter = rest.transpose(1, 2, 0) @ rest.transpose(1, 0, 2)
        scatter = scatter * (3 / (np.trace(scatter.mean(axis=0)) + floor))
        precisions = np.linalg.inv((1 - POOLED) * scatter + POOLED * np.eye(3))
        return cls(mean, np.concatenate([modes, affine]), vectors * values / spread, nodes, precisions)

    def following(self) -> "Predictor":
        """To follow a whole shape, not to predict a hole in it: points that vary much then matter as much as any."""
        return replace(self, precisions=np.broadcast_to(np.eye(3), self.precisions.shape), ridge=FOLLOWING_RIDGE)

    def fit(
        self, shapes: np.ndarray, weights: np.ndarray, left_out: np.ndarray | None = None
    ) -> tuple[np.ndarray, Pose]:
        """The model's fit to shapes (b, p, 3) whose points have these weights (b, p), and their poses to the mean.

        left_out (b,) names the training shape that each must be predicted without.
        """
        covariance = self.scores.T @ self.scores
        if left_out is not None:
            covariance = covariance - self.scores[left_out, :, None] * self.scores[left_out, None, :]
        return self.fit_within(covariance, shapes, weights)

    def fit_within(self, covariance: np.ndarray, shapes: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, Pose]:
        """The same fit, where the modes vary as the covariance says: (r, r), or one for each shape."""
        seen, mean, weights = shapes[:, self.nodes], self.mean[self.nodes], weights[:, self.nodes] + 1e-6
        poses = fit_pose(seen, mean, weights, scale=True)
        weights /= weights.max(axis=1, keepdims=True)
        modes, products = self._at_nodes
        size, rank = len(modes), self.scores.shape[1]
        prior = np.tile(AFFINE_FREEDOM * np.eye(size), (len(shapes), 1, 1))
        prior[:, :rank, :rank] = covariance
        curvature = prior @ (weights.astype(np.float32) @ products).reshape(-1, size, size) + self.ridge * np.eye(size)
        force = ((poses(seen) - mean) * weights[..., None]).reshape(len(shapes), -1) @ modes.T
        coefficients = np.linalg.solve(curvature, prior @ force[..., None])[..., 0]
        return poses.inverse()(self.mean + np.tensordot(coefficients, self.modes, 1)), poses

    @cached_property
    def _at_nodes(self) -> tuple[np.ndarray, np.ndarray]:
        """The modes at the nodes, and each node's products of them, which weights then only have to sum."""
        modes = self.modes[:, self.nodes]
        own = np.ascontiguousarray(modes.transpose(1, 2, 0), np.float32)
        weighted = self.precisions.astype(np.float32) @ own
        return weighted.reshape(-1, len(modes)).T, (own.swapaxes(1, 2) @ weighted).reshape(len(own), -1)


class Inpainter:
    """Fills flagged points with a prediction, plus a smooth continuation of its residual around them."""

    def __init__(self, surface: Surface) -> None:
        from scipy.sparse import diags

        count = len(surface.points)
        ring = adjacency(surface.triangles, count).astype(float)
        # On an even mesh, this graph Laplacian over 1.5 is the surface's, with the edge as the unit of length.
        operator = diags(np.diff(ring.indptr) / 1.5 + 1 / (FADING**2 * count)) - ring / 1.5
        self._energy = (operator @ operator).tocsr()

    def filler(self, shapes: np.ndarray, flagged: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """The function from predictions (n, p, 3) to the filled shapes. Its systems are factorised once."""
        from scipy.sparse.linalg import splu

        systems = []
        for case in np.flatnonzero(flagged.any(axis=1)):
            points = np.flatnonzero(flagged[case])
            rows = self._energy[points]
            systems.append(
                (case, points, rows, splu(rows[:, points].T, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}))
            )

        def fill(predictions: np.ndarray) -> np.ndarray:
            filled = shapes.copy()
            for case, points, rows, solver in systems:
                residual = shapes[case] - predictions[case]
                residual[points] = 0
                filled[case, points] = predictions[case, points] - solver.solve(rows @ residual)
            return filled

        return fill
