"""Ranking cases by how suspect they are, and correcting their label maps."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...geometry.mesh import dot, lengths, normals
from ...parallel import Mapper, run_all, thread_map
from ...progress import Progress, portion, silent
from ..cases import Case
from ..correspondence.rounds import correspond, require_cases
from ..recovery.inpainting import LEAST_CASES
from ..results import Cohort, Repair, RepairedCase
from ..settings import RepairSettings
from .label_edits import Correction, Edit, apply_edits, plan_edits

HOLLOW_SHARE = 0.25  # where more cases than this have holes in a part, they are anatomy, like the renal sinus


def repair(
    cases: Sequence[Case],
    settings: RepairSettings = RepairSettings(),  # noqa: B008 - frozen
    *,
    keep: Collection[str] = (),
    progress: Progress = silent,
    mapper: Mapper = thread_map,
) -> Repair:
    """Find and correct the damage in each case. Those named in keep are ranked, but stay as they are."""
    require_cases(len(cases), LEAST_CASES, "repair")
    check_kept(cases, keep)
    cohort = correspond(cases, settings, progress=portion(progress, 0, 0.8), mapper=mapper)
    all_edits = _edits(cases, cohort, portion(progress, 0.8, 1), mapper)
    cohort, repaired = keeping(cohort, keep), []
    for index, (case, edits) in enumerate(zip(cases, all_edits, strict=True)):
        before, after = cohort.surface(index), cohort.surface(index, repaired=True)
        way = before.points - after.points
        repaired.append(
            RepairedCase(
                name=case.name,
                index=index,
                suspicion=float(cohort.suspicion[index]),
                changes=tuple(sorted((edit.change for edit in edits), key=lambda change: -change.volume_mm3)),
                kept=case.name in keep,
                labels=case.labels if case.name in keep else apply_edits(case.labels, edits),
                before=before,
                after=after,
                distance_mm=np.copysign(lengths(way), dot(way, normals(after.points, after.triangles))),
            )
        )
    return Repair(tuple(sorted(repaired, key=lambda case: (-case.suspicion, case.name))), cohort, settings)


def check_kept(cases: Sequence[Case], keep: Collection[str]) -> None:
    for name in sorted(set(keep) - {case.name for case in cases}):
        raise InputError(f"there is no case {name!r} to keep", f"Give a case's name, such as {cases[0].name!r}")


def keeping(cohort: Cohort, keep: Collection[str]) -> Cohort:
    """The cohort with these cases' repairs undone."""
    kept = np.array([name in keep for name in cohort.names])
    missing = np.array([[part is None for part in own] for own in cohort.own_parts])[:, cohort.part_of_point]
    repaired = np.where(kept[:, None, None], cohort.points, cohort.repaired)
    return replace(cohort, repaired=repaired, flagged=np.where(kept[:, None], missing, cohort.flagged))


def corrected_cases(cases: Sequence[Case], cohort: Cohort, keep: Collection[str], mapper: Mapper) -> list[Case]:
    return [
        case if case.name in keep else replace(case, labels=apply_edits(case.labels, edits))
        for case, edits in zip(cases, _edits(cases, cohort, silent, mapper), strict=True)
    ]


def _edits(cases: Sequence[Case], cohort: Cohort, progress: Progress, mapper: Mapper) -> list[list[Edit]]:
    items = [(case.labels, list(_corrections(cohort, index))) for index, case in enumerate(cases)]
    edits = run_all(plan_edits, items, "Correcting labels", progress, mapper)
    for number in range(len(cohort.parts)):
        holes = [
            {edit for edit in own if edit.change.kind == "hole" and edit.change.part == parts[number]}
            for own, parts in zip(edits, cohort.own_parts, strict=True)
        ]
        if sum(map(bool, holes)) > max(1, HOLLOW_SHARE * len(cases)):
            edits = [[edit for edit in own if edit not in usual] for own, usual in zip(edits, holes, strict=True)]
    return edits


def _corrections(cohort: Cohort, case: int) -> Iterator[Correction]:
    for number, part in enumerate(cohort.own_parts[case]):
        if part:
            own = cohort.part_of_point == number
            mended = cohort.surface(case, repaired=True).subset(own)
            yield Correction(part, mended, cohort.points[case, own], cohort.flagged[case, own])
