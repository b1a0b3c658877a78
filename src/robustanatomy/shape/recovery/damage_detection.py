"""Finding leaks, bulges and dents: regions where a shape stands out from what the other shapes predict.

Discs of every place and size are laid over the residual along the normal, as matched filters. The strongest is
left out of the prediction and grown to its edge, and the search goes on. It all happens on a few hundred nodes.
"""

from dataclasses import dataclass

import numpy as np

from ...geometry.mesh import Surface, dot, edge_lengths, normals, radius_of
from .prediction import Predictor

# Lengths are in radii of a sphere with the piece's area; thresholds are in standard deviations.
DISC_RADII = np.array([0.3, 0.45, 0.65, 0.9])
DISC_RIM = 0.3  # the share of the radius over which a disc falls to zero
SMALL_DISC_POWER = 0.5  # sound anatomy has more small surprises than large ones, so small discs must score more
# Damage inflates the spread that it is measured by, so the first rounds are lenient.
FIRST_THRESHOLDS = (1.5, 2.2, 3.0)
# Where most shapes are damaged, a doubtful region probably is too; where few are, it is probably anatomy.
RARE_THRESHOLD, COMMON_THRESHOLD = 7.0, 5.2
LAST_ROUNDS = 2
FEW_CASES = 16  # a few cases show little of what is normal: this doubles the thresholds for five
INWARD = 1.7  # a leak drags the fit outwards, which looks like a dent elsewhere
DOUBTED = 0.4  # a region that was left out of the fit from the start looks about twice as high
MOST_REGIONS, MOST_DAMAGE = 3, 0.7
EDGE = 1.25  # a region ends where the residual falls below this
GROWTH_ROUNDS = 2
LOCAL, POOLED = 0.2, 0.3  # the spread is averaged this far around a node, and by this share over all nodes
LEAST_SPREAD = 0.005
MAD_TO_SD, MEAN_TO_SD = 1.4826, 1.2533


@dataclass(frozen=True, eq=False)
class Damage:
    sides: np.ndarray  # (n, m): 1 where a shape sticks out, -1 where it caves in, else 0
    spread: np.ndarray  # (m,): the standard deviation of a sound residual
    suspicion: np.ndarray  # (n,): the strongest score, over the threshold


