"""evaluate: a model's curves and scores, its mean and mode shapes, and a report."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from ... import io, report, shape
from ...geometry.mesh import dot
from ...io.outputs import shape_tables
from ...io.outputs.folder import OutputFolder
from ...io.writing import write_table, write_text
from ...shape.statistics.superimposition import outward_normals
from ..cohort import given_paths, read_all
from ..console import DONE, progress_bar, say
from ..options import add_model, add_output, add_settings, settings_from

EXAMPLE = "kidney.npz --methods pca,kpca -o evaluation"
PAGE, CURVES, SCORES = "report.html", "curves.csv", "scores.csv"


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    add_output(parser)
    text = "Clean shapes, named like the training cases, to measure against: files, folders or a CSV list."
    parser.add_argument("--references", nargs="+", type=Path, default=[], metavar="INPUT", help=text)
    text = "Write the shapes along this many modes. Default: 3."
    parser.add_argument("--export-modes", type=int, default=3, metavar="N", help=text)
    add_settings(parser, shape.EvaluationSettings)


def run(arguments: Namespace) -> int:
    settings, model = settings_from(arguments, shape.EvaluationSettings), io.load_model(arguments.model)
    listed = io.find_cases(arguments.references, known_parts=[part.name for part in model.parts])
    found = [
        io.CaseFiles(files.name, files.reference) if files.reference else replace(files, image=None) for files in listed
    ]
    inputs = given_paths([arguments.model, *arguments.references], listed)
    folder = OutputFolder.at(arguments.output, inputs, arguments.overwrite)
    job = folder.job("evaluate", str(arguments.model.resolve()))
    job.check([PAGE, CURVES, SCORES])
    with progress_bar() as progress:
        evaluation = shape.evaluate(model, settings, references=read_all(found, progress) or None, progress=progress)
    with job.writing(folder.fingerprint(inputs, settings)) as draft:
        write_table(draft / CURVES, shape_tables.curves(evaluation))
        write_table(draft / SCORES, shape_tables.scores(evaluation))
        _write_modes(draft / "shapes", model, min(arguments.export_modes, model.mode_count))
        write_text(draft / PAGE, report.evaluation_page(evaluation, model))
    say(f"{evaluation.finding} Wrote {folder.root / PAGE} and the files beside it.")
    return DONE


def _write_modes(folder: Path, model: shape.ShapeModel, count: int) -> None:
    folder.mkdir()
    shapes, normals = {"mean": model.mean}, outward_normals(model.mean, model.triangles)
    for mode in range(count):
        for deviations in model.mode_limit * np.array([-1, -0.5, 0.5, 1]):
            shapes[f"mode_{mode + 1}_{deviations:+.2g}sd"] = model.shape_at(deviations * np.eye(count)[mode])
    for name, points in shapes.items():
        data = shape_tables.label_data(model.parts, model.part_of_point)
        data["FromMean"] = np.linalg.norm(points - model.mean, axis=1)
        data["Outward"] = dot(points - model.mean, normals)
        io.write_mesh(folder / f"{name}.vtp", shape.Surface(points, model.triangles), data)
