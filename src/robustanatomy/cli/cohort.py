"""What the commands that take a whole cohort share."""

from collections.abc import Sequence
from pathlib import Path

from .. import io
from ..errors import InputError
from ..io.outputs.folder import OutputFolder, OutputSet
from ..io.paths import common_folder, stem
from ..parallel import run_all
from ..progress import Progress
from ..shape import Case
from .console import complain

READING = 0.05  # share of the progress bar


def given_paths(inputs: Sequence[Path], found: Sequence[io.CaseFiles]) -> list[Path | None]:
    return [*inputs, *(path for files in found for path in (*files.sources, files.image, files.reference))]


def cohort_job(command: str, folder: OutputFolder, found: Sequence[io.CaseFiles]) -> OutputSet:
    """Runs on cases from the same place own the same files, so a case can be added or dropped."""
    return folder.job(command, str(common_folder([files.path.resolve() for files in found])))


def read_all(found: Sequence[io.CaseFiles], progress: Progress) -> list[Case]:
    """Every bad file is named before the run stops: a cohort that silently lacked one would be another cohort."""
    cases = run_all(_read, found, "Reading", lambda step, done: progress(step, READING * done))
    errors = [case for case in cases if isinstance(case, InputError)]
    if len(errors) == len(cases) > 1:  # the wrong folder, most likely
        first = errors[0]
        raise InputError(
            f"{first.cause}; no other of the {len(cases)} cases can be read either", first.remedy, first.source
        )
    for error in errors[:-1]:
        complain(str(error))
    if errors:
        raise errors[-1]
    return [case for case in cases if isinstance(case, Case)]


def kept_names(wanted: Sequence[str], found: Sequence[io.CaseFiles]) -> list[str]:
    """A case may be given by its name or its file."""
    names = []
    for word in wanted:
        matches = [files.name for files in found if files.name == word or files.path.resolve() == Path(word).resolve()]
        matches = matches or [files.name for files in found if stem(Path(word)).casefold() == files.name.casefold()]
        if not matches:
            raise InputError(f"there is no case {word} to keep", f"Give a name such as {found[0].name}")
        names += matches
    return names


def _read(files: io.CaseFiles) -> Case | InputError:
    try:
        return files.read()
    except InputError as error:
        return error
