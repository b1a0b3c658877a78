"""repair: corrected copies of a cohort's segmentations, and what was changed."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import io, report, shape
from ..io import shape_tables
from ..io.outputs import OutputFolder
from ..io.paths import output_name
from ..io.volumes import read_label_header, write_labels
from ..io.writing import write_table, write_text
from ..parallel import run_all
from ..progress import portion
from ..shape.mesh import joined
from .cluster import mapper_for
from .cohort import READING, cohort_job, given_paths, kept_names, read_all
from .console import DONE, progress_bar, say
from .options import add_cohort, add_keep, add_output, add_scheduler, add_settings, settings_from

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
    names = [output_name(files.name, files.path) for files in found]
    job.check([*names, PAGE, RANKING, CHANGES])
    with progress_bar() as progress, mapper_for(arguments.scheduler, progress) as mapper:
        cases = read_all(found, progress)
        repair = shape.repair(cases, settings, keep=keep, progress=portion(progress, READING, 0.9), mapper=mapper)
        with job.writing() as draft:

            def write(case: shape.RepairedCase) -> None:
                _write_case(draft / names[case.index], found[case.index].path, cases[case.index], case, repair.cohort)

            run_all(write, repair.cases, "Writing", portion(progress, 0.9, 1))
            write_table(draft / RANKING, shape_tables.ranking(repair))
            write_table(draft / CHANGES, shape_tables.changes(repair), shape_tables.CHANGE_COLUMNS)
            write_text(draft / PAGE, report.repair_page(repair, cases))
    say(" ".join([repair.finding, *repair.cohort.notes, f"Wrote {folder.root / PAGE} and the corrected copies."]))
    return DONE


def _write_case(path: Path, source: Path, given: shape.Case, case: shape.RepairedCase, cohort: shape.Cohort) -> None:
    if given.labels:
        write_labels(path, read_label_header(source), case.labels)
    elif case.changes and not case.kept:
        io.write_mesh(path, case.after, shape_tables.label_data(cohort.parts, cohort.part_of_point))
    else:  # it keeps its own points
        parts = [number for number, surface in enumerate(given.surfaces) for _ in surface.points]
        io.write_mesh(path, joined(list(given.surfaces)), shape_tables.label_data(given.parts, parts))
