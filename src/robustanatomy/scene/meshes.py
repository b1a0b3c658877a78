"""Model nodes, to and from the library's surfaces."""

import numpy as np
from slicer.i18n import tr as _
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkTriangleFilter

from ..errors import InputError
from ..geometry.mesh import Surface, normals
from ..limits import MESH_POINTS
from . import space
from .nodes import Node, add_node


def world_surface(node: Node) -> Surface:
    triangulate = vtkTriangleFilter()
    triangulate.SetInputData(node.GetPolyData() or vtkPolyData())
    triangulate.Update()
    mesh = triangulate.GetOutput()
    if not mesh.GetNumberOfPolys():
        raise InputError(_("it has no surface"), _("Give a model made of polygons"), node.GetName())
    MESH_POINTS.check(mesh.GetNumberOfPoints(), node.GetName())
    points = space.to_world(node, space.flipped(vtk_to_numpy(mesh.GetPoints().GetData())))
    return Surface(points, vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3).astype(int))


def to_mesh(surface: Surface, **point_data: np.ndarray) -> vtkPolyData:
    cells, mesh = vtkCellArray(), vtkPolyData()
    cells.SetData(3, numpy_to_vtkIdTypeArray(surface.triangles.astype(np.int64).ravel(), deep=True))
    mesh.SetPolys(cells)
    for name, values in point_data.items():
        array = numpy_to_vtk(np.ascontiguousarray(values), deep=True)
        array.SetName(name)
        mesh.GetPointData().AddArray(array)
    move_points(mesh, surface)
    return mesh


def move_points(mesh: vtkPolyData, surface: Surface) -> None:
    """Give a mesh the points of a surface with the same triangles."""
    points = space.flipped(surface.points).astype(np.float32)
    array = numpy_to_vtk(normals(points, surface.triangles).astype(np.float32), deep=True)
    array.SetName("Normals")
    mesh.GetPointData().SetNormals(array)
    mesh.SetPoints(space.vtk_points(points))


def add_model(name: str, mesh: vtkPolyData) -> Node:
    node = add_node("vtkMRMLModelNode", name)
    node.SetAndObservePolyData(mesh)
    node.CreateDefaultDisplayNodes()
    return node
