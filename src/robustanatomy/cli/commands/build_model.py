"""build-model: one file that holds a cohort's shape model and, with images, its appearance."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ... import io, shape
from ...errors import InputError
from ...io.models import is_model
from ...io.outputs.folder import OutputFolder
from ...progress import portion
from ..cluster import mapper_for
from ..cohort import READING, given_paths, kept_names, read_all
from ..console import DONE, progress_bar, say
from ..options import add_cohort, add_keep, add_output, add_scheduler, add_settings, settings_from

EXAMPLE = "labels/ --images images/ -o kidney.npz"


def configure(parser: ArgumentParser) -> None:
    add_cohort(parser, images="from which the model learns to segment")
    add_output(parser, "MODEL.npz")
    add_keep(parser)
    add_scheduler(parser)
    add_settings(parser, shape.ModelSettings)


def run(arguments: Namespace) -> int:
    settings, found = settings_from(arguments, shape.ModelSettings), io.find_cases(arguments.inputs, arguments.images)
    keep = kept_names(arguments.keep, found)
    path: Path = arguments.output
    if path.suffix.lower() != ".npz":
        raise InputError("a model is one .npz file", "Give -o a name such as model.npz", path)
    replaceable = arguments.overwrite or is_model(path)  # whoever names an older model means to replace it
    OutputFolder.at(path.parent, given_paths(arguments.inputs, found), replaceable).job().check([path.name])
    covariates, remarks = _covariates(arguments.inputs, found)
    with progress_bar() as progress, mapper_for(arguments.scheduler, progress) as mapper:
        cases = read_all(found, progress)
        building = portion(progress, READING, 1)
        model = shape.build_model(cases, settings, keep=keep, covariates=covariates, progress=building, mapper=mapper)
    io.save_model(path, model)
    remarks += [f"It keeps the list's columns {', '.join(model.covariates)}."] * bool(model.covariates)
    say(" ".join([model.finding, *model.notes, *remarks, f"Wrote {path.absolute()}."]))
    return DONE


def _covariates(inputs: list[Path], found: list[io.CaseFiles]) -> tuple[dict[str, list[str]], list[str]]:
    """A model does not need them, so a fault in them only gets a remark."""
    try:
        return io.listed_covariates(inputs, found).columns, []
    except InputError as error:
        return {}, [f"It keeps none of the list's columns, as {error.cause}."]
