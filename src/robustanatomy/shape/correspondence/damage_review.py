"""A second opinion on each flagged region, so that unusual anatomy is not taken for damage.

The stiff fit looks for a leak, and in an irregular organ it can always make one: it settles on most of the organ
and leaves the rest sticking out. Real damage differs in two ways. It joins the organ at a crease, and the part is
still odd when it is fitted as a whole, with nothing left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...geometry.mesh import Surface, dot, lengths, normals, radius_of, search_tree, unit
from ...geometry.procrustes import Pose, fit_pose
from ...parallel import Mapper, run_all
from ..recovery.inpainting import Mended
from ..recovery.prediction import Predictor
from .smooth_fit import Template, cast, fit
from .targets import Target

# Lengths are in radii of a sphere with the part's area.
WALL = (0.08, 0.16)  # the heights between which a region's wall is compared with the sound surface at its foot
ON_SURFACE, FOOT_REACH = 0.05, 0.45
CREASE_ANGLE = 0.25  # radians; a sound organ is convex, and seldom turns outwards by more
CLEAR_CREASE = 0.6  # share of the wall; no sound region of five kinds of organ reached it
# The evidence adds the crease to logarithms of ratios. Its weights and thresholds are rounded from a logistic fit to
# 620 regions of sound and spoilt hippocampi, kidneys, ankles, and heads and necks.
CREASE_WEIGHT, GAIN_WEIGHT = 1.5, 0.5
STILL_ODD, STILL_ODD_WEIGHT = 0.2, 2.0  # a part that is still odd once mended has probably lost the wrong region
RARE_EVIDENCE, COMMON_EVIDENCE = 1.35, 1.05  # as in the search, less is asked where most cases are damaged


@dataclass(frozen=True, eq=False)
class _Suspect:
    """One part of one case."""

    regions: list[np.ndarray]  # masks of the part's points, the largest first
    creases: np.ndarray
    whole: np.ndarray | None  # (p, 3), fitted with nothing left out; None where the crease leaves no doubt


def review(
    points: np.ndarray,
    mended: Mended,
    holes: np.ndarray,
    surfaces: list[Surface],
    targets: Sequence[Sequence[Target | None]],
    poses: Sequence[Pose],
    strangeness: np.ndarray,
    sensitivity: float,
    mapper: Mapper,
) -> tuple[np.ndarray, Mended]:
    """The points and their mending, without the regions that do not convince.

    Poses take the targets to the templates' frame, where all else is. A part whose strangeness (n, parts) is above 1
    is left as it is, and its case ranks first. A region over a hole in a mesh (n, p) needs no evidence.
    """
    points, repaired, flagged = points.copy(), mended.points.copy(), mended.flagged.copy()
    ends, findings = np.cumsum([0, *(len(surface.points) for surface in surfaces)]), []
    for part, surface in enumerate(surfaces):
        own, having = slice(*ends[part : part + 2]), [case for case, row in enumerate(targets) if row[part]]
        if cases := [case for case in having if flagged[case, own].any()]:
            items = [(points[i, own], repaired[i, own], flagged[i, own], targets[i][part], poses[i]) for i in cases]
            norm = _Norm(repaired[having, own], surface)
            suspects = run_all(partial(_examine, template=Template.of(surface)), items, mapper=mapper)
            for case, suspect in zip(cases, suspects, strict=True):
                evidence = _evidence(suspect, norm, having.index(case))
                evidence[[holes[case, own][region].any() for region in suspect.regions]] = np.inf
                findings.append((case, own, suspect, np.where(strangeness[case, part] > 1, 0, evidence)))
    common = min(1, 2 * sum(evidence[0] > RARE_EVIDENCE for *_, evidence in findings) / len(points) / len(surfaces))
    threshold = (RARE_EVIDENCE + common * (COMMON_EVIDENCE - RARE_EVIDENCE)) / sensitivity
    strongest = np.full(len(points), np.nan)
    for case, own, suspect, evidence in findings:
        strongest[case] = np.fmax(strongest[case], evidence.max() / threshold)
        if suspect.whole is not None and evidence.max() <= threshold:
            points[case, own] = suspect.whole
        for region in (region for region, value in zip(suspect.regions, evidence, strict=True) if value <= threshold):
            flagged[case, own][region] = False
    suspicion = np.where(strongest <= 1, np.maximum(strongest, 0), mended.suspicion)
    suspicion = np.where(holes.any(axis=1), np.maximum(suspicion, 1 + holes.mean(axis=1)), suspicion)
    worst = strangeness.max(axis=1)
    suspicion = np.where(worst > 1, suspicion.max() + worst, suspicion)
    return points, Mended(np.where(flagged[..., None], repaired, points), flagged, suspicion)


class _Norm:
    """How the mended shapes (n, p, 3) of one part vary."""

    def __init__(self, shapes: np.ndarray, mean: Surface) -> None:
        self._mean, self._normals = mean.points, normals(mean.points, mean.triangles)
        self._predictor = Predictor.learn(shapes, mean.points)
        self.surprises, self.deviations = self.measure(shapes, np.arange(len(shapes)))

    def measure(self, shapes: np.ndarray, cases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far shapes lie from what the other cases predict, along the normals, and how far from the mean."""
        fitted, poses = self._predictor.fit(shapes, np.ones(shapes.shape[:2]), cases)
        offsets = fit_pose(shapes, self._mean, scale=True)(shapes) - self._mean
        floor = 1e-3 * self._mean.std(axis=0).max()  # identical shapes
        surprises = dot((shapes - fitted) @ poses.matrix, self._normals).std(axis=1)
        return surprises + floor, np.sqrt(dot(offsets, offsets).mean(axis=1)) + floor


