"""The same anatomy at the same point in every case, found so that damage stays visible."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ... import limits
from ...errors import InputError
from ...geometry.mesh import Surface, joined
from ...geometry.parts import Part
from ...geometry.procrustes import Pose, fit_pose
from ...parallel import Mapper, run_all, thread_map
from ...progress import Progress, portion, silent
from ..cases import Case
from ..recovery.inpainting import Mended, mend
from ..results import Cohort
from ..settings import CorrespondenceSettings
from .damage_review import review
from .first_alignment import PartPoses, first_template, place_parts
from .holes import over_holes
from .part_matching import match_parts
from .pose import Parts, find_poses
from .smooth_fit import Template, cast, fit
from .stiff_fit import anchor
from .targets import Target, case_targets, main_pieces, tidied
from .wrong_organ import strangeness

# Of fitting and mending, each with the mean of the round before as its template. The last starts from the mended
# shapes, and trusts all that was not flagged.
ROUNDS = 3
WIDESPREAD = 0.05  # with over this share of all points flagged, damage blurs the first templates: one round more

Earlier = list[tuple[np.ndarray, np.ndarray]]  # a case's mended points and flags, for each part


def correspond(
    cases: Sequence[Case],
    settings: CorrespondenceSettings = CorrespondenceSettings(),  # noqa: B008 - frozen
    *,
    progress: Progress = silent,
    mapper: Mapper = thread_map,
) -> Cohort:
    """Put the cases' points in correspondence, and find the damaged ones."""
    require_cases(len(cases), 2, "correspondence")
    measured, split = measure(cases, settings.points, portion(progress, 0, 0.15), mapper)
    # All work is done from the middle size outwards, so the order given cannot matter.
    order = sorted(range(len(cases)), key=lambda i: (sum(t.area for t in measured[i].values()), cases[i].name))
    order = [order[rank] for rank in np.argsort(np.abs(np.arange(len(cases)) - len(cases) / 2), kind="stable")]
    matching = match_parts([measured[i] for i in order], by_shape=split)
    for i, row in zip(order, matching.own_parts, strict=True):
        if not any(row):
            wanted = ", ".join(part.title for part in matching.parts) or "none"
            cause = f"it has nothing like the parts that most cases have ({wanted})"
            raise InputError(cause, "Leave it out, or name its parts as in the others", cases[i].name)
    targets = [
        [measured[i][part] if part else None for part in row] for i, row in zip(order, matching.own_parts, strict=True)
    ]

    poses, part_poses, surfaces = first_template(targets, settings, portion(progress, 0.15, 0.35), mapper)
    fitting = portion(progress, 0.35, 1)
    points, mended, strange = _fit_all(targets, poses, part_poses, surfaces, settings, fitting, mapper)

    mirrored = np.array([np.linalg.det(pose.matrix) < 0 for pose in poses])
    triangles = joined(surfaces).triangles
    if 2 * mirrored.sum() > len(cases):
        mirrored, triangles = ~mirrored, triangles[:, ::-1]
    back = np.argsort(order)
    notes = [f"{case.name}: {note}" for case, i in zip(cases, back, strict=True) for note in matching.notes[i]]
    notes += [
        f"{cases[case].name}: {matching.parts[part].title} is so unlike the others in shape or size that it may be "
        "another organ. Its shape is left as it is; check it, or leave the case out."
        for case, part in np.argwhere(strange[back])
    ]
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


