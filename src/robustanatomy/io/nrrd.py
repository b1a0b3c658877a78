"""NRRD with a list axis, as Slicer's sequences and segmentations have. SimpleITK cannot write these."""

import gzip
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from ..geometry import Grid

FLOAT_TYPES = {"float32": "float", "float64": "double"}  # NRRD knows the integer types by numpy's names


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
