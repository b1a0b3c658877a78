"""Files that are whole or absent, and tables in which text stays text."""

import csv
import errno
import json
import math
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from ..errors import InputError

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def draft_folder(parent: Path, prefix: str) -> Iterator[Path]:
    """Not from tempfile: on Windows, files would keep that folder's owner-only rights wherever they were moved."""
    folder = parent / (prefix + secrets.token_hex(4))
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def drafting(path: Path, name: str = "") -> Iterator[Path]:
    """A path to write to, under another name if need be. It becomes the given one only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_folder(path.parent, ".partial-") as folder:
        draft = folder / (name or path.name)
        yield draft
        for data in set(draft.parent.iterdir()) - {draft}:  # of a detached header
            publish(data, path.with_name(data.name))
        publish(draft, path)


def write_whole(path: str | Path, content: bytes | str) -> None:
    """The file is replaced only once all of the content is on the disk."""
    with drafting(Path(path)) as draft:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)


def confirm_written(path: Path, write_and_compare: Callable[[], bool]) -> None:
    """ITK's and VTK's writers can miss a full disk, so what they wrote is read back."""
    with suppress(RuntimeError, InputError):
        if write_and_compare():
            return
    raise OSError(errno.EIO, f"{path.name} could not be written in full")


def publish(draft: Path, path: Path) -> None:
    with draft.open("rb+") as file:
        os.fsync(file.fileno())  # some file systems report a full disk only now
    draft.replace(path)


def write_text(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", errors="replace", newline="\n")


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(_plain(content), indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def write_table(path: Path, rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()) -> None:
    """A CSV file with the given columns, then any others that the rows have. Unknown values are empty."""
    rows = list(rows)
    header = list(dict.fromkeys([*columns, *(column for row in rows for column in row)]))
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows([_cell(row.get(column)) for column in header] for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}" if math.isfinite(value) else None
    value = _plain(value)
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return "'" + value  # or a spreadsheet would run it
    return value


def _plain(value: object) -> object:
    """Python's own types, with six significant digits, and None for what is not a number."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value
