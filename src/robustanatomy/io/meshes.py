"""Surface files through VTK. As in Slicer, a mesh is LPS unless its header says SPACE=RAS."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..limits import MESH_POINTS
from ..shape.mesh import Surface
from .paths import DAMAGED, MESH_SUFFIXES, check_suffix, reading, stem, suffix
from .writing import confirm_written, drafting

HEADER_BYTES = 1 << 16
CLAIMS = rb"element (?:vertex|face) +(\d+)|^POINTS +(\d+)|NumberOf(?:Points|Polys)=\"(\d+)"
STL_HEADER, STL_TRIANGLE = 84, 50  # bytes
BYTES_PER_POINT = 600  # the most that any format takes: ASCII STL, with two triangles a point
PLY_TYPES = {
    1: b"char uchar int8 uint8",
    2: b"short ushort int16 uint16",
    4: b"int uint int32 uint32 float float32",
    8: b"double float64",
}
PLY_BYTES = {name: size for size, names in PLY_TYPES.items() for name in names.split()}
RAS_TO_LPS = np.array([-1.0, -1.0, 1.0])
LABEL_ARRAY = "LabelValue"


def read_mesh(path: str | Path) -> tuple[Surface, np.ndarray | None]:
    """The surface in LPS, and each point's label value if the file has an array of them."""
    from vtkmodules.util.numpy_support import vtk_to_numpy

    path = Path(path)
    with reading(path, "a surface mesh"):
        with path.open("rb") as file:
            header = file.read(HEADER_BYTES)
        _check_claims(path, header)
        mesh, stated = _read_polygons(path, header)
        if not mesh.GetNumberOfPolys():
            raise InputError("it holds no triangles: it is cut short, or a point cloud", "Give a whole surface mesh")
        MESH_POINTS.check(mesh.GetNumberOfPoints())
        points = vtk_to_numpy(mesh.GetPoints().GetData()).astype(float)
        triangles = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3).astype(np.intp)
        if not np.isfinite(points).all() or triangles.min() < 0 or triangles.max() >= len(points):
            raise InputError("it has points that are missing or no numbers", DAMAGED)
        if suffix(path) == ".obj" and _obj_is_cut(path, points, triangles):
            raise InputError("it seems cut short: its faces break off", f"{DAMAGED}, or save it as PLY if it is whole")
        labels = mesh.GetPointData().GetArray(LABEL_ARRAY)
        surface = Surface(points * RAS_TO_LPS if "SPACE=RAS" in stated else points, triangles)
        return surface, None if labels is None else vtk_to_numpy(labels).astype(int)


def write_mesh(path: str | Path, surface: Surface, point_data: Mapping[str, np.ndarray] | None = None) -> None:
    """In LPS, and marked so. Only .vtp and .vtk keep the point data."""
    from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
    from vtkmodules.vtkCommonCore import vtkPoints, vtkStringArray
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData

    path = Path(path)
    check_suffix(path, MESH_SUFFIXES)
    mesh, points, cells, space = vtkPolyData(), vtkPoints(), vtkCellArray(), vtkStringArray()
    points.SetData(numpy_to_vtk(surface.points.astype(np.float32), deep=True))
    cells.SetData(3, numpy_to_vtkIdTypeArray(surface.triangles.astype(np.int64).ravel(), deep=True))
    mesh.SetPoints(points)
    mesh.SetPolys(cells)
    for name, values in (point_data or {}).items():
        array = numpy_to_vtk(values.astype(np.float32 if values.dtype.kind == "f" else np.int32), deep=True)
        array.SetName(name)
        mesh.GetPointData().AddArray(array)
    space.SetName("SPACE")
    space.InsertNextValue("LPS")
    mesh.GetFieldData().AddArray(space)
    writer = _writer(suffix(path))
    writer.SetInputData(mesh)
    with drafting(path, stem(path) + suffix(path)) as draft:
        writer.SetFileName(str(draft))
        confirm_written(path, lambda: writer.Write() and not writer.GetErrorCode() and _holds(draft, surface))


def _holds(path: Path, surface: Surface) -> bool:
    """Whether the file has the surface's triangles, less the few without area that STL loses."""
    a, b, c = surface.points.astype(np.float32)[surface.triangles.T]
    return len(read_mesh(path)[0].triangles) >= np.cross(b - a, c - a).any(axis=1).sum()


def _writer(kind: str) -> Any:
    if kind == ".vtp":
        from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

        writer: Any = vtkXMLPolyDataWriter()
        writer.SetCompressorTypeToNone()
        return writer
    from vtkmodules.vtkIOGeometry import vtkOBJWriter, vtkSTLWriter
    from vtkmodules.vtkIOLegacy import vtkPolyDataWriter
    from vtkmodules.vtkIOPLY import vtkPLYWriter

    writer = {".stl": vtkSTLWriter, ".obj": vtkOBJWriter, ".ply": vtkPLYWriter, ".vtk": vtkPolyDataWriter}[kind]()
    if kind == ".ply":
        writer.AddComment("SPACE=LPS")
    elif kind != ".obj":
        writer.SetHeader("SPACE=LPS")
        writer.SetFileTypeToBinary()
    return writer


