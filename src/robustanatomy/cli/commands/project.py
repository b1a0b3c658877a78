"""project: each shape's back-projection onto a model, and how far it lies from it."""

from argparse import ArgumentParser, Namespace

import numpy as np

from ... import io, shape
from ...io.outputs.folder import OutputFolder
from ...io.outputs.shape_tables import label_data
from ...io.writing import write_table
from ...progress import portion
from ...report.html import count
from ..cohort import READING, cohort_job, given_paths, read_all
from ..console import DONE, progress_bar, say
from ..options import add_cohort, add_model, add_output

EXAMPLE = "kidney.npz new_labels/ -o projected"
TABLE = "distances.csv"


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    add_cohort(parser)
    add_output(parser)


def run(arguments: Namespace) -> int:
    model = io.load_model(arguments.model)
    found = io.find_cases(arguments.inputs, known_parts=[part.name for part in model.parts])
    inputs = given_paths([arguments.model, *arguments.inputs], found)
    folder = OutputFolder.at(arguments.output, inputs, arguments.overwrite)
    job = cohort_job("project", folder, found)
    meshes = [f"{files.name}.vtp" for files in found]
    job.check([TABLE, *meshes])
    with progress_bar() as progress:
        cases = read_all(found, progress)
        projections = shape.project(model, cases, progress=portion(progress, READING, 1))
    rows, means = [], []
    with job.writing(cases=meshes) as draft:
        for case, (surface, distance) in zip(cases, projections, strict=True):
            data = label_data(model.parts, model.part_of_point) | {"FromInput": distance}
            io.write_mesh(draft / f"{case.name}.vtp", surface, data)
            means.append(distance.mean())
            rows.append({"case": case.name, "mean_mm": means[-1], "largest_mm": distance.max()})
        write_table(draft / TABLE, rows)
    finding = f"Projected {count(len(cases), 'shape')}, by {np.mean(means):.2f} mm on average."
    say(f"{finding} Wrote {folder.root / TABLE} and the meshes beside it.")
    return DONE
