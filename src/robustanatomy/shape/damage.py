"""Finding leaks, bulges and dents: regions that stand out from what the other shapes and their surroundings predict.

How far a shape lies outside the mean is modelled as a Gaussian process over a few hundred nodes. Discs of all
places and sizes are then tested against it as matched filters, and the regions they find are grown to their edges.
"""

from dataclasses import dataclass

import numpy as np

from .deformation import radius_of
from .mesh import Surface, dot, edge_lengths, lengths, normals, squared_distances

# Lengths are in radii of a sphere with the piece's area.
DISC_RADII = (0.35, 0.5, 0.7, 1.0)
THRESHOLDS = (5.0, 6.0, 7.0, 8.0)
FOLDS = 5
REACH = 0.7
TAPER = 0.7
SHARES = (0.3, 0.4, 0.3, 0.01)
MOST_REGIONS = 4
MOST_DAMAGE = 0.65
EDGE = 0.25
RIM = 0.1
GROW = 3
OWN = 0.5
MAD_TO_SD = 1.4826
FLOOR = 0.005


@dataclass(frozen=True, eq=False)
class Detector:
    nodes: np.ndarray
    points: np.ndarray
    normals: np.ndarray
    radius: float
    apart: np.ndarray
    discs: np.ndarray

    @classmethod
    def of(cls, mean: Surface, nodes: np.ndarray) -> "Detector":
        radius = radius_of(mean)
        points, facing = (
            (mean.points[nodes] - mean.points.mean(axis=0)) / radius,
            normals(mean.points, mean.triangles)[nodes],
        )
        chord = np.sqrt(squared_distances(points, points) + 0.03 * squared_distances(facing, facing))
        from scipy.sparse.csgraph import dijkstra

        along = dijkstra(edge_lengths(mean), indices=nodes)[:, nodes] / radius
        inwards = np.concatenate([np.maximum(1 - along / size, 0) for size in DISC_RADII])
        discs = np.concatenate([np.sin(np.pi / 2 * inwards) ** 2, np.minimum(inwards / 0.3, 1)])
        return cls(nodes, points, facing, radius, chord, discs.astype(np.float32))

    def heights(self, shapes: np.ndarray, flagged: np.ndarray) -> np.ndarray:
        from .procrustes import fit_pose

        weights = 1.001 - flagged
        aligned = fit_pose(shapes, self.points, weights, scale=True)(shapes)
        return dot(aligned - self.points, self.normals)

    def find(self, shapes: np.ndarray, sensitivity: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        shapes = shapes[:, self.nodes]
        count, size = shapes.shape[:2]
        flagged = np.zeros((count, size), bool)
        affine = (self.normals[:, :, None] * np.c_[self.points, np.ones(size)][:, None]).reshape(size, -1)
        free = np.linalg.qr(affine)[0]
        smooth = (1 + self.apart * (3**0.5 / REACH)) * np.exp(self.apart * (-(3**0.5) / REACH))
        taper = np.exp(-0.5 * (self.apart / TAPER) ** 2)
        local = np.exp(-0.5 * (self.apart / 0.25) ** 2)
        local /= local.sum(axis=1, keepdims=True)
        fold = np.arange(count) % FOLDS
        damage = np.zeros((count, size))
        for turn, threshold in enumerate(THRESHOLDS):
            heights = self.heights(shapes - 0, flagged) if turn < 2 else heights
            clean = heights - damage if turn != 1 else None
            if turn == 1:
                clean = np.array([h - _excess(precisions[f], h - centre, m) for h, f, m in zip(heights, fold, flagged)])
            clean = clean - clean @ free @ free.T
            centre = np.median(clean, axis=0) if turn == 0 else clean.mean(axis=0)
            clean -= centre
            precisions, norms, pulls = [], [], np.zeros((count, size))
            for index in range(min(FOLDS, count) if turn else 1):
                others = clean[fold != index]
                if turn:
                    others = others / np.maximum(lengths(others) / np.median(lengths(others)), 1)[:, None]
                    learnt = others.T @ others / len(others)
                    spread = np.sqrt(local @ np.diag(learnt) + FLOOR**2)
                    covariance = learnt * (SHARES[0] + SHARES[1] * taper) + np.outer(spread, spread) * (
                        SHARES[2] * smooth + SHARES[3] * np.eye(size)
                    )
                else:
                    covariance = (np.median(np.abs(clean)) * MAD_TO_SD + FLOOR) ** 2 * (
                        smooth + SHARES[3] * np.eye(size)
                    )
                precision = np.linalg.inv(covariance + 0.1 * affine @ affine.T)
                precisions.append(precision)
                norms.append(np.sqrt(dot(self.discs @ precision.astype(np.float32), self.discs)))
            if not turn:
                precisions, norms = precisions * FOLDS, norms * FOLDS
            residuals = heights - centre
            pulls = np.array([precisions[f] @ c for f, c in zip(fold, clean)])
            scores = pulls.astype(np.float32) @ self.discs.T / np.array(norms)[fold]
            kinds = scores.reshape(count, -1, size)
            valid = np.where(flagged[:, None], np.nan, np.abs(kinds))
            scale = MAD_TO_SD * np.nanmedian(valid[..., ::3], axis=(0, 2)) + 0.05
            own = MAD_TO_SD * np.nanmedian((valid[:, :, ::2] / scale[:, None]), axis=(1, 2))
            own = np.maximum(own, 1) ** OWN
            suspicion = np.zeros(count)
            for case in range(count):
                norm = norms[fold[case]] * np.repeat(scale, size) * own[case] * threshold / sensitivity
                flagged[case], damage[case], suspicion[case] = self._regions(
                    precisions[fold[case]], norm, residuals[case]
                )
        return flagged, suspicion

    def _regions(self, precision, norm, residual):
        flagged, excess, strongest = np.zeros(len(residual), bool), np.zeros(len(residual)), 0.0
        near = self.apart < RIM + np.sqrt(4 * np.pi / len(residual))
        for _ in range(MOST_REGIONS):
            scores = self.discs @ (precision @ (residual - excess)).astype(np.float32) / norm
            best = np.abs(scores).argmax()
            strongest = max(strongest, abs(scores[best]))
            if abs(scores[best]) < 1:
                break
            region = self.discs[best] > 0
            for _ in range(GROW):
                rise = np.sign(scores[best]) * _excess(precision, residual, flagged | region)
                top = np.average(rise, weights=self.discs[best] ** 2)
                region = near[(region & ~flagged | (self.discs[best] > 0.5)) & (rise > EDGE * top)].any(axis=0)
            if (flagged | region).mean() > MOST_DAMAGE:
                break
            flagged |= region
            excess = _excess(precision, residual, flagged)
        return flagged, excess, strongest


def _excess(precision: np.ndarray, residual: np.ndarray, flagged: np.ndarray) -> np.ndarray:
    """How far the flagged nodes lie from what the others predict for them."""
    excess, rows = np.zeros(len(residual)), precision[flagged]
    excess[flagged] = np.linalg.solve(rows[:, flagged], rows @ residual)
    return excess
