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
    with progress_bar() as progress, mapper_for(arguments.scheduler, progress) as mapper:
        cases = read_all(found, progress)
        model = shape.build_model(cases, settings, keep=keep, progress=portion(progress, READING, 1), mapper=mapper)
    io.save_model(path, model)
    say(" ".join([model.finding, *model.notes, f"Wrote {path.absolute()}."]))
    return DONE
