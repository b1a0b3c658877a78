"""What a spreadsheet says of each case: the other columns of its list, or a table of their own."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from pathlib import Path

from ...errors import InputError, concerning
from ...shape.statistics.covariates import NUMBER, text_of
from ..paths import LIST_SUFFIXES, MESH_SUFFIXES, VOLUME_SUFFIXES, file_name, header_of, reading, suffix
from .cohorts import CaseFiles, bare_name, named_apart
from .lists import Row, read_list, rows_by_separator

Cells = dict[str, str]  # by heading


@dataclass(frozen=True)
class Covariates:
    columns: dict[str, list[str]]  # a cell for each case, as it was typed; empty where the case has no row
    notes: tuple[str, ...] = ()

    @classmethod
    def of_rows(cls, rows: Sequence[Cells], notes: Iterable[str] = ()) -> "Covariates":
        headings = {heading.casefold(): heading for row in reversed(rows) for heading in row}
        rows = [{heading.casefold(): cell for heading, cell in row.items()} for row in rows]
        return cls({heading: [row.get(key, "") for row in rows] for key, heading in headings.items()}, tuple(notes))


def listed_covariates(paths: str | Path | Iterable[str | Path], found: Sequence[CaseFiles]) -> Covariates:
    """For the cases that find_cases gave for these paths. Where a case has a row for each part, what they agree on."""
    cells = _cells_by_file(paths)
    rows = [[cells.get(file.resolve(), {}) for file in files.sources] for files in found]
    return Covariates.of_rows(
        [{key: _agreed(row.get(key, "") for row in own) for key in own[0]} for own in rows],
    )


def scans_apart(paths: Iterable[Path], found: Sequence[CaseFiles], heading: str) -> list[CaseFiles]:
    """A subject's meshes look like its parts. Where their rows differ in the tested column, they are its scans."""
    cells = _cells_by_file(paths)

    def differ(files: CaseFiles) -> bool:
        rows = [cells.get(file.resolve(), {}).items() for file in files.members]
        return len({text_of(cell).casefold() for row in rows for key, cell in row if _key(key) == _key(heading)}) > 1

    if not any(map(differ, found)):
        return list(found)
    return named_apart([replace(one, path=file, members=(), parts=()) for one in found for file in one.sources])


def read_covariates(path: str | Path, names: Sequence[str]) -> Covariates:
    """From a CSV file in which one column names the cases, or their files."""
    with reading(Path(path), "a CSV table"):
        if suffix(Path(path)) not in LIST_SUFFIXES:
            raise InputError("this kind of table cannot be read", "Save it as CSV UTF-8")
        place = _matcher(names)
        return _matched(max(rows_by_separator(Path(path)), key=lambda rows: _naming(rows, place)[0]), names, place)


def matched_covariates(columns: Mapping[str, Sequence[str]], names: Sequence[str]) -> Covariates:
    """The same, from a table that is read already."""
    rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
    return _matched(list(enumerate(rows, 1)), names, _matcher(names))


def _cells_by_file(paths: str | Path | Iterable[str | Path]) -> dict[Path, Cells]:
    given = [Path(paths)] if isinstance(paths, str | Path) else list(map(Path, paths))
    cells: dict[Path, Cells] = {}
    for path in (path for path in given if suffix(path) in LIST_SUFFIXES):
        listed = read_list(path)
        with concerning(path):
            rows = _by_heading(listed[0].headings, [(row.line, row.cells) for row in listed])
            for row, own in zip(listed, rows, strict=True):
                for file in filter(None, [*row.meshes.values(), row.files.get("labels", row.files.get("file"))]):
                    if cells.setdefault(header_of(file).resolve(), own) != own:
                        raise InputError(f"line {row.line} lists {file.name} again, with other values", "Keep one")
    return cells


def _matched(rows: list[Row], names: Sequence[str], place: Callable[[str], int | None]) -> Covariates:
    count, column = _naming(rows, place)
    if not count:
        raise InputError("no column of the table names the cases", f"Add one, with names such as {names[0]}")
    rows = [(line, cells) for line, cells in rows if column < len(cells)]
    first = next(number for number, (_, cells) in enumerate(rows) if place(cells[column]) is not None)
    if not first:
        raise InputError("the table has no headings", "Start it with a row such as name,group,age")
    start = max(range(first), key=lambda at: sum(not NUMBER.fullmatch(cell) for cell in rows[at][1] if cell))
    headings = rows[start][1]
    body = [row for row in rows[start + 1 :] if row[1] != headings and not row[1][0].startswith("# ")]
    cases = [(line, cells) for line, cells in body if place(cells[column]) is not None]
    found: dict[int | None, Cells] = {}
    for (line, cells), own in zip(cases, _by_heading(headings, cases), strict=True):
        if found.setdefault(place(cells[column]), own) != own:
            raise InputError(f"line {line} names {cells[column]} again, with other values", "Give each case one row")
    # By line, since what such a row holds may be a person's name.
    spare = [str(line) for line, cells in body if place(cells[column]) is None and sum(map(bool, cells)) > 1]
    notes = [f"No case was found for line{'s' * (len(spare) > 1)} {', '.join(spare)} of the table."] * bool(spare)
    return Covariates.of_rows([found.get(case, {}) for case in range(len(names))], notes)


def _naming(rows: list[Row], place: Callable[[str], int | None]) -> tuple[int, int]:
    """How many cases the column that names the most of them names, and its number."""
    columns = zip_longest(*(cells for _, cells in rows), fillvalue="")
    counts = [len(set(map(place, column)) - {None}) for column in columns] or [0]
    return max(counts), counts.index(max(counts))


def _matcher(names: Sequence[str]) -> Callable[[str], int | None]:
    """From a cell to the place of its case, by the exact name or else by one that only one case is like."""
    exact, keys = {name: place for place, name in enumerate(names)}, [_key(name) for name in names]
    counts = Counter(keys)
    alike = {key: place for place, key in enumerate(keys) if counts[key] == 1}
    return lambda cell: exact.get(cell, alike.get(_key(cell)))


def _key(text: str) -> str:
    """Without folder, ending, letter case, and the leading zeros that a spreadsheet drops."""
    file = Path(text_of(text).replace("\\", "/"))
    name = file.name[: -len(suffix(file))] if suffix(file) in VOLUME_SUFFIXES + MESH_SUFFIXES else text_of(text)
    return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"[-_ ]+", " ", bare_name(file_name(name))))


def _by_heading(headings: list[str], rows: list[Row]) -> list[Cells]:
    ragged = len({len(cells) for _, cells in rows}) > 1
    for line, cells in rows:
        overlong = len(cells) > len(headings) > 0 and (ragged or any(cells[len(headings) :]))
        if overlong and any(a.lstrip("-").isdigit() and b.isdigit() for a, b in pairwise(cells)):
            cause = f"line {line} has more cells than there are headings, as if a decimal comma split a number"
            raise InputError(cause, "Give every column a heading, and quote such numbers or use points")
    headings = [" ".join(heading.split()) for heading in headings]
    counts = Counter(map(str.casefold, headings))
    keys = {at: one + f" (column {at + 1})" * (counts[one.casefold()] > 1) for at, one in enumerate(headings) if one}
    return [{key: cells[at] if at < len(cells) else "" for at, key in keys.items()} for _, cells in rows]


def _agreed(cells: Iterable[str]) -> str:
    distinct = {text_of(cell).casefold(): cell for cell in cells if text_of(cell)}
    return next(iter(distinct.values())) if len(distinct) == 1 else ""
