"""The results of the shape jobs as rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...shape import Evaluation, Overlap, Part, Repair
from ...shape.segmentation import Segmentation
from ..mesh.reader_program import LABEL_ARRAY

CHANGE_COLUMNS = ("case", "part", "kind", "applied", "volume_mm3", "depth_mm", "l_mm", "p_mm", "s_mm")
Row = dict[str, Any]


def label_data(parts: Sequence[Part], part_of_point: Sequence[int] | np.ndarray) -> dict[str, np.ndarray]:
    """The point data by which a mesh keeps its parts."""
    return {LABEL_ARRAY: np.array([part.value for part in parts])[part_of_point]}


def ranking(repair: Repair) -> Iterator[Row]:
    for rank, case in enumerate(repair.cases, 1):
        changed = bool(case.changes) and not case.kept
        yield {
            "rank": rank,
            "case": case.name,
            "suspicion": case.suspicion,
            "outcome": "kept" if case.kept else "repaired" if changed else "unchanged",
            "changed_mm3": case.changed_mm3 * changed,
            "mirrored": repair.cohort.mirrored[case.index],
        }


def changes(repair: Repair) -> Iterator[Row]:
    for case in repair.cases:
        for one in case.changes:
            values = (case.name, one.part.title, one.kind, not case.kept, one.volume_mm3, one.depth_mm, *one.centre_lps)
            yield dict(zip(CHANGE_COLUMNS, values, strict=True))


def curves(evaluation: Evaluation) -> Iterator[Row]:
    for one in evaluation.methods:
        for index, modes in enumerate(one.modes):
            measures = ("generalisation_mm", "specificity_mm", "compactness")
            yield {"method": one.method, "modes": modes, **{name: getattr(one, name)[index] for name in measures}}


def scores(evaluation: Evaluation) -> Iterator[Row]:
    for one in evaluation.methods:
        for name, errors, own in zip(evaluation.names, one.case_errors_mm, one.scores, strict=True):
            along = {f"mode_{mode}_sd": score for mode, score in enumerate(own, 1)}
            yield {"method": one.method, "case": name, "generalisation_mm": errors[-1], **along}


def segmentation_columns(fit: Segmentation, parts: Sequence[Part], overlaps: Sequence[Overlap]) -> Row:
    row: Row = {"found": bool(fit.found), "quality": float(fit.quality), "mirrored": bool(fit.mirrored)}
    by_value = {overlap.value: overlap for overlap in overlaps}
    for part, volume_mm3 in zip(parts, fit.volumes_mm3, strict=True):
        row[f"volume_mm3 {part.title}"] = float(volume_mm3)
        for name in ("dice", "hausdorff_mm", "volumetric_similarity") if part.value in by_value else ():
            row[f"{name} {part.title}"] = float(getattr(by_value[part.value], name))
    return row