def _evidence(suspect: _Suspect, norm: _Norm, case: int) -> np.ndarray:
    """For each region. The oddness of the whole part speaks only against its largest."""
    evidence = np.where(suspect.creases > CLEAR_CREASE, np.inf, CREASE_WEIGHT * suspect.creases)
    if suspect.whole is not None:
        (surprise,), (deviation,) = norm.measure(suspect.whole[None], np.array([case]))
        before, after = np.log(np.array([surprise, norm.surprises[case]]) / np.median(norm.surprises))
        gain = np.log(deviation / norm.deviations[case])
        evidence[0] += before + GAIN_WEIGHT * gain - STILL_ODD_WEIGHT * max(after - STILL_ODD, 0)
    return evidence


def _examine(item: tuple[np.ndarray, np.ndarray, np.ndarray, Target, Pose], template: Template) -> _Suspect:
    given, repaired, flagged, target, pose = item
    mended, target = Surface(repaired, template.surface.triangles), target.moved(pose)
    number = mended.regions(flagged)
    rise = dot(given - repaired, normals(repaired, mended.triangles))
    regions = sorted((number == index for index in range(number.max() + 1)), key=lambda own: -abs(rise[own].sum()))
    creases = _creases(mended, target, regions, [np.sign(rise[own].sum()) for own in regions])
    if creases[0] > CLEAR_CREASE:
        return _Suspect(regions, creases, None)
    pose, trusted = fit_pose(given, template.surface.points, scale=True), np.ones(len(given), bool)
    whole = pose.inverse()(template.surface.points)
    for _ in range(2):
        whole = fit(template, target, pose, whole, trusted)
    return _Suspect(regions, creases, cast(Surface(whole, mended.triangles), target))


def _creases(mended: Surface, target: Target, regions: list[np.ndarray], sides: list[float]) -> np.ndarray:
    """For each region, the share of its wall that leaves the sound surface at a crease: a groove, around a leak."""
    radius, (way, normal) = radius_of(mended), Target.of(mended).nearest(target.points)
    height, below = -dot(way, normal) / radius, search_tree(mended.points).query(target.points)[1]
    sound = np.flatnonzero(~np.any(regions, axis=0)[below] & (np.abs(height) < ON_SURFACE))
    tree, creases = search_tree(target.points[sound]), np.zeros(len(regions))
    for index, (region, side) in enumerate(zip(regions, sides, strict=True)):
        wall = region[below] & (side * height > WALL[0]) & (side * height < WALL[1])
        if wall.any() and len(sound):
            foot = sound[tree.query(target.points[wall])[1]]
            step = target.points[wall] - target.points[foot]
            turn = side * dot(target.normals[foot] - target.normals[wall], unit(step))
            near = np.exp(-((lengths(step) / radius / FOOT_REACH) ** 2)) + 1e-9
            creases[index] = np.average(turn > CREASE_ANGLE, weights=near)
    return creases
