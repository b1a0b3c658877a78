"""What SimpleITK cannot do with NIfTI: keep an sform whose axes are not square, as a tilted gantry gives."""

import gzip
import struct
from pathlib import Path
from typing import IO

import numpy as np

HEADER = 348  # bytes; the places below are those of nifti1.h
UNITS, QFORM_CODE, SFORM_CODE, SFORM = 123, 252, 254, 280
MILLIMETRES = {1: 1000.0, 3: 1e-3}  # by the code of the unit: metres, microns
SQUARE = 1e-5  # axes whose cosine is less than this are only rounded
RAS = np.array([[-1.0], [-1.0], [1.0]])


def is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def is_skew(matrix: np.ndarray) -> bool:
    with np.errstate(invalid="ignore", divide="ignore"):
        axes = matrix[:3, :3] / np.linalg.norm(matrix[:3, :3], axis=0)
    return bool(np.abs(axes.T @ axes - np.eye(3)).max() > SQUARE)


def skew_sform(path: Path) -> np.ndarray | None:
    """(3, 4), from indices to LPS in millimetres. None where the file has none, or ITK reads it rightly."""
    with _unpacked(path) as file:
        header = file.read(HEADER)
    order = _byte_order(header)
    if header[344:] not in (b"n+1\0", b"ni1\0") or struct.unpack_from(f"{order}h", header, SFORM_CODE)[0] <= 0:
        return None
    sform = np.frombuffer(header, f"{order}f4", 12, SFORM).reshape(3, 4) * RAS * MILLIMETRES.get(header[UNITS] & 7, 1)
    return sform if is_skew(sform) else None


def forget_orientation(path: Path) -> None:
    """In a private copy, which ITK would otherwise refuse."""
    _change(path, QFORM_CODE, bytes(4))


def set_sform(path: Path, index_to_lps: np.ndarray) -> None:
    """In a file that ITK has written. Its qform stays, as the nearest square grid, for programs that need one."""
    _change(path, SFORM, (index_to_lps[:3] * RAS).astype("=f4").tobytes())


def _change(path: Path, start: int, data: bytes) -> None:
    with _unpacked(path) as file:
        content = bytearray(file.read())
    content[start : start + len(data)] = data
    path.write_bytes(gzip.compress(content, 1, mtime=0) if is_packed(path) else content)


def _unpacked(path: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(path) if is_packed(path) else path.open("rb")


def _byte_order(header: bytes) -> str:
    return "<" if int.from_bytes(header[:4], "little") == HEADER else ">"
