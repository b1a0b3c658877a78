"""Mesh files that are too large or cut short. VTK would allocate the first, and read part of the second."""

import re
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry.mesh import components
from ...limits import MESH_POINTS
from ..paths import DAMAGED, suffix

HEADER_BYTES = 1 << 16
CLAIMS = rb"element (?:vertex|face) +(\d+)|^POINTS +(\d+)|NumberOf(?:Points|Polys)=\"(\d+)"
STL_HEADER, STL_TRIANGLE = 84, 50  # bytes
BYTES_PER_POINT = 600  # the most that any format takes: ASCII STL, with two triangles a point
SMALL_HOLE = 24  # edges. Faces that are lost without all those of any point leave no larger hole


def is_binary_stl(path: Path, header: bytes) -> bool:
    """By its length, since its title may be anything."""
    return suffix(path) == ".stl" and path.stat().st_size == STL_HEADER + STL_TRIANGLE * _stl_triangles(header)


def is_text_stl(path: Path, header: bytes) -> bool:
    worded = header.lstrip().lower().startswith(b"solid") and b"facet" in header.lower()
    return suffix(path) == ".stl" and worded and not is_binary_stl(path, header)


def _stl_triangles(header: bytes) -> int:
    return int.from_bytes(header[STL_HEADER - 4 : STL_HEADER], "little")


def check_claims(path: Path, header: bytes) -> None:
    size = path.stat().st_size
    MESH_POINTS.check(size // BYTES_PER_POINT)
    if suffix(path) == ".stl" and not is_text_stl(path, header):
        triangles = _stl_triangles(header)
        MESH_POINTS.check(triangles // 2)
        if size < STL_HEADER + STL_TRIANGLE * triangles:
            raise InputError("it is cut short", DAMAGED)
    elif counts := [int(b"".join(found)) for found in re.findall(CLAIMS, header, re.MULTILINE)]:
        MESH_POINTS.check(max(counts[0], max(counts) // 2))  # a closed mesh has two triangles for each point
    elif suffix(path) == ".stl" and b"endsolid" not in path.read_bytes()[-HEADER_BYTES:].lower():
        raise InputError("it is cut short", DAMAGED)
    if suffix(path) == ".obj" and size > MESH_POINTS.most * len(b"v 0 0 0\n"):
        with path.open("rb") as file:
            MESH_POINTS.check(sum(block.count(b"\nv ") for block in iter(lambda: file.read(HEADER_BYTES), b"")))
    if suffix(path) == ".ply" and b"format ascii" in header and not _text_ply_is_whole(path, header):
        raise InputError("it is cut short", DAMAGED)


def _text_ply_is_whole(path: Path, header: bytes) -> bool:
    """It has a line for each element. VTK does not miss any."""
    lines = path.read_bytes().partition(b"end_header")[2].strip().splitlines()
    elements = re.findall(rb"^element +(\w+) +(\d+)", header, re.MULTILINE)
    last = b"".join(lines[-1:]).split()
    face_ends = not elements or elements[-1][0] != b"face" or (len(last) > 3 and len(last) > int(last[0]))
    return face_ends and len(lines) >= sum(int(count) for _, count in elements)


def check_obj(path: Path, points: np.ndarray, triangles: np.ndarray) -> None:
    """OBJ states no counts. A cut leaves unused points of an open surface, or a hole at its last face."""
    if not len(_rim(triangles)):
        return
    place = np.unique(np.ascontiguousarray(points, np.float32).view("V12"), return_inverse=True)[1].ravel()
    corners = place[triangles]  # VTK repeats points along seams
    rim, text = _rim(corners), path.read_bytes()
    if not len(rim) or not text.rstrip().rpartition(b"\n")[2].startswith(b"f"):
        return
    listed = np.array(re.findall(rb"^v\s+(\S+)\s+(\S+)\s+(\S+)", text, re.MULTILINE), float).astype(np.float32)
    hole = components(rim[:, [0, 1, 1]], len(place))
    at_end = np.isin(hole[rim[:, 0]], hole[corners[-1]]).sum()
    broken_off = 0 < at_end <= (min(SMALL_HOLE, len(triangles) / 10) if text.endswith(b"\n") else np.inf)
    if broken_off or len(np.unique(corners)) < len(np.unique(listed.view("V12"))):
        raise InputError("it seems cut short: its faces break off", f"{DAMAGED}, or save it as PLY if it is whole")


def _rim(triangles: np.ndarray) -> np.ndarray:
    """The edges (e, 2) that belong to one triangle alone."""
    following, count = np.roll(triangles, 1, axis=1), triangles.max() + 1
    edges = np.sort(np.minimum(triangles, following) * count + np.maximum(triangles, following), axis=None)
    differs = np.r_[True, edges[1:] != edges[:-1], True]
    return np.column_stack(np.divmod(edges[differs[1:] & differs[:-1]], count))
