"""Each case's pose and side, found from its surfaces alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations, product

import numpy as np

from ...geometry.mesh import dot, lengths
from ...geometry.procrustes import Pose, nearest_rotation
from ...parallel import Mapper, run_all
from .targets import Target

Parts = Sequence[Target | None]  # one case's, None where it lacks one

AXIS_SWAPS = np.array(
    [np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3)]
)
AS_SCANNED = np.array([np.eye(3), np.diag([-1.0, 1, 1])])  # the patient's own axes, and the other side
SEARCH, FINAL, PART = (40, 3), (300, 6), (150, 6)  # points and steps: for all starts, the best, and one part
FINALISTS = 2  # of each side
REFERENCE_SAMPLES = 3000
CLOSE = 0.1  # of the radius: farther points pull with a constant force
DAMPING = 0.003
# A kidney turned on its head can fit a little better than upright. Where most cases lie as scanned, a case
# is turned by more than this angle only if it then fits so much better.
UPRIGHT_COSINE, TURN_PENALTY = np.cos(np.radians(50)), 1.5
# The logarithm of how much better one side fits. Symmetric anatomy stays below the first by chance, so a cohort
# is mixed only if two cases, or one by the second, are clearly of the other side. The rest then need only the third.
CLEARLY, SURELY, RATHER = 0.3, 0.5, 0.02


@dataclass(frozen=True, eq=False)
class Candidates:
    poses: Pose  # (c,), from the case to the reference
    costs: np.ndarray  # (c,)

    @property
    def mirrored(self) -> np.ndarray:
        return np.linalg.det(self.poses.matrix) < 0

    @property
    def upright(self) -> np.ndarray:
        turn = AS_SCANNED[self.mirrored.astype(int)] @ nearest_rotation(self.poses.matrix, None)
        return (np.trace(turn, axis1=1, axis2=2) - 1) / 2 > UPRIGHT_COSINE


def find_poses(cases: Sequence[Parts], reference: Sequence[Target], mirror: bool, mapper: Mapper) -> list[Pose]:
    """The similarity, with a reflection for a case of the other side, that takes each case onto the reference."""
    search = partial(_search, reference=[part.thinned(REFERENCE_SAMPLES) for part in reference])
    found = run_all(
        search, [[part and part.thinned(REFERENCE_SAMPLES) for part in case] for case in cases], mapper=mapper
    )
    as_scanned = np.mean([own.upright[own.costs.argmin()] for own in found]) >= 0.5
    costs = np.array([own.costs * np.where(own.upright | (not as_scanned), 1, TURN_PENALTY) for own in found])
    sides = np.array([own.mirrored for own in found])
    best = np.array([np.where(sides == side, costs, np.inf).min(axis=1) for side in (False, True)])
    mirrored = _other_side(np.log(best[0] / best[1])) & mirror
    choices = np.where(sides == mirrored[:, None], costs, np.inf).argmin(axis=1)
    return [own.poses[choice] for own, choice in zip(found, choices, strict=True)]


def _other_side(evidence: np.ndarray) -> np.ndarray:
    mixed = (evidence > CLEARLY).sum() >= 2 or evidence.max() > SURELY
    return evidence > (RATHER if mixed else np.inf)


def part_pose(part: Target, reference: Target, pose: Pose) -> Pose:
    """The pose of a case, improved for one of its parts."""
    shift = reference.centre - part.centre @ pose.matrix
    start = Pose(np.array([pose.matrix] * 2), np.array([pose.shift, shift[None]]))
    found = _improve(start, [(part, reference)], *PART)
    return found.poses[int(found.costs.argmin())]


def misfit(part: Target, reference: Target) -> float:
    """How badly a part fits a reference in its best pose, of either side: about 0.2 for the same bone."""
    return float(_search([part.thinned(REFERENCE_SAMPLES)], [reference.thinned(REFERENCE_SAMPLES)]).costs.min())


def _search(case: Parts, reference: Sequence[Target]) -> Candidates:
    pairs = [(part, fixed) for part, fixed in zip(case, reference, strict=True) if part]
    (start, axes, size), (end, fixed_axes, fixed_size) = (_frame(side) for side in zip(*pairs, strict=True))
    matrices = np.concatenate([AS_SCANNED, axes @ AXIS_SWAPS @ fixed_axes.T]) * fixed_size / size
    rough = _improve(Pose(matrices, end - start[None] @ matrices), pairs, *SEARCH)
    order = 2 + np.argsort(rough.costs[2:])
    finalists = np.concatenate([[0, 1], *(order[rough.mirrored[order] == side][:FINALISTS] for side in (False, True))])
    return _improve(rough.poses[finalists], pairs, *FINAL)


def _frame(parts: Sequence[Target]) -> tuple[np.ndarray, np.ndarray, float]:
    """Centre, principal axes and size."""
    points = np.concatenate([part.points for part in parts])
    weights = np.concatenate([np.full(len(part.points), part.area / len(part.points)) for part in parts])
    axes = np.linalg.eigh(np.cov(points.T, aweights=weights))[1]
    return np.average(points, 0, weights), axes, np.sqrt(weights.sum())


def _improve(poses: Pose, pairs: list[tuple[Target, Target]], count: int, steps: int) -> Candidates:
    """Iterative closest points, point to plane, for a stack of poses at once."""
    area = sum(fixed.area for _, fixed in pairs)
    radius = np.sqrt(area / (4 * np.pi))
    samples = [part.thinned(int(count * fixed.area / area) + 4).points for part, fixed in pairs]
    for step in range(steps + 1):
        moved = [poses(sample) for sample in samples]
        matches = [fixed.nearest(points) for points, (_, fixed) in zip(moved, pairs, strict=True)]
        way, normal = (
            np.concatenate(values, axis=1) / unit
            for values, unit in zip(zip(*matches, strict=True), (radius, 1), strict=True)
        )
        if step == steps:
            break
        points = np.concatenate(moved, axis=1)
        centre = points.mean(axis=1, keepdims=True)
        points = (points - centre) / radius
        slopes = np.concatenate([np.cross(points, normal), normal], axis=-1)
        weighted = (slopes / np.hypot(1, lengths(way) / CLOSE)[..., None]).swapaxes(1, 2) / slopes.shape[1]
        change = np.linalg.solve(weighted @ slopes + DAMPING * np.eye(6), weighted @ dot(way, normal)[..., None])[
            ..., 0
        ]
        turn = nearest_rotation(np.eye(3) + np.cross(change[:, None, :3], np.eye(3)))
        poses = poses.then(Pose(turn, centre - centre @ turn + radius * change[:, None, 3:]))
    # Samples lie apart even on a perfect fit, so the distance along the surface counts for little.
    distance = np.maximum(np.abs(dot(way, normal)), lengths(way) - CLOSE)
    return Candidates(poses, np.log1p(distance / CLOSE).mean(axis=1) + 0.01)
