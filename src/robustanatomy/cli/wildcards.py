"""Patterns such as *.nrrd, which Windows' shells leave to the program."""

import glob
from argparse import Namespace
from pathlib import Path


def expand_wildcards(arguments: Namespace) -> None:
    """In each list of paths. A pattern that matches nothing stays, to be named as missing."""
    for name, value in vars(arguments).items():
        if isinstance(value, list) and all(isinstance(item, Path) for item in value):
            setattr(arguments, name, [match for path in value for match in _matches(path)])


def _matches(path: Path) -> list[Path]:
    pattern = str(path).replace("[", "[[]")  # brackets are ordinary in names, and no wildcard on Windows
    found = [] if path.exists() else sorted(glob.glob(pattern))  # noqa: PTH207 (Path.glob refuses a whole path)
    return list(map(Path, found)) or [path]
