"""The same anatomy at the same point in every case, found so that damage stays visible."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .. import limits
from ..errors import InputError
from ..parallel import Mapper, run_all, thread_map
from ..progress import Progress, portion, silent
from .anchoring import anchor
from .cases import Case, Part
from .deformation import Template, cast, fit
from .matching import match_parts
from .mending import Mended, mend
from .mesh import Surface, joined
from .pose import Parts, find_poses, part_pose
from .procrustes import Pose, fit_pose
from .results import Cohort
from .settings import CorrespondenceSettings
from .targets import Target, case_targets, main_pieces, tidied
from .template import remesh, vote

ROUNDS = 3  # of fitting and mending; each fit ignores the damage that the round before found
ANCHORED = 2
LEAST_PART_POINTS = 20
VOTERS = 40  # more cases no longer change the first template


def correspond(
    cases: Sequence[Case],
    settings: CorrespondenceSettings = CorrespondenceSettings(),  # noqa: B008 - frozen
    *,
    progress: Progress = silent,
    mapper: Mapper = thread_map,
) -> Cohort:
    """Put the cases' points in correspondence, and find the damaged ones."""
    require_cases(len(cases), 2, "correspondence")
    cases, split = _split_meshes([replace(case, image=None) for case in cases])
    measure = partial(case_targets, points=settings.points)
    measured = run_all(measure, cases, "Making surfaces", portion(progress, 0, 0.15), mapper)
    for case, found in zip(cases, measured, strict=True):
        if not found:
            raise InputError("the segmentation is empty", "Leave this case out", case.name)
    # All work is done from the middle size outwards, so the order given cannot matter.
    order = sorted(range(len(cases)), key=lambda i: (sum(t.area for t in measured[i].values()), cases[i].name))
    order = [order[rank] for rank in np.argsort(np.abs(np.arange(len(cases)) - len(cases) / 2), kind="stable")]
    matching = match_parts([measured[i] for i in order], by_shape=split)
    for i, row in zip(order, matching.own_parts, strict=True):
        if not any(row):
            wanted = ", ".join(part.title for part in matching.parts) or "none"
            cause = f"it has none of the parts that most cases have ({wanted})"
            raise InputError(cause, "Give the parts the same names or label values in all cases", cases[i].name)
    targets = [
        [measured[i][part] if part else None for part in row] for i, row in zip(order, matching.own_parts, strict=True)
    ]

    progress("Finding poses", 0.15)
    poses, part_poses, surfaces = _first_template(targets, settings, mapper)
    points, mended = _fit_all(targets, poses, part_poses, surfaces, settings, portion(progress, 0.35, 1), mapper)

    mirrored = np.array([np.linalg.det(pose.matrix) < 0 for pose in poses])
    triangles = joined(surfaces).triangles
    if 2 * mirrored.sum() > len(cases):
        mirrored, triangles = ~mirrored, triangles[:, ::-1]
    back = np.argsort(order)
    notes = [f"{case.name}: {note}" for case, i in zip(cases, back, strict=True) for note in matching.notes[i]]
    if mirrored.any():
        names = ", ".join(case.name for case, i in zip(cases, back, strict=True) if mirrored[i])
        notes.insert(0, f"Of the other side than the rest, and matched as mirror images: {names}.")
    return Cohort(
        names=tuple(case.name for case in cases),
        parts=matching.parts,
        points=np.array([poses[i].inverse()(points[i]) for i in back]),
        repaired=np.array([poses[i].inverse()(mended.points[i]) for i in back]),
        flagged=mended.flagged[back],
        suspicion=mended.suspicion[back],
        triangles=triangles,
        part_of_point=np.repeat(np.arange(len(surfaces)), [len(surface.points) for surface in surfaces]),
        mirrored=mirrored[back],
        own_parts=tuple(matching.own_parts[i] for i in back),
        notes=tuple(notes),
    )


