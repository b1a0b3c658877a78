"""A list of cases, as a spreadsheet saves it."""

import csv
import json
import os
import re
import unicodedata
from dataclasses import dataclass, field, replace
from io import StringIO
from pathlib import Path

from ...errors import InputError
from ...limits import CASES
from ..paths import MESH_SUFFIXES, VOLUME_SUFFIXES, file_name, reading, suffix
from .part_files import part_names

# A heading names its column by any of these words, in the singular or plural. The first role that fits is taken.
HEADINGS = {
    "reference": {"reference", "truth"},
    "labels": {"label", "labelmap", "segmentation", "seg", "mask", "mesh", "meshes", "surface", "shape"},
    "image": {"image", "scan", "volume", "cine", "clip"},
    "file": {"file", "filename", "path"},
    "name": {"name", "case", "subject", "id"},
}
SEPARATORS = ",;\t|"
PART = "part:"  # with its name, the role of a column of one part's meshes
SUMMARIES = {"total", "totals", "sum", "subtotal", "mean", "average", "count", "note", "notes", "n", "end"}
EXAMPLE = "Start the list with a row of headings, such as name,labels,image"
Row = tuple[int, list[str]]  # line number, cells
Form = tuple[int, bool]  # how many words a cell has, and whether a digit


@dataclass(frozen=True)
class Listed:
    line: int
    name: str
    files: dict[str, Path]  # by role
    meshes: dict[str, Path]  # by heading, where a case has a column for each of its parts
    # The whole row, and the list's headings. That of a column of files is empty.
    cells: list[str] = field(default_factory=list, compare=False)
    headings: list[str] = field(default_factory=list, compare=False)


def read_list(path: Path) -> list[Listed]:
    """Files are relative to the list. Titles, notes and empty rows are passed over."""
    with reading(path, "a CSV list"):
        tables = [_table(rows, path.parent) for rows in rows_by_separator(path)]
        _, columns, rows, headings = max(tables, key=lambda table: (table[0], len(table[1])))
        if not columns.keys() - {"name"}:
            raise InputError("no column of files was found", EXAMPLE)
        if not rows:
            raise InputError("it lists no cases", "Add a row for each")
        CASES.check(len(rows))
        of_files = {number for role, numbers in columns.items() if role != "name" for number in numbers}
        headings = ["" if number in of_files else heading for number, heading in enumerate(headings)]
        listed = [_listed(line, cells, columns, headings, path.parent) for line, cells in rows]
        first: dict[Path | None, Listed] = {}
        for row in listed:  # a row that is only repeated does no harm
            files = [*row.meshes.values(), *filter(None, map(row.files.get, ("labels", "file", "image")))]
            file = next(iter(files), None)
            other = first.setdefault(file, row)
            if file and replace(other, line=row.line) != row:
                raise InputError(f"lines {other.line} and {row.line} both list {file.name}", "List each file once")
        return listed


def rows_by_separator(path: Path) -> list[list[Row]]:
    """The file's rows, as each separator in it would split them."""
    data = path.read_bytes()
    text = unicodedata.normalize("NFC", data.decode(json.detect_encoding(data), errors="replace"))
    if (count := len(re.findall(r"\w.*", text))) > 2 * CASES.most:  # too many to be titles and notes
        CASES.check(count)
    return [_rows(text, one) for one in SEPARATORS if one in text or one == SEPARATORS[0]]


def _rows(text: str, separator: str) -> list[Row]:
    reader = csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [(line, cells) for line, cells in rows if any(cells)]


def _table(rows: list[Row], folder: Path) -> tuple[int, dict[str, list[int]], list[Row], list[str]]:
    """How many files exist, which tells the right separator; each role's columns; the rows of cases; the headings."""
    files = [(n, k) for n, (_, cells) in enumerate(rows) for k, cell in enumerate(cells) if _is_file(cell, folder)]
    body, with_files = sorted({n for n, _ in files}), {k for _, k in files}
    known = [rows[n][1] for n in body]
    first = body[0] if body else len(rows)
    start, headings = max(enumerate(cells for _, cells in rows[:first]), key=_heading_rank, default=(-1, []))
    columns: dict[str, list[int]] = {}
    for number, heading in enumerate(headings):
        role = _role(heading)
        if role and (role == "name" or number in with_files or not body):
            columns.setdefault(role, []).append(number)
    columns = _with_parts(columns, headings, known)
    if not columns.keys() - {"name"} and len(with_files) == 1:
        columns["file"] = list(with_files)
        start = first - 1
    usual = {numbers[0]: set(map(_form, _column(known, numbers[0]))) for numbers in columns.values()}
    with_file, last = set(body), max(body, default=0)
    cases = [
        (line, cells)
        for n, (line, cells) in enumerate(rows)
        if n in with_file or (n > start and cells != headings and _is_case(cells, usual, n < last))
    ]
    found = sum(_locate(rows[n][1][k], folder).exists() for n, k in files)
    return found, columns, [(line, cells) for line, cells in cases if not cells[0].startswith("# ")], headings


