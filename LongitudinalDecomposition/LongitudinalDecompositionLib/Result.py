"""A decomposition as nodes of the scene."""

from typing import Any

import numpy as np
import slicer

from robustanatomy.geometry import Grid
from robustanatomy.scene import space
from robustanatomy.scene.nodes import OUTPUT, Node
from robustanatomy.scene.records import Result
from robustanatomy.scene.volumes import Index, add_sequence, own_volume

from .Transforms import fieldsOf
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

    @property
    def index(self) -> Index:
        return Index.of(self.part("original"))

    def play(self, name: str, sequence: Node, beside: Node | None = None) -> Node:
        """Add a sequence to the scene and the browser, under the same transform as a node or else the original."""
        sequence.SetAttribute(OUTPUT, "true")
        proxy = add_sequence(name, sequence, self.browser)
        if beside := beside or (self.reference("original") and self.proxy("original")):
            proxy.SetAndObserveTransformNodeID(beside.GetTransformNodeID())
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

    def tracking(self) -> Tracking:
        """Read back from the transforms, so that it works in a reopened scene too."""
        spacing = tuple(self.get("spacing"))
        return Tracking(fieldsOf(self.part("motion"), self.grid, spacing), spacing)
