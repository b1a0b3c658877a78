"""What SimpleITK cannot do with NRRD: write a list axis, and read a time axis beside a patient space."""

import gzip
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from itertools import takewhile
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry import Grid
from ..paths import DAMAGED

FLOAT_TYPES = {"float32": "float", "float64": "double"}  # NRRD knows the integer types by numpy's names

LENGTHS = {
    1e-6: "nm nanometer nanometre",
    1e-3: "um \N{MICRO SIGN}m \N{GREEK SMALL LETTER MU}m micron micrometer micrometre",
    1.0: "mm millimeter millimetre pixel px voxel",
    10.0: "cm centimeter centimetre",
    1000.0: "m meter metre",
}
MILLIMETRES = {"": 1.0} | {unit: length for length, units in LENGTHS.items() for unit in units.split()}
LONGEST_HEADER = 1 << 23  # bytes; a long sequence with attributes on every frame has a few MB
# What each field with an entry for every axis says of an added one.
ADDED_AXIS = {"sizes": "1", "kinds": "domain", "labels": '""', "units": '""', "spacings": "nan"}
UNUSED_FIELDS = r"^(centers|centerings|thicknesses|axis ?mins|axis ?maxs): .*\n"


def read_header(path: Path) -> str:
    lines = []
    with path.open("rb") as file:
        while (line := file.readline(LONGEST_HEADER)).strip() and file.tell() < LONGEST_HEADER:
            lines.append(line.decode(errors="replace").rstrip("\r\n") + "\n")
    fields = takewhile(lambda line: not re.match("data ?file: LIST", line), lines[1:])
    if not all(re.match(r"#|[A-Za-z ]+: |.*:=", line) for line in fields):  # ITK crashes on a long line of data
        raise InputError("it is damaged, cut short or not an NRRD file", DAMAGED)
    return "".join(lines)


def field(header: str, name: str) -> str:
    found = re.search(rf"^{name}: (.*)", header, re.MULTILINE)
    return found[1].strip() if found else ""


def millimetres(header: str) -> np.ndarray:
    """In the unit of each of the three coordinates of space, which ITK ignores."""
    stated = shlex.split(field(header, "space units").lower())[:3]
    if unknown := [unit for unit in stated if unit.removesuffix("s") not in MILLIMETRES]:
        raise InputError(f"its space is measured in {unknown[0][:20]}, which is no known length", "Save it in mm")
    stated = stated or [unit for unit in shlex.split(field(header, "units").lower()) if unit in MILLIMETRES and unit]
    scales = [MILLIMETRES[unit.removesuffix("s")] for unit in stated[:3]]
    return np.array(scales + [1.0] * (3 - len(scales)))


def restated_header(path: Path, header: str) -> str | None:
    """A detached header for the same data that ITK accepts, where it would refuse the file's own.

    ITK wants exactly three axes that are no list. So time becomes a list, and a plane gets a third axis of length 1.
    """
    steps = re.findall(r"\(([^,()]+),([^,()]+),([^,()]+)\)", field(header, "space directions"))
    kinds = field(header, "kinds")
    colour_frames = len(steps) == 3 and re.fullmatch(r"\S+-color( \w+){3} (list|time)", kinds)
    if len(steps) != 2 and not (len(steps) == 3 and "time" in kinds) and not colour_frames:
        return None
    fields = {"kinds": kinds.replace("time", "list")} if kinds else {}
    if colour_frames:
        fields = _in_four_dimensions(header, np.array(steps, float))
        header = re.sub(
            r"^(space|space units|units|spacings|measurement frame): ", r"# \g<0>", header, flags=re.MULTILINE
        )
    if len(steps) == 2:
        normal = np.cross(*np.array(steps, float))
        for name, entry in {**ADDED_AXIS, "space directions": _vector(normal / np.linalg.norm(normal))}.items():
            if entries := fields.get(name, field(header, name)):
                fields[name] = f"{entries} {entry}"
        fields["dimension"] = str(int(field(header, "dimension")) + 1)
    detached = field(header, "data ?file")
    if not detached:
        fields["line skip"] = str(header.count("\n") + 1)
    # In a list, a % is no pattern. With forward slashes, a network path counts as absolute.
    data = (path.parent / detached if detached else path).absolute().as_posix()
    fields["data file"] = f"LIST {fields.get('dimension', field(header, 'dimension'))}\n{data}"
    kept = re.sub(rf"^({'|'.join(fields)}|datafile): .*\n|{UNUSED_FIELDS}", "", header, flags=re.MULTILINE)
    magic, _, rest = kept.partition("\n")
    dimension = f"dimension: {fields.pop('dimension')}\n" if "dimension" in fields else ""  # it precedes its uses
    return f"{magic}\n{dimension}{rest}" + "".join(f"{name}: {value}\n" for name, value in fields.items())


def _in_four_dimensions(header: str, steps: np.ndarray) -> dict[str, str]:
    """Before SimpleITK 2.6, colour and frames cannot both be lists. So the frames become a fourth axis of space."""
    space = field(header, "space").upper()
    letters = [word[0] for word in space.split("-")] if "-" in space else list(space)
    to_lps = np.array([-1 if letters[:1] == ["R"] else 1, -1 if letters[1:2] == ["A"] else 1, 1])
    origin = np.array((field(header, "space origin") or "0,0,0").strip("()").split(","), float)
    axes = np.eye(4)
    axes[:3, :3] = steps * to_lps
    return {
        "kinds": field(header, "kinds").split()[0] + " domain" * 4,
        "space dimension": "4",
        "space directions": " ".join(["none", *map(_vector, axes)]),
        "space origin": _vector(np.append(origin * to_lps, 0)),
    }


def write_nrrd(
    path: Path,
    blocks: Iterable[np.ndarray],
    dtype: np.dtype,
    grid: Grid,
    *,
    first_axis: tuple[str, int] | None = None,
    last_axis: tuple[str, int] | None = None,
    fields: Mapping[str, str] | None = None,
    keys: Mapping[str, str] | None = None,
    compress: bool = True,
) -> None:
    """Blocks are the data in file order. The first axis varies fastest; each extra axis is its kind and size."""
    axes = [("domain", size, _vector(grid.index_to_lps[:3, axis])) for axis, size in enumerate(grid.shape[::-1])]
    axes = [*([(*first_axis, "none")] if first_axis else []), *axes, *([(*last_axis, "none")] if last_axis else [])]
    kinds, sizes, directions = (" ".join(map(str, column)) for column in zip(*axes, strict=True))
    header = {
        "type": FLOAT_TYPES.get(dtype.name, dtype.name),
        "dimension": len(axes),
        "space": "left-posterior-superior",
        "sizes": sizes,
        "space directions": directions,
        "kinds": kinds,
        "endian": "little",
        "encoding": "gzip" if compress else "raw",
        "space origin": _vector(grid.index_to_lps[:3, 3]),
        **(fields or {}),
    }
    lines = ["NRRD0005", *(f"{name}: {value}" for name, value in header.items())]
    lines += [f"{name}:={_one_line(value)}" for name, value in (keys or {}).items()]
    with path.open("wb") as file:
        file.write("\n".join([*lines, "", ""]).encode(errors="replace"))
        with gzip.GzipFile("", "wb", 1, file, mtime=0) if compress else nullcontext(file) as stream:
            for block in blocks:
                stream.write(np.ascontiguousarray(block, dtype.newbyteorder("<")).data)


def _vector(values: np.ndarray) -> str:
    return f"({','.join(map(repr, values.tolist()))})"


def _one_line(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", " ")
