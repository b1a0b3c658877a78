"""The robust method: flag what is damaged, fill it in from the other shapes, and move nothing else."""

from dataclasses import dataclass

import numpy as np

from ..parallel import run_all
from .damage import Detector
from .mesh import Surface, components, farthest_points, squared_distances
from .prediction import NODES, Inpainter, Predictor
from .procrustes import fit_pose

LEAST_CASES = 4  # with fewer, there is no telling damage from anatomy
LEAST_NODES = 12  # a piece with fewer points has too few to predict from
TRIM = 0.15
TRIM_RINGS = 2


@dataclass(frozen=True, eq=False)
class Mended:
    points: np.ndarray  # (n, p, 3)
    flagged: np.ndarray  # (n, p)
    suspicion: np.ndarray  # (n,)


def mend(shapes: np.ndarray, triangles: np.ndarray, lost: np.ndarray, sensitivity: float = 1.0) -> Mended:
    """Mend shapes (n, p, 3) in any pose, of which the lost points (n, p) are known to be wrong."""
    mean, placed = rough_fit(shapes, lost)
    piece = components(triangles, shapes.shape[1])
    pieces = [piece == index for index in np.flatnonzero(np.bincount(piece) >= LEAST_NODES)]
    points, flagged, suspicion = np.where(lost[..., None], placed, shapes), lost.copy(), np.zeros(len(shapes))

    def mend_piece(own: np.ndarray) -> None:
        seen = np.flatnonzero((~lost[:, own]).sum(axis=1) >= LEAST_NODES)
        if len(seen) > 1:
            at = np.ix_(seen, own)
            found = _mend_piece(points[at], Surface(mean, triangles).subset(own), lost[at], sensitivity)
            points[at], flagged[at] = found.points, found.flagged
            suspicions.append(np.bincount(seen, found.suspicion, len(shapes)))

    suspicions = [suspicion]
    run_all(mend_piece, pieces)
    return Mended(points, flagged, np.max(suspicions, axis=0))


def rough_fit(shapes: np.ndarray, lost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the points that are not lost, and that mean in the pose of each shape."""
    weights = 1.0 + 1e-9 - lost
    first = lost.sum(axis=1).argmin()
    mean, known = shapes[first], weights[first]
    some = slice(None, None, max(1, shapes.shape[1] // 500))
    for _ in range(2):
        poses = fit_pose(shapes[:, some], mean[some], (weights * known)[:, some], scale=True)
        mean, known = np.einsum("np,npc->pc", weights / weights.sum(axis=0), poses(shapes)), weights.max(axis=0)
    return mean, poses.inverse()(mean)


def _mend_piece(shapes: np.ndarray, mean: Surface, lost: np.ndarray, sensitivity: float) -> Mended:
    nodes, inpaint = farthest_points(mean.points, NODES), Inpainter(mean)
    others = 1 - np.eye(len(shapes))

    def fill(start: np.ndarray, flagged: np.ndarray) -> np.ndarray:
        for _ in range(2):
            prediction = Predictor.learn(start, mean.points, nodes).predict(shapes, ~flagged, others)
            start = np.where(flagged[..., None], prediction, shapes)
        return np.array([inpaint(*case) for case in zip(shapes, prediction, flagged, strict=True)])

    filled, flagged, suspicion = fill(shapes, lost) if lost.any() else shapes, lost, np.zeros(len(shapes))
    if len(shapes) >= LEAST_CASES:
        mean = Surface(fit_pose(filled[:, nodes], mean.points[nodes], scale=True)(filled).mean(axis=0), mean.triangles)
        damaged, suspicion = Detector.of(mean, nodes).find(filled, sensitivity)
        if damaged.any():
            damaged = damaged[:, squared_distances(mean.points, mean.points[nodes]).argmin(axis=1)]
            flagged = lost | damaged
            filled = fill(filled, flagged)
    return Mended(filled, flagged, suspicion)