def match_to(cases: Sequence[Case], parts: Sequence[Part], surfaces: Sequence[Surface], mirror: bool) -> np.ndarray:
    """The points (n, p, 3) of whole, clean cases that correspond to those of a given surface for each part."""
    reference = [Target.of(surface) for surface in surfaces]
    count = sum(len(surface.points) for surface in surfaces)
    cases, split = _split_meshes(list(cases))
    measured = run_all(partial(case_targets, points=count), cases)
    # As the majority, the given parts set the names, the values and the order.
    matching = match_parts([dict(zip(parts, reference, strict=True))] * (len(cases) + 1) + measured, by_shape=split)
    places = [matching.own_parts[0].index(part) for part in parts]
    targets = []
    for case, found, row in zip(cases, measured, matching.own_parts[-len(cases) :], strict=True):
        targets.append([found[part] for place in places if (part := row[place])])
        if len(targets[-1]) < len(parts):
            raise InputError("it lacks some of the model's parts", "Leave this case out", case.name)
    poses = find_poses(targets, reference, mirror, thread_map)
    part_poses = run_all(partial(_part_poses, reference=reference), zip(targets, poses, strict=True))
    trusted, starts = [np.ones(len(surface.points), bool) for surface in surfaces], [None] * len(parts)
    items = [(own, placed, starts, trusted) for own, placed in zip(targets, part_poses, strict=True)]
    return np.array([own for own, _ in run_all(partial(_fit_case, templates=run_all(Template.of, surfaces)), items)])


def require_cases(count: int, least: int, job: str) -> None:
    limits.CASES.check(count)
    if count < least:
        raise InputError(f"{job} needs at least {least} cases, and has {count}", "Add more cases of the same anatomy")


def _split_meshes(cases: list[Case]) -> tuple[list[Case], bool]:
    """Where each case is one mesh, and most are in several pieces, each piece becomes a part."""
    if any(len(case.surfaces) != 1 for case in cases):
        return cases, False
    meshes = run_all(lambda case: tidied(case.surfaces[0], case.name), cases)
    pieces = [main_pieces(mesh) if mesh else [] for mesh in meshes]
    if 2 * Counter(map(len, pieces))[1] >= len(cases):
        return cases, False
    return [
        Case(case.name, tuple(Part(value=index + 1) for index in range(len(own))), surfaces=tuple(own))
        for case, own in zip(cases, pieces, strict=True)
    ], True


def _first_template(
    targets: Sequence[Parts], settings: CorrespondenceSettings, mapper: Mapper
) -> tuple[list[Pose], list[list[Pose | None]], list[Surface]]:
    """Each case's pose, the pose of each of its parts, and each part's evenly meshed consensus."""
    reference = _typical(targets)
    voters = targets[:VOTERS]
    for cases in (voters, targets):
        poses = find_poses(cases, reference, settings.mirror, mapper)
        part_poses = run_all(partial(_part_poses, reference=reference), zip(cases, poses, strict=True), mapper=mapper)
        surfaces = run_all(partial(_consensus, voters, poses, part_poses), range(len(reference)))
        reference = [Target.of(surface) for surface in surfaces]
    part_poses = run_all(partial(_part_poses, reference=reference), zip(targets, poses, strict=True), mapper=mapper)
    counts = _shares(settings.points, np.array([target.area for target in reference]))
    return poses, part_poses, run_all(lambda pair: remesh(*pair), zip(surfaces, counts, strict=True))


def _typical(targets: Sequence[Parts]) -> list[Target]:
    """The parts of the case whose sizes are nearest the median, with any that it lacks from the next best."""
    sizes = np.array([[np.log(part.extents) if part else [np.nan] * 3 for part in case] for case in targets])
    oddness = np.nan_to_num(np.abs(sizes - np.nanmedian(sizes, axis=0)), nan=10).sum(axis=(1, 2))
    ranked = [targets[index] for index in np.argsort(oddness, kind="stable")]
    return [next(part for part in parts if part) for parts in zip(*ranked, strict=True)]


