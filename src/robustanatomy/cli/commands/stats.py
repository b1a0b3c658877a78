"""stats: whether, where and with what a cohort's shapes differ."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields, replace
from pathlib import Path

from ... import io, shape
from ...errors import InputError, concerning
from ...io.cases.covariates import scans_apart
from ...io.outputs.folder import OutputFolder
from ...io.outputs.landmarks import FORMATS, write_points
from ...io.outputs.statistics import SCORES, TESTS, write_statistics
from ...io.paths import LIST_SUFFIXES
from ...io.writing import write_text
from ...progress import portion
from ...report.shape.statistics import statistics_figures, statistics_page
from ..cluster import mapper_for
from ..cohort import READING, cohort_job, given_paths, read_all
from ..console import DONE, progress_bar, say
from ..options import add_output, add_scheduler, add_settings, settings_from

EXAMPLE = "subjects.csv --test diagnosis --adjust age sex -o statistics"
PAGE = "report.html"
# The fields of a Question: the option, its placeholder, whether it takes several, and its help.
QUESTION = {
    "test": ("--test", "COLUMN", False, "The column to test: groups or numbers. 'size' is the shapes' own size."),
    "adjust": ("--adjust", "COLUMN", True, "Columns to adjust for."),
    "subject": ("--subject", "COLUMN", False, "For paired or repeated scans: the column that names the subject."),
    "groups": ("--groups", "COLUMN", True, "Columns whose numbers are codes for groups, such as sites 1, 2 and 3."),
    "baseline": ("--baseline", "GROUP", False, "Compare the others with this group. Default: a control, or the first."),
    "cases": ("--case", "NAME", True, "Map how each of these cases deviates from the normal group."),
    "normal": ("--normal", "COLUMN=VALUE", False, "The normal group for --case. Default: all other cases."),
    "part": ("--part", "PART", False, "Study only this part, by its name or label value."),
    "accept": ("--accept", "NAME", True, "Use these cases as repair mends them. All others are used as given."),
}


def configure(parser: ArgumentParser) -> None:
    text = "A CSV list with a column for each covariate; a model built from one; or, with --table, files or folders."
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=text)
    add_output(parser)
    text = "A CSV table of covariates, in which one column names the cases."
    parser.add_argument("--table", type=Path, metavar="FILE", help=text)
    text = f"Write the aligned and unaligned points in these formats: {', '.join(FORMATS)}."
    parser.add_argument("--export", nargs="+", choices=FORMATS, default=[], metavar="FORMAT", help=text)
    add_scheduler(parser)
    group = parser.add_argument_group("question")
    for name, (flag, metavar, several, text) in QUESTION.items():
        details = {"nargs": "+", "action": "extend", "default": []} if several else {"default": ""}
        group.add_argument(flag, dest=name, metavar=metavar, help=text, **details)
    add_settings(parser, shape.StatisticsSettings)


def run(arguments: Namespace) -> int:
    settings, inputs, table = settings_from(arguments, shape.StatisticsSettings), arguments.inputs, arguments.table
    question = shape.Question(**{field.name: getattr(arguments, field.name) for field in fields(shape.Question)})
    if not (question.test or question.cases or arguments.export):
        raise InputError("there is no question", "Give --test COLUMN, --case NAME or --export FORMAT")
    model = io.load_model(inputs[0]) if len(inputs) == 1 and inputs[0].suffix.lower() == ".npz" else None
    found = [io.CaseFiles("", inputs[0])] if model else scans_apart(inputs, io.find_cases(inputs), question.test)
    found = [replace(files, image=None) for files in found]
    if table:
        covariates = io.read_covariates(table, model.names if model else [files.name for files in found])
    elif model:
        covariates = io.Covariates({name: list(cells) for name, cells in model.covariates.items()})
    else:
        covariates = io.listed_covariates(inputs, found)
    if not covariates.columns and question.test.casefold() not in ("", "size"):
        raise InputError("it has no covariates", "Give a table of them with --table", table or inputs[0])
    folder = OutputFolder.at(arguments.output, [table, *given_paths(inputs, found)], arguments.overwrite)
    sheets = [path.name for path in (*inputs, table) if path and path.suffix.lower() in (".npz", *LIST_SUFFIXES)]
    job = cohort_job(f"stats {sheets}", folder, found)
    job.check([PAGE, TESTS, SCORES])
    with progress_bar() as progress, mapper_for(arguments.scheduler, progress) as mapper:
        source = model or read_all(found, progress)
        with concerning(table or inputs[0]):
            working = portion(progress, READING, 0.95)
            result = shape.study(source, covariates.columns, question, settings, progress=working, mapper=mapper)
        notes = [*result.notes, *covariates.notes]
        if arguments.export and not result.sample.placed:
            notes.append("The model is too old to hold the unaligned points; build it again for those.")
        result = replace(result, notes=tuple(notes))
        progress("Writing", 0.95)
        # With a fingerprint, the maps of an earlier question go.
        with job.writing(folder.fingerprint([], question, settings)) as draft:
            figures = statistics_figures(result)
            write_statistics(draft, result, [(one.title, one.picture) for one in figures])
            sample = result.sample
            write_points(
                draft, arguments.export, sample.names, result.aligned, sample.points if sample.placed else None
            )
            write_text(draft / PAGE, statistics_page(result, figures))
    say(f"{result.finding} Wrote {folder.root / PAGE} and the files beside it.")
    return DONE
