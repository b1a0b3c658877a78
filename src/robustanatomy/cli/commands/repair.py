"""repair: corrected copies of a cohort's segmentations, and what was changed."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from ... import io, report, shape
from ...geometry.mesh import joined
from ...io.outputs import shape_tables
from ...io.outputs.folder import OutputFolder
from ...io.paths import VOLUME_SUFFIXES, output_name, suffix
from ...io.raster.volumes import LabelHeader, read_label_header, write_labels
from ...io.writing import write_table, write_text
from ...parallel import run_all
from ...progress import portion
from ...shape.repairing.mesh_edits import mended_meshes
from ..cluster import mapper_for
from ..cohort import READING, cohort_job, given_paths, kept_names, read_all
from ..console import DONE, progress_bar, say
from ..options import add_cohort, add_keep, add_output, add_scheduler, add_settings, settings_from

EXAMPLE = "labels/ --keep case_07 -o repaired"
PAGE, RANKING, CHANGES = "report.html", "ranking.csv", "changes.csv"


def configure(parser: ArgumentParser) -> None:
    add_cohort(parser, images="to show behind the changes in the report")
    add_output(parser)
    add_keep(parser)
    add_scheduler(parser)
    add_settings(parser, shape.RepairSettings)


def run(arguments: Namespace) -> int:
    settings, found = settings_from(arguments, shape.RepairSettings), io.find_cases(arguments.inputs, arguments.images)
    keep = kept_names(arguments.keep, found)
    folder = OutputFolder.at(arguments.output, given_paths(arguments.inputs, found), arguments.overwrite)
    job = cohort_job("repair", folder, found)
    names = [_output_names(files) for files in found]
    copies = [name for own in names for name in own]
    job.check([*copies, PAGE, RANKING, CHANGES])
    with progress_bar() as progress, mapper_for(arguments.scheduler, progress) as mapper:
        cases = read_all(found, progress)
        repair = shape.repair(cases, settings, keep=keep, progress=portion(progress, READING, 0.9), mapper=mapper)
        with job.writing(cases=copies) as draft:

            def write(case: shape.RepairedCase) -> None:
                paths = [draft / name for name in names[case.index]]
                if case.labels:
                    _write_labels(paths, found[case.index], cases[case.index], case)
                else:
                    _write_meshes(paths, cases[case.index], case, repair.cohort)

            run_all(write, repair.cases, "Writing", portion(progress, 0.9, 1))
            write_table(draft / RANKING, shape_tables.ranking(repair))
            write_table(draft / CHANGES, shape_tables.changes(repair), shape_tables.CHANGE_COLUMNS)
            write_text(draft / PAGE, report.repair_page(repair, cases))
    say(" ".join([repair.finding, *repair.cohort.notes, f"Wrote {folder.root / PAGE} and the corrected copies."]))
    return DONE


def _output_names(files: io.CaseFiles) -> list[str]:
    """A case of several files gets a folder. Files of one name, from a folder for each bone, take their part's."""
    if not files.members:
        return [output_name(files.name, files.path)]
    names = [file.name for file in files.members]
    if len({name.casefold() for name in names}) < len(names):
        names = [output_name(part.name, file) for part, file in zip(files.parts, files.members, strict=True)]
    return [f"{files.name}/{name}" for name in names]


def _write_labels(paths: list[Path], files: io.CaseFiles, given: shape.Case, case: shape.RepairedCase) -> None:
    if files.members:
        layers = {part.value: part.layer for part in given.parts}
        for path, part in zip(paths, files.parts, strict=True):
            layer = case.labels[layers.get(part.value, 0)]
            io.write_volume(path, replace(layer, voxels=(layer.voxels == part.value).view(np.uint8)))
    elif suffix(files.path) in VOLUME_SUFFIXES:
        write_labels(paths[0], read_label_header(files.path), case.labels)
    else:
        write_labels(paths[0], LabelHeader(given.parts, case.labels[0].voxels.dtype), case.labels)


def _write_meshes(paths: list[Path], given: shape.Case, case: shape.RepairedCase, cohort: shape.Cohort) -> None:
    changed = case.changes and not case.kept
    surfaces = mended_meshes(given.surfaces, cohort, case.index) if changed else list(given.surfaces)
    if len(paths) == len(surfaces):
        for path, surface, part in zip(paths, surfaces, given.parts, strict=True):
            io.write_mesh(path, surface, shape_tables.label_data([part], np.zeros(len(surface.points), int)))
    else:
        parts = np.repeat(range(len(surfaces)), [len(surface.points) for surface in surfaces])
        io.write_mesh(paths[0], joined(surfaces), shape_tables.label_data(given.parts, parts))