def _part_poses(item: tuple[Parts, Pose], reference: list[Target]) -> list[Pose | None]:
    case, pose = item
    return [part_pose(part, fixed, pose) if part else None for part, fixed in zip(case, reference, strict=True)]


def _consensus(voters: Sequence[Parts], poses: list[Pose], part_poses: list[list[Pose | None]], index: int) -> Surface:
    """One part's voted surface, where that part lies on average."""
    rows = zip(voters, poses, part_poses, strict=False)
    present = [(part, pose, own) for case, pose, owns in rows if (part := case[index]) and (own := owns[index])]
    surface = vote([part.moved(own) for part, _, own in present])
    usual = np.mean([own.inverse().then(pose)(surface.points) for _, pose, own in present], axis=0)
    return Surface(fit_pose(surface.points, usual, scale=True)(surface.points), surface.triangles)


def _shares(points: int, areas: np.ndarray) -> np.ndarray:
    """Points for each part. Small parts get more than their share of the area."""
    spare = points - LEAST_PART_POINTS * len(areas)
    if spare < 0:
        raise InputError(f"{points} points are too few for {len(areas)} parts", "Ask for more points")
    ends = np.cumsum(np.r_[0, areas**0.75])
    return LEAST_PART_POINTS + np.diff(np.rint(spare * ends / ends[-1])).astype(int)


def _fit_all(
    targets: Sequence[Parts],
    poses: list[Pose],
    part_poses: list[list[Pose | None]],
    surfaces: list[Surface],
    settings: CorrespondenceSettings,
    progress: Progress,
    mapper: Mapper,
) -> tuple[np.ndarray, Mended]:
    """Every case's points as found and as mended, in the template's frame."""
    triangles = joined(surfaces).triangles
    counts = [len(surface.points) for surface in surfaces]
    ends = np.cumsum(counts)[:-1]
    missing = np.repeat([[part is None for part in case] for case in targets], counts, axis=1)
    starts: list = [[None] * len(surfaces)] * len(targets)
    flagged = missing
    for turn in range(ROUNDS):
        templates = run_all(Template.of, surfaces)
        items = zip(targets, part_poses, starts, (np.split(own, ends) for own in flagged), strict=True)
        step = portion(progress, turn / ROUNDS, (turn + 0.8) / ROUNDS)
        fitted = run_all(partial(_fit_case, templates=templates), items, "Matching points", step, mapper)
        points = np.array([pose(own) for pose, (own, _) in zip(poses, fitted, strict=True)])
        mended = mend(points, triangles, missing, np.array([own for _, own in fitted]), settings.sensitivity)
        flagged = mended.flagged
        parts = np.split(mended.points, ends, axis=1)
        placed = [fit_pose(own, surface.points, scale=True) for own, surface in zip(parts, surfaces, strict=True)]
        surfaces = [
            Surface(p(own).mean(axis=0), s.triangles) for p, own, s in zip(placed, parts, surfaces, strict=True)
        ]
        part_poses = [[pose.then(own[case]) for own in placed] for case, pose in enumerate(poses)]
        if turn >= ANCHORED - 1:
            starts = [[pose.inverse()(own[case]) for own in parts] for case, pose in enumerate(poses)]
    return np.where(missing[..., None], mended.points, points), mended


def _fit_case(item: tuple, templates: list[Template]) -> tuple[np.ndarray, np.ndarray]:
    points, doubted = [], []
    for template, target, pose, start, doubt in zip(templates, *item, strict=True):
        own = template.surface.points
        if target:
            if start is None:
                start, doubt = anchor(template, target, pose)
            own = cast(Surface(fit(template, target, pose, start, ~doubt), template.surface.triangles), target)
        points.append(own)
        doubted.append(doubt)
    return np.concatenate(points), np.concatenate(doubted)
