"""Between Slicer's RAS, with its parent transforms, and the library's LPS."""

import numpy as np
import slicer
from slicer.i18n import tr as _
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonMath import vtkMatrix4x4
from vtkmodules.vtkCommonTransforms import vtkGeneralTransform

from ..errors import InputError
from ..geometry import Grid
from .nodes import Node

FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])  # RAS to LPS, and back
FIT_SAMPLES = 9  # along each axis: plenty for the twelve numbers of an affine map


def flipped(points: np.ndarray) -> np.ndarray:
    """Points or vectors (..., 3) in RAS as LPS, or the other way round."""
    return np.asarray(points) * np.array([-1, -1, 1], np.float32)


def ijk_to_ras(grid: Grid) -> vtkMatrix4x4:
    return slicer.util.vtkMatrixFromArray(FLIP @ grid.index_to_lps)


def world_transform(node: Node | None) -> vtkGeneralTransform:
    """From the node's own coordinates to the world's, in RAS."""
    transform = vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(node and node.GetParentTransformNode(), None, transform)
    return transform


def is_warped(node: Node) -> bool:
    parent = node.GetParentTransformNode()
    return bool(parent) and not parent.IsTransformToWorldLinear()


def to_world(node: Node | None, points_lps: np.ndarray) -> np.ndarray:
    """Where points (n, 3) in the node's own coordinates are shown."""
    return _through(world_transform(node), points_lps)


def from_world(node: Node | None, points_lps: np.ndarray) -> np.ndarray:
    transform = world_transform(node)
    transform.Inverse()
    return _through(transform, points_lps)


def world_matrix(node: Node | None, grid: Grid) -> np.ndarray:
    """The node's parent transforms as one matrix in LPS: exact if they are linear, else their best fit on the grid."""
    matrix = np.eye(4)
    if node and node.GetParentTransformNode():
        points = lattice(grid, FIT_SAMPLES)
        matrix[:3] = np.linalg.lstsq(np.c_[points, np.ones(len(points))], to_world(node, points))[0].T
    return matrix


def moved(grid: Grid, matrix: np.ndarray) -> Grid:
    return Grid(grid.shape, matrix @ grid.index_to_lps)


def control_points(markups: Node) -> np.ndarray:
    """The points (n, 3) that have been placed, in world LPS."""
    placed = [
        markups.GetNthControlPointPositionWorld(n)
        for n in range(markups.GetNumberOfControlPoints())
        if markups.GetNthControlPointPositionStatus(n) == markups.PositionDefined
    ]
    return flipped(np.reshape(placed, (-1, 3)))


def box_grid(roi: Node) -> Grid:
    """A markups ROI as a single voxel in world LPS."""
    if not min(roi.GetSize()) > 0:
        raise InputError(_("this box has not been drawn yet"), _("Place it in a view, or choose None"), roi.GetName())
    matrix = slicer.util.arrayFromVTKMatrix(roi.GetObjectToWorldMatrix())
    return Grid((1, 1, 1), FLIP @ matrix @ np.diag([*roi.GetSize(), 1]))


def lattice(grid: Grid, count: int) -> np.ndarray:
    """Points (count ** 3, 3) spread over a grid up to its outer faces, so that a single slice has a thickness."""
    axes = [np.linspace(-0.5, size - 0.5, count) for size in grid.shape]
    return grid.to_lps(np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3))


def vtk_points(points: np.ndarray) -> vtkPoints:
    result = vtkPoints()
    result.SetData(numpy_to_vtk(np.ascontiguousarray(points), deep=True))
    return result


def _through(transform: vtkGeneralTransform, points_lps: np.ndarray) -> np.ndarray:
    result = vtkPoints()
    result.SetDataTypeToDouble()
    transform.TransformPoints(vtk_points(flipped(np.asarray(points_lps, float))), result)
    return flipped(vtk_to_numpy(result.GetData()))
