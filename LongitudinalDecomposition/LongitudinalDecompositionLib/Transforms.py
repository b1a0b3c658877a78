"""The library's fields as Slicer's grid transforms, and back."""

from collections.abc import Iterator, Sequence

import numpy as np
import slicer
from vtkmodules.vtkCommonDataModel import vtkImageData

from robustanatomy.geometry import Grid
from robustanatomy.scene import space
from robustanatomy.scene.nodes import Node
from robustanatomy.scene.volumes import set_voxels, voxels_of


def transformFrames(fields: Sequence[np.ndarray], grid: Grid, spacing: Sequence[float]) -> Iterator[Node]:
    """A transform outside the scene for each frame, from the field of each slice. Each overwrites the last."""
    toRas, matrix = _fieldToRas(grid, spacing).astype(np.float32, order="C"), space.FLIP @ grid.index_to_lps
    image, transform = vtkImageData(), slicer.vtkOrientedGridTransform()
    image.SetOrigin(matrix[:3, 3])
    image.SetSpacing(*grid.spacing_mm[::-1])
    matrix[:3, :3], matrix[:3, 3] = matrix[:3, :3] / image.GetSpacing(), 0
    transform.SetGridDirectionMatrix(slicer.util.vtkMatrixFromArray(matrix))
    # Slicer reopens the frames as plain transform nodes with linear interpolation, so they start out as such.
    transform.SetInterpolationModeToLinear()
    vectors = np.empty((*grid.shape, 3), np.float32)
    transform.SetDisplacementGridData(set_voxels(image, vectors, shared=True))
    node = slicer.vtkMRMLTransformNode()
    for slices in zip(*fields, strict=True):
        for field, own in zip(slices, vectors, strict=True):
            np.matmul(field, toRas, out=own)  # row by row, since one long product would wake BLAS's threads
        node.SetAndObserveTransformToParent(transform)
        yield node


def fieldsOf(sequence: Node, grid: Grid, spacing: Sequence[float]) -> np.ndarray:
    """(slices, frames, rows, cols, 2)."""
    fromRas = np.linalg.pinv(_fieldToRas(grid, spacing)).astype(np.float32, order="C")
    fields = np.empty((grid.shape[0], sequence.GetNumberOfDataNodes(), *grid.shape[1:], 2), np.float32)
    for frame in range(fields.shape[1]):
        transform = sequence.GetNthDataNode(frame).GetTransformToParentAs("vtkOrientedGridTransform")
        np.matmul(voxels_of(transform.GetDisplacementGrid()), fromRas, out=fields[:, frame])
    return fields


def _fieldToRas(grid: Grid, spacing: Sequence[float]) -> np.ndarray:
    """(2, 3). By way of pixels, since the analysis may have had another spacing than the node."""
    return space.flipped(grid.index_to_lps[:3, :2].T) / np.array(spacing)[::-1, None]
