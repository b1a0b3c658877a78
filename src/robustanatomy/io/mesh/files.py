"""Surface files through VTK. As in Slicer, a mesh is LPS unless its header says SPACE=RAS."""

import json
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...errors import InputError
from ...geometry.mesh import Surface
from ...limits import MESH_POINTS
from ..paths import DAMAGED, MESH_SUFFIXES, check_suffix, native, reading, stem, suffix
from ..writing import confirm_written, drafting
from .checks import BYTES_PER_POINT, HEADER_BYTES, check_claims, check_obj, is_binary_stl, is_text_stl
from .readers import read_apart

RAS_TO_LPS = np.array([-1.0, -1.0, 1.0])


def read_mesh(path: str | Path) -> tuple[Surface, np.ndarray | None]:
    """The surface in LPS, and each point's label value if the file has an array of them."""
    with reading(Path(path), "a surface mesh"), _readable(Path(path)) as path:
        with path.open("rb") as file:
            header = file.read(HEADER_BYTES)
        check_claims(path, header)
        points, corners, labels, stated = read_apart(path, b"DATASET UNSTRUCTURED_GRID" in header)
        if points is None or not len(corners):
            raise InputError("it holds no triangles: it is cut short, or a point cloud", "Give a whole surface mesh")
        MESH_POINTS.check(len(points))
        triangles, known = corners.reshape(-1, 3).astype(np.intp), np.isfinite(points).all(axis=1)
        if triangles.min() < 0 or triangles.max() >= len(points) or not known[triangles].all():
            raise InputError("it has points that are missing or no numbers", DAMAGED)
        if suffix(path) == ".obj":
            check_obj(path, points, triangles)
        # Surface scanners leave points without a place, which no face uses.
        points, triangles = points[known].astype(float), (np.cumsum(known) - 1)[triangles]
        surface = Surface(points * RAS_TO_LPS if "SPACE=RAS" in stated else points, triangles)
        return surface, None if labels is None else labels[known].astype(int)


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
        writer.SetFileName(native(draft))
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


@contextmanager
def _readable(path: Path) -> Iterator[Path]:
    """The file, or a copy in ASCII. VTK stumbles on a byte-order mark, and takes accented STL text for binary."""
    with path.open("rb") as file:
        start = file.read(HEADER_BYTES)
    marked = start.startswith((BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE)) and not is_binary_stl(path, start)
    if not marked and (start.isascii() or not is_text_stl(path, start)):
        yield path
        return
    MESH_POINTS.check(path.stat().st_size // BYTES_PER_POINT)
    with TemporaryDirectory() as folder:
        data, copy = path.read_bytes(), Path(folder) / path.name
        text = data.decode(json.detect_encoding(data), "ignore").replace("\N{NO-BREAK SPACE}", " ")
        copy.write_bytes(text.encode("ascii", "ignore"))
        yield copy
