"""The clips or scans of a study."""

from collections.abc import Callable, Sequence
from pathlib import Path

from ..errors import InputError
from ..io.cases.cohorts import CaseFiles, named_apart
from ..io.cases.globs import gathered
from ..io.cases.lists import read_list
from ..io.paths import LIST_SUFFIXES, reading, suffix


def find_inputs(paths: Sequence[Path], expand: Callable[[Path], list[Path]]) -> list[CaseFiles]:
    """Each path is a case, one of its frames, a CSV list of cases, or a folder that expand finds cases in."""
    found = []
    for given in gathered(paths):
        path = given.path
        if path.is_dir() and not given.members:
            with reading(path, "a folder"):
                found += [CaseFiles("", inner) for inner in expand(path) or [path]]
        elif given.members or suffix(path) not in LIST_SUFFIXES:
            found.append(given)
        else:
            for row in read_list(path):
                if not (scan := row.files.get("image", row.files.get("file"))):
                    raise InputError(f"line {row.line} names no scan", "Fill in its image column", path)
                found.append(CaseFiles(row.name, scan, reference=row.files.get("reference", row.files.get("labels"))))
    return named_apart(found)
