"""Displacements as Slicer's grid transforms, and back. They are (frames, k, j, i, 3), in LPS, on a grid of nodes."""

from collections.abc import Iterator

import numpy as np
import slicer
from vtkmodules.vtkCommonDataModel import vtkImageData

from robustanatomy.geometry import Grid
from robustanatomy.scene import space
from robustanatomy.scene.nodes import Node
from robustanatomy.scene.volumes import set_voxels, voxels_of


def transformFrames(fields: np.ndarray, nodes: Grid) -> Iterator[Node]:
    """A transform outside the scene for each frame. Each overwrites the last."""
    matrix, image, transform = space.FLIP @ nodes.index_to_lps, vtkImageData(), slicer.vtkOrientedGridTransform()
    image.SetOrigin(matrix[:3, 3])
    image.SetSpacing(*nodes.spacing_mm[::-1])
    matrix[:3, :3], matrix[:3, 3] = matrix[:3, :3] / image.GetSpacing(), 0
    transform.SetGridDirectionMatrix(slicer.util.vtkMatrixFromArray(matrix))
    # Slicer reopens the frames as plain transform nodes with linear interpolation, so they start out as such.
    transform.SetInterpolationModeToLinear()
    vectors, signs = np.empty((*nodes.shape, 3), np.float32), space.flipped(np.ones((*nodes.shape, 3), np.float32))
    transform.SetDisplacementGridData(set_voxels(image, vectors, shared=True))
    node = slicer.vtkMRMLTransformNode()
    node.SetAndObserveTransformToParent(transform)
    for field in fields:
        np.multiply(field, signs, out=vectors)
        yield node


def fieldsOf(sequence: Node) -> tuple[np.ndarray, Grid]:
    frames = map(sequence.GetNthDataNode, range(sequence.GetNumberOfDataNodes()))
    transforms = [frame.GetTransformToParentAs("vtkOrientedGridTransform") for frame in frames]
    fields = np.stack([voxels_of(transform.GetDisplacementGrid()) for transform in transforms], dtype=np.float32)
    fields *= space.flipped(np.ones(fields.shape[1:], np.float32))
    image = transforms[0].GetDisplacementGrid()
    matrix = slicer.util.arrayFromVTKMatrix(transforms[0].GetGridDirectionMatrix()) * (*image.GetSpacing(), 1)
    matrix[:3, 3] = image.GetOrigin()
    return fields, Grid(fields.shape[1:4], space.FLIP @ matrix)
