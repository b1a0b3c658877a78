"""What the child process does. Nothing here knows Slicer."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from robustanatomy import io, report, shape
from robustanatomy.errors import InputError
from robustanatomy.geometry import Grid, Volume
from robustanatomy.geometry.mesh import joined
from robustanatomy.parallel import run_all
from robustanatomy.progress import Progress, portion
from robustanatomy.shape import Case
from robustanatomy.shape.repairing.mesh_edits import mended_meshes

READING_SHARE = 0.1  # of a job's time


@dataclass(frozen=True)
class OnDisk:
    path: Path
    images: Path | None = None


Cases = list[Case] | OnDisk


@dataclass(frozen=True)
class Checked:
    name: str
    image: str  # its name; empty if the case has none
    problems: tuple[str, ...]


def checkCases(entries: list[tuple[str, str, Case | InputError]], progress: Progress) -> list[Checked]:
    """Each entry is a case's name, its image's name, and the case or why it could not be read."""
    found = iter(shape.problems([case for *_, case in entries if isinstance(case, Case)]))
    return [
        Checked(name, image, next(found) if isinstance(case, Case) else (str(InputError(case.cause, case.remedy)),))
        for name, image, case in entries
    ]


def checkFiles(cohort: OnDisk, progress: Progress) -> list[Checked]:
    def entry(files: io.CaseFiles) -> tuple[str, str, Case | InputError]:
        case: Case | InputError
        try:
            case = files.read()
            case = replace(case, image=case.image and withoutVoxels(case.image.grid))
        except InputError as error:
            case = error
        return files.name, files.image.name if files.image else "", case

    return checkCases(run_all(entry, io.find_cases(cohort.path, cohort.images), "Checking", progress), progress)


def withoutVoxels(grid: Grid) -> Volume:
    """All that the check needs of an image is where it lies."""
    return Volume(np.empty((0, 0, 0)), grid)


def correspond(cohort: Cases, settings: shape.CorrespondenceSettings, progress: Progress) -> shape.Cohort:
    return shape.correspond(_read(cohort, progress), settings, progress=portion(progress, READING_SHARE, 1))


def recover(points: np.ndarray, triangles: np.ndarray, method: str, progress: Progress) -> np.ndarray:
    return shape.recover(points, triangles, method)


@dataclass(frozen=True)
class Reviewed:
    finding: str
    cases: list[dict[str, Any]]  # the most suspect first
    archive: bytes  # an .npz; the names of a case's arrays start with its rank
    page: str


def review(cohort: Cases, settings: shape.RepairSettings, progress: Progress) -> Reviewed:
    cases = _read(cohort, progress)
    repair = shape.repair(cases, settings, progress=portion(progress, READING_SHARE, 0.9))
    progress("Drawing the result", 0.9)
    arrays: dict[str, Any] = {"triangles": repair.cohort.triangles}
    described = []
    for rank, case in enumerate(repair.cases):
        own = {"before": case.before.points, "after": case.after.points, "distance": case.distance_mm}
        arrays |= {f"{rank}/{name}": values.astype(np.float32) for name, values in own.items()}
        if case.changes and case.labels:
            arrays[f"{rank}/labels"] = np.stack([layer.voxels for layer in case.labels])
            arrays[f"{rank}/index_to_lps"] = case.labels[0].grid.index_to_lps
        elif case.changes:
            mesh = joined(mended_meshes(cases[case.index].surfaces, repair.cohort, case.index))
            arrays[f"{rank}/points"], arrays[f"{rank}/triangles"] = mesh.points, mesh.triangles
        described.append(
            {
                "name": case.name,
                "suspicion": case.suspicion,
                "mirrored": repair.cohort.mirrored[case.index],
                "parts": [asdict(part) for part in cases[case.index].parts],
                "changes": [asdict(change) | {"part": change.part.title} for change in case.changes],
            }
        )
    np.savez_compressed(archive := BytesIO(), **arrays)
    finding = " ".join([repair.finding, *repair.cohort.notes])
    return Reviewed(finding, described, archive.getvalue(), report.repair_page(repair, cases))


def buildModel(cohort: Cases, settings: shape.ModelSettings, keep: Collection[str], progress: Progress) -> bytes:
    cases = _read(cohort, progress)
    kept = [case.name for case in cases if case.name in keep]
    covariates, building = {}, portion(progress, READING_SHARE, 1)
    if isinstance(cohort, OnDisk):
        with suppress(InputError):  # a model does not need them
            covariates = io.listed_covariates(cohort.path, io.find_cases(cohort.path)).columns
    return io.model_bytes(shape.build_model(cases, settings, keep=kept, covariates=covariates, progress=building))


def project(modelFile: bytes, cohort: Cases, progress: Progress) -> dict[str, shape.Surface]:
    cases = _read(cohort, progress)
    projections = shape.project(io.model_from_bytes(modelFile), cases, progress=portion(progress, READING_SHARE, 1))
    return {case.name: surface for case, (surface, _distance) in zip(cases, projections, strict=True)}


def evaluate(
    modelFile: bytes, settings: shape.EvaluationSettings, references: Cases | None, progress: Progress
) -> tuple[shape.Evaluation, str]:
    model, clean = io.model_from_bytes(modelFile), _read(references, progress) if references else None
    evaluation = shape.evaluate(model, settings, references=clean, progress=portion(progress, READING_SHARE, 1))
    return evaluation, report.evaluation_page(evaluation, model)


def segment(
    modelFile: bytes,
    scan: Volume,
    settings: shape.SegmentationSettings,
    start: dict[str, Any],
    progress: Progress,
) -> tuple[shape.Segmentation, str]:
    model = io.model_from_bytes(modelFile)
    fit = shape.segment(model, scan, settings, **start, progress=progress)
    return fit, report.segmentation_page(fit, scan, model, settings)


def compare(result: Case, reference: Case, progress: Progress) -> tuple[shape.Overlap, ...]:
    return shape.compare(result, reference)


def _read(cohort: Cases, progress: Progress) -> list[Case]:
    if isinstance(cohort, OnDisk):
        return io.read_cohort(cohort.path, cohort.images, portion(progress, 0, READING_SHARE))
    return cohort
