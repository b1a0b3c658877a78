"""Ranking cases by how suspect they are, and correcting their label maps."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..parallel import Mapper, run_all, thread_map
from ..progress import Progress, portion, silent
from .cases import Case
from .correspondence import correspond, require_cases
from .editing import Correction, correct
from .mending import LEAST_CASES
from .mesh import dot, lengths, normals
from .results import Cohort, Repair, RepairedCase
from .settings import RepairSettings


def repair(
    cases: Sequence[Case],
    settings: RepairSettings = RepairSettings(),
    *,
    keep: Collection[str] = (),
    progress: Progress = silent,
    mapper: Mapper = thread_map,
) -> Repair:
    """Find and correct the damage in each case. Those named in keep are ranked, but stay as they are."""
    require_cases(len(cases), LEAST_CASES, "repair")
    check_kept(cases, keep)
    cohort = correspond(cases, settings, progress=portion(progress, 0, 0.8), mapper=mapper)
    corrections = run_all(correct, _corrections(cases, cohort), "Correcting labels", portion(progress, 0.8, 1), mapper)
    cohort, repaired = keeping(cohort, keep), []
    for index, (case, (labels, changes)) in enumerate(zip(cases, corrections, strict=True)):
        before, after = cohort.surface(index), cohort.surface(index, repaired=True)
        way = before.points - after.points
        repaired.append(
            RepairedCase(
                name=case.name,
                index=index,
                suspicion=float(cohort.suspicion[index]),
                changes=changes,
                kept=case.name in keep,
                labels=case.labels if case.name in keep else labels,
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
    corrections = run_all(correct, _corrections(cases, cohort), mapper=mapper)
    return [
        case if case.name in keep else replace(case, labels=labels)
        for case, (labels, _) in zip(cases, corrections, strict=True)
    ]


def _corrections(cases: Sequence[Case], cohort: Cohort) -> list[tuple]:
    return [
        (
            case.labels,
            [
                Correction(
                    part,
                    cohort.surface(index, repaired=True).subset(own),
                    cohort.points[index, own],
                    cohort.flagged[index, own],
                )
                for number, part in enumerate(cohort.own_parts[index])
                if part and (own := cohort.part_of_point == number).any()
            ],
        )
        for index, case in enumerate(cases)
    ]