def _check_claims(path: Path, header: bytes) -> None:
    size = path.stat().st_size
    MESH_POINTS.check(size // BYTES_PER_POINT)
    if suffix(path) == ".stl" and not (header.lstrip().lower().startswith(b"solid") and b"facet" in header.lower()):
        triangles = int.from_bytes(header[STL_HEADER - 4 : STL_HEADER], "little")
        MESH_POINTS.check(triangles // 2)
        if size < STL_HEADER + STL_TRIANGLE * triangles:
            raise InputError("it is cut short", DAMAGED)
    elif counts := [int(b"".join(found)) for found in re.findall(CLAIMS, header, re.MULTILINE)]:
        MESH_POINTS.check(max(counts[0], max(counts) // 2))  # a closed mesh has two triangles for each point
    elif suffix(path) == ".stl" and b"endsolid" not in path.read_bytes()[-HEADER_BYTES:].lower():
        raise InputError("it is cut short", DAMAGED)
    if suffix(path) == ".vtk" and not _legacy_is_whole(path, header):
        raise InputError("it is cut short", DAMAGED)
    if suffix(path) == ".ply" and not _ply_is_whole(path, header):
        raise InputError("it is cut short", DAMAGED)


def _legacy_is_whole(path: Path, header: bytes) -> bool:
    """From version 5 of the format, VTK only warns of cells that are cut off, and fills them with stale memory."""
    data = path.read_bytes()
    cells = re.search(rb"(?s)(?:POLYGONS|CELLS) +\d+ +(\d+)\s+OFFSETS (?:.*?CONNECTIVITY +[a-zA-Z_]+(\d*)\s)?", data)
    if cells is None:
        return True
    count, rest = int(cells[1]), data[cells.end() :]
    held = len(rest) * 8 // int(cells[2] or 32) if b"\nBINARY" in header else len(rest.split(maxsplit=count))
    return b"CONNECTIVITY" in cells[0] and held >= count


def _ply_is_whole(path: Path, start: bytes) -> bool:
    """VTK crashes on a PLY file that holds less than its header promises."""
    header = re.match(rb"(?s).*?end_header\s*?\n", start)
    if header is None:
        return False
    elements = re.findall(rb"element +(\w+) +(\d+)((?s:.*?))(?=\nelement|end_header)", header[0])
    if b"format ascii" in header[0]:
        lines = path.read_bytes()[header.end() :].rstrip().splitlines()
        last, ends_in_face = b"".join(lines[-1:]).split(), elements[-1][0] == b"face"
        return len(lines) >= sum(int(count) for _, count, _ in elements) and (len(last) > 3 or not ends_in_face)
    least = header.end()
    for _, count, properties in elements:
        for counter, kind, name in re.findall(rb"property +(?:list +(\w+) +)?(\w+) +(\w+)", properties):
            items = 3 * name.startswith(b"vertex_ind") if counter else 1
            least += int(count) * (PLY_BYTES.get(counter, 0) + items * PLY_BYTES[kind])
    return path.stat().st_size >= least


def _obj_is_cut(path: Path, points: np.ndarray, triangles: np.ndarray) -> bool:
    """OBJ states no counts. A cut leaves the surface open, and points without a face or a line without its end."""
    text = path.read_bytes()
    place = np.unique(points.astype(np.float32), axis=0, return_inverse=True)[
        1
    ].ravel()  # VTK repeats points along seams
    edges = np.sort(np.stack([place[triangles], place[np.roll(triangles, 1, axis=1)]]), axis=0).reshape(2, -1)
    if not (np.unique(edges[0] * len(points) + edges[1], return_counts=True)[1] == 1).any():
        return False
    listed = np.array(re.findall(rb"^v\s+(\S+)\s+(\S+)\s+(\S+)", text, re.MULTILINE), float).astype(np.float32)
    last_line = text.rstrip().rpartition(b"\n")[2]
    ends_in_faces = last_line.startswith(b"f")
    return ends_in_faces and (
        len(np.unique(place[triangles])) < len(np.unique(listed, axis=0)) or not text.endswith(b"\n")
    )


def _read_polygons(path: Path, header: bytes) -> tuple[Any, str]:
    """Triangles, and what the file says of its coordinates."""
    from vtkmodules.vtkFiltersCore import vtkTriangleFilter

    reader, complaints = _reader(suffix(path), header), []
    for source in (reader, reader.GetExecutive()):
        source.AddObserver("ErrorEvent", lambda _, event: complaints.append(event))
    reader.SetFileName(str(path))
    reader.Update()
    mesh = reader.GetOutput()
    if complaints or reader.GetErrorCode() or mesh is None:
        raise InputError("it is damaged, cut short or not a surface mesh", DAMAGED)
    stated = _stated_space(reader, suffix(path))
    if mesh.IsA("vtkUnstructuredGrid"):
        from vtkmodules.vtkFiltersGeometry import vtkGeometryFilter

        mesh = _filtered(vtkGeometryFilter(), mesh)
    return _filtered(vtkTriangleFilter(), mesh), stated


def _filtered(algorithm: Any, mesh: Any) -> Any:
    algorithm.SetInputData(mesh)
    algorithm.Update()
    return algorithm.GetOutput()


def _reader(kind: str, header: bytes) -> Any:
    if kind == ".vtp":
        from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

        return vtkXMLPolyDataReader()
    from vtkmodules.vtkIOGeometry import vtkOBJReader, vtkSTLReader
    from vtkmodules.vtkIOLegacy import vtkPolyDataReader, vtkUnstructuredGridReader
    from vtkmodules.vtkIOPLY import vtkPLYReader

    legacy = vtkUnstructuredGridReader if b"DATASET UNSTRUCTURED_GRID" in header else vtkPolyDataReader
    return {".stl": vtkSTLReader, ".obj": vtkOBJReader, ".ply": vtkPLYReader, ".vtk": legacy}[kind]()


def _stated_space(reader: Any, kind: str) -> str:
    if kind == ".vtp":
        space = reader.GetOutput().GetFieldData().GetAbstractArray("SPACE")
        return f"SPACE={space.GetValue(0)}" if space else ""
    if kind == ".ply":
        comments = reader.GetComments()
        return " ".join(str(comments.GetValue(index)) for index in range(comments.GetNumberOfValues()))
    return str(reader.GetComment() if kind == ".obj" else reader.GetHeader())