def match_to(
    cases: Sequence[Case],
    parts: Sequence[Part],
    surfaces: Sequence[Surface],
    progress: Progress = silent,
    mapper: Mapper = thread_map,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each case's points that correspond to those of a given surface for each part, and which may be damaged."""
    reference = [Target.of(surface) for surface in surfaces]
    count = sum(len(surface.points) for surface in surfaces)
    measured, split = measure(cases, count, portion(progress, 0, 0.3), mapper, split=len(parts) > 1)
    # As the majority, the given parts set the names and the values.
    matching = match_parts([dict(zip(parts, reference, strict=True))] * (len(cases) + 1) + measured, by_shape=split)
    places = [matching.own_parts[0].index(part) for part in parts]
    targets = []
    for case, found, row in zip(cases, measured, matching.own_parts[len(cases) + 1 :], strict=True):
        targets.append([found[part] for place in places if (part := row[place])])
        if missing := [part.title for part, place in zip(parts, places, strict=True) if not row[place]]:
            raise InputError(f"it lacks {', '.join(missing)}", "Give cases with all of the model's parts", case.name)
    part_poses = place_parts(targets, find_poses(targets, reference, True, mapper), reference, mapper)
    items = [(case, poses, None) for case, poses in zip(targets, part_poses, strict=True)]
    match = partial(_fit_case, templates=run_all(Template.of, surfaces))
    return run_all(match, items, "Matching points", portion(progress, 0.3, 1), mapper)


def require_cases(count: int, least: int, job: str) -> None:
    limits.CASES.check(count)
    if count < least:
        raise InputError(f"{job} needs at least {least} cases, and has {count}", "Add more cases of the same anatomy")


def measure(
    cases: Sequence[Case], points: int, progress: Progress, mapper: Mapper, split: bool = True
) -> tuple[list[dict[Part, Target]], bool]:
    """Each case's targets, and whether they are the nameless pieces of one mesh for each case."""
    cases = [replace(case, image=None) for case in cases]
    pieces = []
    if split and all(len(case.surfaces) == 1 for case in cases):
        meshes = run_all(lambda case: tidied(case.surfaces[0], case.name), cases)
        pieces = [tuple(main_pieces(mesh)) if mesh else () for mesh in meshes]
    if split := 2 * sum(len(own) > 1 for own in pieces) > len(cases):
        parts = [Part(value=number + 1) for number in range(max(map(len, pieces)))]
        cases = [
            Case(case.name, tuple(parts[: len(own)]), surfaces=own) for case, own in zip(cases, pieces, strict=True)
        ]
    measured = run_all(partial(case_targets, points=points), cases, "Making surfaces", progress, mapper)
    for case, found in zip(cases, measured, strict=True):
        if not found:
            raise InputError("the segmentation is empty", "Leave this case out", case.name)
    return measured, split


def _fit_all(
    targets: Sequence[Parts],
    poses: list[Pose],
    part_poses: list[PartPoses],
    surfaces: list[Surface],
    settings: CorrespondenceSettings,
    progress: Progress,
    mapper: Mapper,
) -> tuple[np.ndarray, Mended, np.ndarray]:
    """Every case's points as found and as mended, in the template's frame, and its parts that are like no others."""
    triangles = joined(surfaces).triangles
    counts = [len(surface.points) for surface in surfaces]
    ends = np.cumsum(counts)[:-1]
    missing = np.repeat([[part is None for part in case] for case in targets], counts, axis=1)
    earlier: Sequence[Earlier | None] = [None] * len(targets)
    left, done = ROUNDS, 0.0
    for turn in range(ROUNDS + 1):
        share = (1 - done) / left
        match = partial(_fit_case, templates=run_all(Template.of, surfaces))
        step = portion(progress, done, done + 0.8 * share)
        fitted = run_all(match, zip(targets, part_poses, earlier, strict=True), "Matching points", step, mapper)
        points = np.array([pose(own) for pose, (own, _) in zip(poses, fitted, strict=True)])
        holes = _holes(np.array([own for own, _ in fitted]), targets, ends)
        doubts = np.array([doubted for _, doubted in fitted])
        mended = mend(points, triangles, missing | holes, doubts, settings.sensitivity)
        parts = np.split(mended.points, ends, axis=1)
        placed = [fit_pose(own, surface.points, scale=True) for own, surface in zip(parts, surfaces, strict=True)]
        surfaces = [
            Surface(p(own).mean(axis=0), s.triangles) for p, own, s in zip(placed, parts, surfaces, strict=True)
        ]
        part_poses = [[pose.then(own[case]) for own in placed] for case, pose in enumerate(poses)]
        if turn == 0 and (mended.flagged & ~missing).mean() > WIDESPREAD:
            left += 1
        left, done = left - 1, done + share
        if not left:
            break
        if left == 1:
            earlier = [
                list(zip(np.split(pose.inverse()(own), ends), np.split(flags, ends), strict=True))
                for pose, own, flags in zip(poses, mended.points, mended.flagged, strict=True)
            ]
    points = np.where(missing[..., None], mended.points, points)
    columns = zip(zip(*targets, strict=True), zip(*part_poses, strict=True), surfaces, strict=True)
    strange = np.column_stack([strangeness(*column, mapper) for column in columns])
    points, mended = review(points, mended, holes, surfaces, targets, poses, strange, settings.sensitivity, mapper)
    return points, mended, strange > 1


def _holes(points: np.ndarray, targets: Sequence[Parts], ends: np.ndarray) -> np.ndarray:
    """(n, p): the points, given in their cases' own coordinates, that lie over a hole in a mesh."""
    found = []
    for own, column in zip(np.split(points, ends, axis=1), zip(*targets, strict=True), strict=True):
        rims = [target.rim if target else np.empty((0, 3)) for target in column]
        found.append(over_holes(own, rims, [target.radius if target else 0 for target in column]))
    return np.hstack(found)


def _fit_case(
    item: tuple[Parts, PartPoses, Earlier | None], templates: list[Template]
) -> tuple[np.ndarray, np.ndarray]:
    """A case's points, and the mask of those that may be damaged."""
    targets, poses, earlier = item
    points, doubts = [], []
    for index, (template, target, pose) in enumerate(zip(templates, targets, poses, strict=True)):
        own, doubted = template.surface.points, np.zeros(len(template.basis), bool)
        if target and pose:
            start, doubted = earlier[index] if earlier else anchor(template, target, pose)
            own = cast(Surface(fit(template, target, pose, start, ~doubted), template.surface.triangles), target)
        points.append(own)
        doubts.append(doubted)
    return np.concatenate(points), np.concatenate(doubts)
