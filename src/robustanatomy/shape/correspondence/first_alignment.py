"""The cases' poses and the first template, each found with the help of the other."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...errors import InputError
from ...geometry.mesh import Surface
from ...geometry.procrustes import Pose, fit_pose
from ...parallel import Mapper, run_all
from ...progress import Progress
from ..settings import CorrespondenceSettings
from .pose import Parts, find_poses, part_pose
from .targets import Target
from .template import remesh, vote

LEAST_PART_POINTS = 20
AREA_POWER = 0.75  # small parts have finer detail, and get more than their share of the points
VOTERS = 40  # more cases no longer change the first template

PartPoses = list[Pose | None]  # one case's, each from the case to that part's template


def first_template(
    targets: Sequence[Parts], settings: CorrespondenceSettings, progress: Progress, mapper: Mapper
) -> tuple[list[Pose], list[PartPoses], list[Surface]]:
    """Each case's pose, the pose of each of its parts, and each part's evenly meshed consensus."""
    reference = _typical(targets)
    for turn, cases in enumerate((targets[:VOTERS], targets)):
        progress("Finding poses", turn / 3)
        poses = find_poses(cases, reference, settings.mirror, mapper)
        part_poses = place_parts(cases, poses, reference, mapper)
        voted = run_all(partial(_consensus, list(zip(cases, poses, part_poses, strict=True))), range(len(reference)))
        reference = [Target.of(surface) if surface else old for surface, old in zip(voted, reference, strict=True)]
    progress("Making the template", 2 / 3)
    surfaces = [surface for surface in voted if surface]  # the last turn saw every case, so this is all of them
    counts = _shares(settings.points, np.array([target.area for target in reference]))
    return poses, part_poses, run_all(lambda pair: remesh(*pair), zip(surfaces, counts, strict=True))


def place_parts(cases: Sequence[Parts], poses: list[Pose], reference: list[Target], mapper: Mapper) -> list[PartPoses]:
    return run_all(partial(_part_poses, reference=reference), zip(cases, poses, strict=True), mapper=mapper)


def _part_poses(item: tuple[Parts, Pose], reference: list[Target]) -> PartPoses:
    case, pose = item
    return [part_pose(part, fixed, pose) if part else None for part, fixed in zip(case, reference, strict=True)]


def _typical(targets: Sequence[Parts]) -> list[Target]:
    """The parts of the most complete case whose sizes are nearest the median, and any it lacks from the next."""
    sizes = np.array([[np.log(part.extents) if part else [np.nan] * 3 for part in case] for case in targets])
    oddness = np.nan_to_num(np.abs(sizes - np.nanmedian(sizes, axis=0)), nan=10).sum(axis=(1, 2))
    ranked = [targets[index] for index in np.argsort(oddness, kind="stable")]
    return [next(part for part in parts if part) for parts in zip(*ranked, strict=True)]


def _consensus(cases: list[tuple[Parts, Pose, PartPoses]], index: int) -> Surface | None:
    """One part's voted surface, where that part lies on average. None if none of these cases has it."""
    voters = [(part, pose, own) for case, pose, owns in cases if (part := case[index]) and (own := owns[index])][
        :VOTERS
    ]
    if not voters:
        return None
    surface = vote([part.moved(own) for part, _, own in voters])
    some = surface.points[::20]
    usual = np.mean([own.inverse().then(pose)(some) for _, pose, own in voters], axis=0)
    return Surface(fit_pose(some, usual, scale=True)(surface.points), surface.triangles)


def _shares(points: int, areas: np.ndarray) -> np.ndarray:
    spare = points - LEAST_PART_POINTS * len(areas)
    if spare < 0:
        raise InputError(f"{points} points are too few for {len(areas)} parts", "Ask for more points")
    ends = np.cumsum(np.r_[0, areas**AREA_POWER])
    return LEAST_PART_POINTS + np.diff(np.rint(spare * ends / ends[-1])).astype(int)
