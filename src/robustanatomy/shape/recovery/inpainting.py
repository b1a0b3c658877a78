"""The robust method: flag what is damaged, fill it in from the other shapes, and move nothing else."""

from dataclasses import dataclass

import numpy as np

from ...geometry.mesh import Surface, averaging, components, dot, farthest_points, normals, radius_of, smooth_normals
from ...geometry.procrustes import Pose, fit_pose
from ...parallel import run_all
from .cut_shafts import cut_ends
from .damage_detection import Damage, Detector
from .prediction import NODES, Inpainter, Predictor

LEAST_CASES = 4  # with fewer, there is no telling damage from anatomy
LEAST_POINTS = 12  # too few to predict from
FILL_ROUNDS = 3  # each shape is predicted from the others as the round before filled them
EDGE = 1.5  # standard deviations; the damage ends where its height falls below this
RIM = 0.08  # of the radius, flagged beyond that edge, where a smooth bulge has its foot
SLID = 0.3  # the weight of a damaged point once it has slid back along the normal: its place still tells


@dataclass(frozen=True, eq=False)
class Mended:
    points: np.ndarray  # (n, p, 3)
    flagged: np.ndarray  # (n, p)
    suspicion: np.ndarray  # (n,)


def mend(
    shapes: np.ndarray,
    triangles: np.ndarray,
    lost: np.ndarray,
    doubted: np.ndarray | None = None,
    sensitivity: float = 1.0,
) -> Mended:
    """Mend shapes (n, p, 3) in any pose. The lost points (n, p) are known to be wrong; the doubted ones may be."""
    doubts = np.zeros_like(lost) if doubted is None else doubted & ~lost
    points, flagged = np.where(lost[..., None], rough_fit(shapes, lost)[1], shapes), lost.copy()

    def mend_piece(own: np.ndarray) -> np.ndarray:
        seen, suspicion = np.flatnonzero((~lost[:, own]).sum(axis=1) >= LEAST_POINTS), np.zeros(len(shapes))
        if len(seen) > 1:
            at = np.ix_(seen, own)
            mean, placed = rough_fit(shapes[at], lost[at])
            start = np.where(lost[at][..., None], placed, shapes[at])
            piece = _Piece(Surface(mean, Surface(shapes[0], triangles).subset(own).triangles))
            found = piece.mend(start, lost[at], doubts[at], sensitivity)
            points[at], flagged[at], suspicion[seen] = found.points, found.flagged, found.suspicion
        return suspicion

    piece = components(triangles, shapes.shape[1])
    suspicions = run_all(mend_piece, [piece == index for index in np.flatnonzero(np.bincount(piece) >= LEAST_POINTS)])
    return Mended(points, flagged, np.max([np.zeros(len(shapes)), *suspicions], axis=0))


def rough_fit(shapes: np.ndarray, lost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the points that are not lost, and that mean in the pose of each shape."""
    mean, poses = rough_mean(shapes, lost)
    return mean, poses.inverse()(mean)


def rough_mean(shapes: np.ndarray, lost: np.ndarray) -> tuple[np.ndarray, Pose]:
    """The mean of the points that are not lost, and each shape's similarity to it."""
    weights = 1.0 + 1e-9 - lost
    some = slice(None, None, max(1, shapes.shape[1] // 500))
    first = lost.sum(axis=1).argmin()
    mean, known = shapes[first, some], weights[first, some]
    for points in (some, slice(None)):
        poses = fit_pose(shapes[:, some], mean, weights[:, some] * known, scale=True)
        share = weights[:, points] / weights[:, points].sum(axis=0)
        mean, known = np.einsum("np,npc->pc", share, poses(shapes[:, points])), weights[:, some].max(axis=0)
    return mean, poses


class _Piece:
    """One connected piece of the mesh. Each has its own pose, so a joint's angle is not damage."""

    def __init__(self, mean: Surface) -> None:
        self._mean, self._nodes, self._inpainter = mean, farthest_points(mean.points, NODES), Inpainter(mean)
        self._average = averaging(mean.triangles, len(mean.points))

    def mend(self, shapes: np.ndarray, lost: np.ndarray, doubted: np.ndarray, sensitivity: float) -> Mended:
        nodes = self._nodes
        if lost.any():
            fill = self._inpainter.filler(shapes, lost)
            for _ in range(FILL_ROUNDS):
                shapes = fill(self._predict(shapes, shapes, ~lost)[0])
        if len(shapes) < LEAST_CASES:
            return Mended(shapes, lost, np.zeros(len(shapes)))
        aligned = fit_pose(shapes[:, nodes], self._mean.points[nodes], scale=True)(shapes)
        self._mean = Surface(aligned.mean(axis=0), self._mean.triangles)
        detector = Detector(self._mean, nodes)
        damage = detector.find(shapes[:, nodes], doubted[:, nodes], sensitivity)
        if not damage.sides.any():
            return Mended(shapes, lost, damage.suspicion)
        damaged, prediction = self._outline(shapes, damage, detector)
        filled, suspicion = self._fill_damage(shapes, damaged, prediction), damage.suspicion
        for case in np.flatnonzero(damaged.any(axis=1)):
            damaged[case] &= ~cut_ends(
                Surface(filled[case], self._mean.triangles), shapes[case], damaged[case], self._average
            )
        suspicion = np.where(damaged.any(axis=1), suspicion, np.minimum(suspicion, 1))
        return Mended(np.where(damaged[..., None], filled, shapes), damaged | lost, suspicion)

    def _predict(self, examples: np.ndarray, shapes: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, Pose]:
        return Predictor.learn(examples, self._mean.points, self._nodes).fit(shapes, weights, np.arange(len(shapes)))

    def _outline(self, shapes: np.ndarray, damage: Damage, detector: Detector) -> tuple[np.ndarray, np.ndarray]:
        """The damaged points in and next to the damaged nodes' cells, and the prediction that shows them."""
        mean, rough, examples = self._mean, (damage.sides != 0)[:, detector.cell], shapes
        for _ in range(2):
            prediction, poses = self._predict(examples, shapes, ~rough)
            examples = np.where(rough[..., None], prediction, shapes)
        rise = dot((shapes - prediction) @ poses.matrix, normals(mean.points, mean.triangles)) / radius_of(mean)
        sides = np.sign(damage.sides @ detector.neighbours)[:, detector.cell]
        high = (sides * rise > EDGE * damage.spread[detector.cell]).T
        damaged = self._average @ high > 0.5
        for _ in range(max(1, round(RIM * np.sqrt(len(mean.points) / (4 * np.pi))))):
            damaged = self._average @ damaged > 0
        return damaged.T, prediction

    def _fill_damage(self, shapes: np.ndarray, damaged: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        fill = self._inpainter.filler(shapes, damaged)
        filled, facing = fill(prediction), np.zeros_like(shapes)
        for case in np.flatnonzero(damaged.any(axis=1)):
            facing[case] = smooth_normals(Surface(filled[case], self._mean.triangles), self._average)
        for _ in range(FILL_ROUNDS - 1):
            slid = shapes + dot(filled - shapes, facing)[..., None] * facing
            filled = fill(self._predict(filled, slid, np.where(damaged, SLID, 1.0))[0])
        return filled
