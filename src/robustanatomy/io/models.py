"""The model file: one .npz of plain arrays, with a format number."""

from io import BytesIO
from pathlib import Path
from typing import IO

import numpy as np

from .. import __version__
from ..errors import InputError, concerning, is_bug
from ..limits import MODEL_VALUES
from ..shape import ShapeModel
from ..shape.model.storage import from_arrays, from_format_1, to_arrays
from .archives import read_arrays
from .paths import reading
from .writing import write_whole

FORMAT = 2  # raise it when what is stored changes
FORMAT_KEY, VERSION_KEY = "robustanatomy_format", "robustanatomy_version"
REBUILD = "Give a model that build-model wrote"


def save_model(path: str | Path, model: ShapeModel) -> None:
    write_whole(path, model_bytes(model))


def load_model(path: str | Path) -> ShapeModel:
    path = Path(path)
    with reading(path, "a shape model"):
        return _read(path)


def model_bytes(model: ShapeModel) -> bytes:
    """The content of a model file. It is not compressed: floats hardly shrink, and load much faster as they are."""
    arrays = {**to_arrays(model), FORMAT_KEY: np.array(FORMAT), VERSION_KEY: np.array(__version__)}
    buffer = BytesIO()
    np.savez(buffer, **arrays)  # type: ignore[arg-type]
    return buffer.getvalue()


def model_from_bytes(data: bytes, source: object = "") -> ShapeModel:
    with concerning(source):
        return _read(BytesIO(data))


def is_model(path: Path) -> bool:
    from zipfile import ZipFile, is_zipfile

    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return f"{FORMAT_KEY}.npy" in archive.namelist()


def _read(source: Path | IO[bytes]) -> ShapeModel:
    try:
        arrays = read_arrays(source, MODEL_VALUES)
        number = int(arrays.pop(FORMAT_KEY, np.array(0)).item())
    except (InputError, PermissionError):
        raise
    except Exception as error:  # zipfile, zlib and numpy each have errors of their own
        if is_bug(error):
            raise
        raise InputError("it is damaged, cut short or not a shape model", REBUILD) from error
    if number < 1:
        raise InputError("it is not a shape model", REBUILD)
    if number > FORMAT:
        raise InputError(f"it has model format {number}, and this release reads up to {FORMAT}", "Update RobustAnatomy")
    arrays.pop(VERSION_KEY, None)
    return from_format_1(arrays) if number == 1 else from_arrays(arrays)