class Detector:
    """For one connected piece, given its mean and its nodes."""

    def __init__(self, mean: Surface, nodes: np.ndarray) -> None:
        from scipy.sparse.csgraph import dijkstra

        self._radius = radius_of(mean)
        self._mean, self._normals = mean.points[nodes], normals(mean.points, mean.triangles)[nodes]
        graph = edge_lengths(mean)
        number = np.zeros(len(mean.points), int)
        number[nodes] = np.arange(len(nodes))
        reach, _, source = dijkstra(graph, indices=nodes, min_only=True, return_predecessors=True)
        self.cell = number[source]  # the nearest node to each point
        edges, steps = graph.tocoo(), np.full((len(nodes),) * 2, np.inf)
        np.minimum.at(
            steps, (self.cell[edges.row], self.cell[edges.col]), reach[edges.row] + edges.data + reach[edges.col]
        )
        self.neighbours = np.isfinite(steps).astype(np.float32)
        apart = (dijkstra(steps, limit=self._radius) / self._radius).clip(max=1).astype(np.float32)
        discs = np.concatenate([np.clip((1 - apart / size) / DISC_RIM, 0, 1) for size in DISC_RADII.tolist()])
        self._discs = discs / np.sqrt(dot(discs, discs))[:, None]
        self._local = np.exp(-0.5 * (apart / LOCAL) ** 2)

    def find(self, shapes: np.ndarray, doubted: np.ndarray, sensitivity: float) -> Damage:
        """shapes (n, m, 3) are the nodes alone; the doubted ones (n, m) are left out of each first fit."""
        sides, clean, scores = doubted.astype(np.float32), shapes, np.zeros(len(shapes))
        if doubted.any():
            clean = np.where(
                doubted[..., None], self._learn(shapes).fit(shapes, ~doubted, np.arange(len(shapes)))[0], shapes
            )
        strictness = (1 + FEW_CASES / (len(shapes) - 1) ** 2) / sensitivity
        for turn in range(len(FIRST_THRESHOLDS) + LAST_ROUNDS):
            common = min(1, 2 * np.mean(scores > RARE_THRESHOLD * strictness))
            last = (RARE_THRESHOLD + common * (COMMON_THRESHOLD - RARE_THRESHOLD)) * strictness
            threshold = FIRST_THRESHOLDS[turn] / sensitivity if turn < len(FIRST_THRESHOLDS) else last
            sides, spread, scores, clean = self._round(shapes, self._learn(clean), sides == 0, doubted, threshold)
            if not sides.any():
                break
        return Damage(sides, spread, scores / last)

    def _learn(self, shapes: np.ndarray) -> Predictor:
        return Predictor.learn(shapes, self._mean, np.arange(len(self._mean)))

    def _round(
        self, shapes: np.ndarray, predictor: Predictor, sound: np.ndarray, doubted: np.ndarray, threshold: float
    ) -> tuple[np.ndarray, ...]:
        """A fresh search of every shape: sides, spread, strongest scores, and the shapes with their regions filled."""

        def fit(cases: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            fitted, poses = predictor.fit(shapes[cases], weights, cases)
            return fitted, dot((shapes[cases] - fitted) @ poses.matrix, self._normals).astype(np.float32) / self._radius

        active = np.arange(len(shapes))
        clean, rise = fit(active, sound)
        spread, discs, roughness = self._calibrate(rise, sound)
        if (sound == doubted).any():
            clean, rise = fit(active, ~doubted)
        evidence = np.where(doubted, DOUBTED, 1).astype(np.float32) / spread / roughness[:, None]
        sides, strongest = np.zeros(sound.shape, np.float32), np.zeros(len(shapes))
        for _ in range(MOST_REGIONS):
            scores = (rise * evidence[active] * (sides[active] == 0)) @ discs.T
            strength = np.maximum(scores, -scores / INWARD)
            strongest[active] = np.maximum(strongest[active], strength.max(axis=1))
            hit = strength.max(axis=1) > threshold
            if not hit.any():
                break
            active, best = active[hit], strength[hit].argmax(axis=1)
            side, region = np.sign(scores[hit, best])[:, None], discs[best] > 0
            for _ in range(GROWTH_ROUNDS):
                fitted, rise = fit(active, (sides[active] == 0) & ~region & (region @ self.neighbours < 2))
                high = side * rise > EDGE * spread
                region &= high
                for _ in range(2):
                    region = (region @ self.neighbours > 0) & high
            fine = (region | (sides[active] != 0)).mean(axis=1) < MOST_DAMAGE
            active, rise = active[fine], rise[fine]
            sides[active], clean[active] = np.where(region[fine], side[fine], sides[active]), fitted[fine]
        return sides, spread, strongest, np.where(sides[..., None] != 0, clean, shapes)

    def _calibrate(self, rise: np.ndarray, sound: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each node's spread, the discs scaled to scores of unit spread, and how rough each shape is."""
        sound = sound | (sound.mean(axis=0) < 0.5)  # what most shapes have is anatomy
        size = np.abs(rise) * sound
        size = np.minimum(size, 5 * np.median(size[sound]))
        spread = size.sum(axis=0) @ self._local / (sound.sum(axis=0) @ self._local)
        spread = (MEAN_TO_SD * ((1 - POOLED) * spread + POOLED * spread.mean()) + LEAST_SPREAD).astype(np.float32)
        scores = np.abs((rise / spread * sound) @ self._discs.T).reshape(len(rise), len(DISC_RADII), -1)
        usual = MAD_TO_SD * np.median(scores.swapaxes(1, 2)[sound][::3], axis=0)
        usual = np.maximum(usual, 1) * (DISC_RADII[-1] / DISC_RADII) ** SMALL_DISC_POWER
        roughness = (size / spread).sum(axis=1) / sound.sum(axis=1).clip(1) + 1e-9
        roughness = np.maximum(roughness / np.median(roughness), 1)
        return (
            spread,
            self._discs / np.repeat(usual, len(spread)).astype(np.float32)[:, None],
            roughness.astype(np.float32),
        )
