"""Corresponding points in the formats of other shape software. All are in LPS millimetres."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..paths import file_name, numbered_apart
from ..writing import write_table, write_text

FORMATS = ("csv", "particles", "mrk.json", "tps")
# Slicer refuses a file without this entry. It only compares the text.
MARKUPS_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)
DECIMALS = 4


def write_points(
    folder: Path, formats: Sequence[str], names: Sequence[str], aligned: np.ndarray, unaligned: np.ndarray | None
) -> None:
    for kind in formats:
        _write(folder / "points", kind, names, aligned, aligned=True)
        if unaligned is not None:
            _write(folder / "points", kind, names, unaligned, aligned=False)


def _write(folder: Path, kind: str, names: Sequence[str], points: np.ndarray, aligned: bool) -> None:
    """Points are (n, p, 3). CSV and TPS hold all cases in one file; the others get a folder."""
    state, files = "aligned" if aligned else "unaligned", numbered_apart([file_name(name) for name in names])
    folder.mkdir(parents=True, exist_ok=True)
    if kind == "csv":
        _write_rows(folder / f"{state}.csv", names, points)
    elif kind == "tps":
        specimens = (f"LM3={len(own)}\n{_lines(own)}ID={name}\n" for name, own in zip(files, points, strict=True))
        write_text(folder / f"{state}.tps", "".join(specimens))
    else:
        (folder / state).mkdir(exist_ok=True)
        for name, own in zip(files, points, strict=True):
            if kind == "particles":  # ShapeWorks calls a case's own coordinates local
                write_text(folder / state / f"{name}_{'world' if aligned else 'local'}.particles", _lines(own))
            else:
                write_text(folder / state / f"{name}.mrk.json", _markups(own))


def _write_rows(path: Path, names: Sequence[str], points: np.ndarray) -> None:
    """Only the names go through write_table's care for text: it is too slow for millions of numbers."""
    write_table(path, ({"case": name} for name in map(file_name, names)))
    cells = path.read_text(encoding="utf-8").split("\n")[1:-1]
    with path.open("w", encoding="utf-8") as file:
        file.write("case,point,l_mm,p_mm,s_mm\n")
        for cell, own in zip(cells, points, strict=True):
            file.writelines(f"{cell},{at},{line}\n" for at, line in enumerate(_lines(own, ",").splitlines()))


def _lines(points: np.ndarray, separator: str = " ") -> str:
    """The last line ends too, or ShapeWorks would drop it."""
    return (separator.join([f"%.{DECIMALS}f"] * 3) + "\n") * len(points) % tuple(points.ravel().tolist())


def _markups(points: np.ndarray) -> str:
    placed = [{"label": str(at), "position": point} for at, point in enumerate(points.round(DECIMALS).tolist())]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "coordinateUnits": "mm", "locked": True}
    markup |= {"controlPoints": placed, "display": {"pointLabelsVisibility": False, "glyphScale": 1.0}}
    return json.dumps({"@schema": MARKUPS_SCHEMA, "markups": [markup]})
