"""The program that runs VTK's mesh readers, which a damaged file can crash or hang. It needs only VTK and numpy.

Each request on the standard input gets one answer on the standard output. The end of the input ends the program.
"""

import faulthandler
import os
import pickle
import signal
import sys
from typing import Any

LABEL_ARRAY = "LabelValue"
STRICT = (".ply", ".vtk")  # their readers only warn of data that is cut off, and return stale memory for it


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # some readers print
    import vtkmodules.util.numpy_support  # noqa: F401 (before the first answer, which says that all is well)

    answer = None
    while True:
        pickle.dump(answer, answers)
        answers.flush()
        name, kind, unstructured, patience_s = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(patience_s, exit=True)
        answer = _read(name, kind, unstructured)
        faulthandler.cancel_dump_traceback_later()


def _read(name: str, kind: str, unstructured: bool) -> tuple:
    """Points, triangles, label values or None, and what the file says of its coordinates."""
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow
    from vtkmodules.vtkFiltersCore import vtkTriangleFilter

    reader, messages = _reader(kind, unstructured), vtkStringOutputWindow()
    vtkOutputWindow.SetInstance(messages)
    reader.SetFileName(name)
    reader.Update()
    if reader.GetErrorCode() or "ERROR" in messages.GetOutput() or (messages.GetOutput() and kind in STRICT):
        sys.exit(1)  # the reader may have spoilt this process's memory
    mesh = reader.GetOutput()
    if unstructured:
        from vtkmodules.vtkFiltersGeometry import vtkGeometryFilter

        mesh = _filtered(vtkGeometryFilter(), mesh)
    mesh = _filtered(vtkTriangleFilter(), mesh)
    points = mesh.GetPoints() and mesh.GetPoints().GetData()
    arrays = (points, mesh.GetPolys().GetConnectivityArray(), mesh.GetPointData().GetArray(LABEL_ARRAY))
    return *(None if array is None else vtk_to_numpy(array) for array in arrays), _stated_space(reader, kind)


def _filtered(algorithm: Any, mesh: Any) -> Any:
    algorithm.SetInputData(mesh)
    algorithm.Update()
    return algorithm.GetOutput()


def _reader(kind: str, unstructured: bool) -> Any:
    if kind == ".vtp":
        from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

        return vtkXMLPolyDataReader()
    from vtkmodules.vtkIOGeometry import vtkOBJReader, vtkSTLReader
    from vtkmodules.vtkIOLegacy import vtkPolyDataReader, vtkUnstructuredGridReader
    from vtkmodules.vtkIOPLY import vtkPLYReader

    legacy = vtkUnstructuredGridReader if unstructured else vtkPolyDataReader
    return {".stl": vtkSTLReader, ".obj": vtkOBJReader, ".ply": vtkPLYReader, ".vtk": legacy}[kind]()


def _stated_space(reader: Any, kind: str) -> str:
    if kind == ".vtp":
        space = reader.GetOutput().GetFieldData().GetAbstractArray("SPACE")
        return f"SPACE={space.GetValue(0)}" if space else ""
    if kind == ".ply":
        comments = reader.GetComments()
        return " ".join(str(comments.GetValue(index)) for index in range(comments.GetNumberOfValues()))
    return str(reader.GetComment() if kind == ".obj" else reader.GetHeader())


if __name__ == "__main__":
    main()
