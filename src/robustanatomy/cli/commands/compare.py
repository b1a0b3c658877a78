"""compare: Dice, Hausdorff distance and volumetric similarity against reference labels."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from ... import io, shape
from ...errors import InputError, concerning
from ...io.cases.cohorts import partners
from ...io.outputs.folder import OutputFolder
from ...io.paths import MESH_SUFFIXES, VOLUME_SUFFIXES, suffix
from ...io.raster.headers import check_same_space
from ...io.writing import write_table
from ...parallel import run_all
from ...report.html import count
from ..cohort import cohort_job, given_paths
from ..console import DONE, progress_bar, say
from ..options import add_output

EXAMPLE = "repaired/ --references clean_labels/ -o scores"
TABLE = "overlap.csv"


def configure(parser: ArgumentParser) -> None:
    text = "Label maps, folders of them, or a CSV list with a reference column."
    parser.add_argument("inputs", nargs="+", type=Path, metavar="LABELS", help=text)
    parser.add_argument("--references", type=Path, metavar="DIR", help="Label maps that are named like the inputs.")
    add_output(parser)


def run(arguments: Namespace) -> int:
    found = [files for files in io.find_cases(arguments.inputs) if suffix(files.sources[0]) not in MESH_SUFFIXES]
    if not found:
        raise InputError("only label maps can be compared", "Give label maps, not meshes", arguments.inputs[0])
    named = partners(found, arguments.references, VOLUME_SUFFIXES) if arguments.references else [None] * len(found)
    pairs = []
    for files, partner in zip(found, named, strict=True):
        if not (reference := files.reference or partner):
            raise InputError("it has no reference", "Give --references a folder with a file of its name", files.path)
        pairs.append((files, reference))
    folder = OutputFolder.at(arguments.output, [*given_paths(arguments.inputs, found), *named], arguments.overwrite)
    job = cohort_job("compare", folder, found)
    job.check([TABLE])
    with progress_bar() as progress:
        rows = [row for own in run_all(_rows, pairs, "Comparing", progress) for row in own]
    with job.writing() as draft:
        write_table(draft / TABLE, rows)
    dice = np.mean([row["dice"] for row in rows])
    say(f"Mean Dice {dice:.3f} over {count(len(rows), 'label')}. Wrote {folder.root / TABLE}.")
    return DONE


def _rows(pair: tuple[io.CaseFiles, Path]) -> list[dict]:
    files, reference = pair
    check_same_space(files.path, reference)
    with concerning(files.path):
        overlaps = shape.compare(replace(files, image=None).read(allow_empty=True), io.read_case(reference))
    return [{"case": files.name, **vars(overlap)} for overlap in overlaps]
