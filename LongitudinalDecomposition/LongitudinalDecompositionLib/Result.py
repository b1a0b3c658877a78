"""A decomposition as nodes of the scene."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import slicer
from vtkmodules.vtkCommonDataModel import vtkImageData

from robustanatomy.geometry import Grid
from robustanatomy.scene import space
from robustanatomy.scene.nodes import OUTPUT, Node
from robustanatomy.scene.records import Result
from robustanatomy.scene.volumes import Index, add_sequence, own_volume, set_voxels, voxels_of

from .Work import Tracking

CLIPS = ("original", "normal", "abnormal")
TRANSFORMS = ("motion", "normalMotion", "abnormalMotion")  # of each clip; they move the reference frame onto it


class MotionResult(Result):
    """Each sequence has a role: one of CLIPS or TRANSFORMS, "heat", or the name of a strain map."""

    kind = "motion"

    @property
    def browser(self) -> Node:
        return self.part("browser")

    @property
    def eventTable(self) -> Node:
        return self.part("events")

    @property
    def frameTable(self) -> Node:
        return self.part("frames")

    @property
    def events(self) -> list[dict[str, Any]]:
        """The fields of the library's Event, in order of time."""
        return self.get("events")

    @property
    def referenceFrame(self) -> int:
        return self.get("reference")

    @property
    def grid(self) -> Grid:
        return own_volume(self.part("original").GetNthDataNode(0)).grid

    def sequence(self, role: str) -> Node:
        return self.part(role)

    def proxy(self, role: str) -> Node:
        """The node that holds the frame shown."""
        if not self.browser.GetProxyNode(self.part(role)):  # it has been deleted, and the sequence can restore it
            slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(self.browser)
        return self.browser.GetProxyNode(self.part(role))

    @property
    def carried(self) -> list[Node]:
        """The sequences of segmentations that have been carried through the clip."""
        return self.references("carried")

    def play(self, name: str, frames: Iterable[Node]) -> Node:
        """Add a sequence to the browser, under the clip's parent transform."""
        sequence = add_sequence(name, Index.of(self.part("original")), frames, self.browser)
        sequence.SetAttribute(OUTPUT, "true")
        self.browser.GetProxyNode(sequence).SetAndObserveTransformNodeID(self.proxy("original").GetTransformNodeID())
        return sequence

    def placeOf(self, event: dict[str, Any]) -> np.ndarray:
        """In the world's RAS."""
        own = self.grid.to_lps(np.array([[event["slice"], event["row"], event["col"]]]))
        return space.flipped(space.to_world(self.proxy("original"), own))[0]

    def moveCursor(self) -> None:
        """Put the line in the abnormality plot on the frame shown."""
        if (cursor := self.reference("cursor")) and (frame := self.browser.GetSelectedItemNumber()) >= 0:
            times = self.get("times")
            slicer.util.arrayFromTableColumn(cursor, "x")[:] = times[frame] if times else frame
            slicer.util.arrayFromTableColumnModified(cursor, "x")

    def transformFrames(self, fields: list[np.ndarray]) -> Iterator[Node]:
        """A grid transform outside the scene for each frame, from the library's field of each slice."""
        grid, toRas = self.grid, self._fieldToRas().astype(np.float32)
        matrix = space.FLIP @ grid.index_to_lps
        image, transform = vtkImageData(), slicer.vtkOrientedGridTransform()
        image.SetOrigin(matrix[:3, 3])
        image.SetSpacing(*grid.spacing_mm[::-1])
        matrix[:3, :3], matrix[:3, 3] = matrix[:3, :3] / image.GetSpacing(), 0
        transform.SetGridDirectionMatrix(slicer.util.vtkMatrixFromArray(matrix))
        # Slicer reopens the frames as plain transform nodes with linear interpolation, so they start out as such.
        transform.SetInterpolationModeToLinear()
        node = slicer.vtkMRMLTransformNode()
        for slices in zip(*fields, strict=True):
            transform.SetDisplacementGridData(set_voxels(image, np.stack(slices) @ toRas))
            node.SetAndObserveTransformToParent(transform)
            yield node

    def tracking(self) -> Tracking:
        """Read back from the transforms, so that it works in a reopened scene too."""
        sequence, fromRas = self.part("motion"), np.linalg.pinv(self._fieldToRas()).astype(np.float32)
        frames = map(sequence.GetNthDataNode, range(sequence.GetNumberOfDataNodes()))
        grids = (frame.GetTransformToParentAs("vtkOrientedGridTransform").GetDisplacementGrid() for frame in frames)
        fields = np.stack([voxels_of(grid) @ fromRas for grid in grids], axis=1, dtype=np.float32)
        return Tracking(fields, tuple(self.get("spacing")))

    def _fieldToRas(self) -> np.ndarray:
        """(2, 3). By way of pixels, since the analysis may have had another spacing than the node."""
        return space.flipped(self.grid.index_to_lps[:3, :2].T) / np.array(self.get("spacing"))[::-1, None]
