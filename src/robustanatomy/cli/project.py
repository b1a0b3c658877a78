"""project: each shape's back-projection onto a model, and how far it lies from it."""

from argparse import ArgumentParser, Namespace

import numpy as np

from .. import io, shape
from ..io.outputs import OutputFolder
from ..io.shape_tables import label_data
from ..io.writing import write_table
from ..report.html import count
from ..shape.correspondence import match_to
from ..shape.procrustes import fit_pose
from .cohort import cohort_job, given_paths, read_all
from .console import DONE, progress_bar, say
from .options import add_cohort, add_model, add_output

EXAMPLE = "kidney.npz new_labels/ -o projected"
TABLE = "distances.csv"


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    add_cohort(parser)
    add_output(parser)


def run(arguments: Namespace) -> int:
    model, found = io.load_model(arguments.model), io.find_cases(arguments.inputs)
    inputs = given_paths([arguments.model, *arguments.inputs], found)
    folder = OutputFolder.at(arguments.output, inputs, arguments.overwrite)
    job = cohort_job("project", folder, found)
    job.check([TABLE, *(f"{files.name}.vtp" for files in found)])
    with progress_bar() as progress:
        cases = read_all(found, progress)
        surfaces = [model.surface(part) for part in range(len(model.parts))]
        shapes = match_to(cases, model.parts, surfaces, bool(model.mirrored.any()))
    rows, means = [], []
    with job.writing() as draft:
        for case, points in zip(cases, shapes, strict=True):
            pose = fit_pose(points, model.mean, mirrored=None)
            projected = pose.inverse()(model.back_project(pose(points)))
            distance = np.linalg.norm(projected - points, axis=1)
            triangles = model.triangles[:, ::-1] if np.linalg.det(pose.matrix) < 0 else model.triangles
            data = label_data(model.parts, model.part_of_point) | {"FromInput": distance}
            io.write_mesh(draft / f"{case.name}.vtp", shape.Surface(projected, triangles), data)
            means.append(distance.mean())
            rows.append({"case": case.name, "mean_mm": means[-1], "largest_mm": distance.max()})
        write_table(draft / TABLE, rows)
    say(f"Projected {count(len(cases), 'shape')}, by {np.mean(means):.2f} mm on average. Wrote them to {folder.root}.")
    return DONE
