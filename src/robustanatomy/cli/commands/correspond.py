"""correspond: one mesh for each case, all with the same points in the same order."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

import numpy as np

from ... import io, shape
from ...geometry.procrustes import align
from ...io.outputs.folder import OutputFolder
from ...io.outputs.shape_tables import label_data
from ...io.writing import write_table
from ...progress import portion
from ..cluster import mapper_for
from ..cohort import READING, cohort_job, given_paths, read_all
from ..console import DONE, progress_bar, say
from ..options import add_cohort, add_output, add_scheduler, add_settings, settings_from

EXAMPLE = "femurs/*.stl --points 10000 -o corresponded"
TABLE = "cases.csv"


def configure(parser: ArgumentParser) -> None:
    add_cohort(parser)
    add_output(parser)
    text = "Write the shapes as this method recovers them from damage. By default, points lie on the given surfaces."
    parser.add_argument("--recover", choices=shape.METHODS, help=text)
    add_scheduler(parser)
    add_settings(parser, shape.CorrespondenceSettings)


def run(arguments: Namespace) -> int:
    settings, found = settings_from(arguments, shape.CorrespondenceSettings), io.find_cases(arguments.inputs)
    folder = OutputFolder.at(arguments.output, given_paths(arguments.inputs, found), arguments.overwrite)
    job = cohort_job("correspond", folder, found)
    meshes = [f"{files.name}.vtp" for files in found]
    job.check([TABLE, *meshes])
    with progress_bar() as progress, mapper_for(arguments.scheduler, progress) as mapper:
        cases = read_all(found, progress)
        cohort = shape.correspond(cases, settings, progress=portion(progress, READING, 1), mapper=mapper)
        if arguments.recover:
            cohort = replace(cohort, points=_recovered(cohort, arguments.recover))
    with job.writing(cases=meshes) as draft:
        for index, name in enumerate(cohort.names):
            data = label_data(cohort.parts, cohort.part_of_point) | {"Flagged": cohort.flagged[index]}
            io.write_mesh(draft / f"{name}.vtp", cohort.surface(index), data)
        rows = zip(cohort.names, cohort.mirrored, cohort.suspicion, cohort.flagged.mean(axis=1), strict=True)
        columns = ("case", "mirrored", "suspicion", "flagged_share")
        write_table(draft / TABLE, [dict(zip(columns, row, strict=True)) for row in rows])
    matched = f"Matched {cohort.points.shape[1]:,} points on {len(cases)} cases."
    say(" ".join([matched, *cohort.notes, f"Wrote the meshes to {folder.root}."]))
    return DONE


def _recovered(cohort: shape.Cohort, method: str) -> np.ndarray:
    if method == "robust":
        return cohort.repaired  # matching has run it already
    poses = align(cohort.repaired, cohort.mirrored)
    return poses.inverse()(shape.recover(poses(cohort.points), cohort.triangles, method=method))