def _with_parts(columns: dict[str, list[int]], headings: list[str], body: list[list[str]]) -> dict[str, list[int]]:
    """Several columns of meshes, such as tibia and talus or tibia mesh and talus mesh, are the parts of each case."""
    offered = columns.get("labels") or columns.get("file") or [n for n, one in enumerate(headings) if not _role(one)]
    meshes = [n for n in offered if {suffix(Path(cell)) for cell in _column(body, n)} & {*MESH_SUFFIXES}]
    names = part_names([Path(f"{file_name(headings[number])}.stl") for number in meshes])
    if len({name.casefold() for name in names if name}) < max(2, len(meshes)):
        return columns
    others = {role: numbers for role, numbers in columns.items() if role not in ("labels", "file")}
    return others | {PART + name: [number] for name, number in zip(names, meshes, strict=True)}


def _column(rows: list[list[str]], number: int) -> list[str]:
    return [cells[number] for cells in rows if number < len(cells) and cells[number]]


def _is_case(cells: list[str], usual: dict[int, set[Form]], more_follow: bool) -> bool:
    """Whether a row without a file is a case that has lost it, and not a total, a note or a section's title."""
    if cells[0].casefold().partition(" ")[0].rstrip(":") in SUMMARIES and not more_follow:
        return False
    forms = [(_form(cell), usual[number]) for number in usual for cell in _column([cells], number)]
    if sum(map(bool, cells)) > 1 and (more_follow or len(forms) > 1):
        return True
    return any(0 < words <= most and (digit or not needed) for (words, digit), own in forms for most, needed in own)


def _form(cell: str) -> Form:
    return sum(any(map(str.isalnum, word)) for word in cell.split()), any(map(str.isdigit, cell))


def _heading_rank(row: tuple[int, list[str]]) -> tuple[int, int]:
    return len({_role(cell) for cell in row[1]} - {None}), row[0]


def _role(heading: str) -> str | None:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    words = set(re.findall(r"[a-z]+", spaced.lower()))
    words |= {word.removesuffix("s") for word in words}
    return next((role for role, known in HEADINGS.items() if words & known), None)


def _is_file(cell: str, folder: Path) -> bool:
    """By its ending, or else as a path that exists, which DICOM folders and clips have to be."""
    if re.search(rb"\0|[^/\\]{256}|.{2000}", cell.encode()) or not cell.strip("./\\"):
        return False
    if cell.isalpha() and _role(cell):  # the heading "labels" is often the name of a folder too
        return False
    return suffix(Path(cell)) in VOLUME_SUFFIXES + MESH_SUFFIXES or _locate(cell, folder).exists()


def _locate(cell: str, folder: Path) -> Path:
    """macOS and Windows spell accents and separators differently."""
    texts = (unicodedata.normalize(form, cell.replace("\\", "/")) for form in ("NFC", "NFD"))
    spellings = [folder / _for_files(text) for text in texts]
    return next((path for path in spellings if path.exists()), spellings[0])


def _for_files(text: str) -> str:
    """As the system would list a file of that name, which differs in the ASCII locale of some batch jobs."""
    return os.fsdecode(text.encode())


def _listed(line: int, cells: list[str], columns: dict[str, list[int]], headings: list[str], folder: Path) -> Listed:
    values = {}
    for role, numbers in columns.items():
        if len(numbers) > 1 and role != "name":
            raise InputError(f"columns {numbers[0] + 1} and {numbers[1] + 1} could both be the {role}", "Keep one")
        if numbers[0] < len(cells) and cells[numbers[0]]:
            values[role] = cells[numbers[0]]
    if any("\ufffd" in value for value in values.values()):
        raise InputError(f"line {line} is not in Unicode", "Save the list as CSV UTF-8")
    name = _for_files(values.pop("name", ""))
    files = {role: _locate(value, folder) for role, value in values.items()}
    meshes = {role.removeprefix(PART): files.pop(role) for role in list(files) if role.startswith(PART)}
    return Listed(line, name, files, meshes, cells, headings)
