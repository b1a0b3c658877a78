"""A decomposition as nodes of the scene."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import slicer

from robustanatomy.geometry import Grid
from robustanatomy.scene import space
from robustanatomy.scene.nodes import OUTPUT, Node, Stored
from robustanatomy.scene.records import Result
from robustanatomy.scene.volumes import Index, add_browser, add_sequence, own_volume

from .Inputs import frameShown, multiVolumeDisplay
from .Measuring import Tracking
from .Transforms import fieldsOf

CLIPS = ("original", "normal", "abnormal")
TRANSFORMS = ("motion", "normalMotion", "abnormalMotion")  # of each clip; they move the reference frame onto it
PROXY = "RobustAnatomy.Proxy"  # a sequence's reference, which outlasts the browser


class MotionResult(Result):
    """Each sequence has a role: one of CLIPS or TRANSFORMS, "heat", "mismatch", "stabilised", or a strain map's."""

    kind = "motion"

    @classmethod
    def begin(cls, name: str) -> Self:
        """A result without sequences, which is left out of a saved scene until it is complete."""
        result = cls.create(name)
        result.node.SetSaveWithScene(False)
        return result

    @property
    def isComplete(self) -> bool:
        return bool(self.node.GetSaveWithScene())

    def showUntilComplete(self, role: str, still: Node) -> None:
        """The volume then becomes the sequence's proxy node."""
        self.refer(f"{role}Still", still)

    def complete(self, sequences: Mapping[str, tuple[str, Node]]) -> None:
        """Give it a name and a sequence for each role."""
        with slicer.util.NodeModify(self.browser), slicer.util.NodeModify(self.node):
            for role, (name, sequence) in sequences.items():
                self.refer(role, self.play(name, sequence, self.reference(f"{role}Still")))
        self.node.SetSaveWithScene(True)
        if (frame := frameShown(self.reference("input"), self.browser.GetNumberOfItems())) is not None:
            self.browser.SetSelectedItemNumber(frame)

    @property
    def browser(self) -> Node:
        """The input's, so that one clock drives it and its results. If that is deleted, the result gets its own."""
        if not self.reference("browser") and (sequences := self.references("sequences")):
            browser = add_browser(self.name, self.get("times"))
            for sequence in sequences:
                add_sequence(sequence.GetName(), sequence, browser, sequence.GetNodeReference(PROXY))
                browser.SetSaveChanges(sequence, sequence in self.carried)
            self.refer("browser", browser)
        return self.part("browser")

    @property
    def eventTable(self) -> Node:
        return self.part("events")

    @property
    def cycleTable(self) -> Node:
        return self.part("cycles")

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
    def isVolume(self) -> bool:
        """Whether motion was followed through the slices."""
        return len(self.get("spacing")) == 3

    @property
    def published(self) -> "MotionResult | None":
        """The result of the paper's method, if it was run beside this one."""
        node = self.reference("published")
        return MotionResult(node) if node else None

    @property
    def grid(self) -> Grid:
        return own_volume(self.proxy("original")).grid

    @property
    def worldGrid(self) -> Grid:
        return space.moved(self.grid, space.world_matrix(self.proxy("original"), self.grid))

    @property
    def measuredGrid(self) -> Grid:
        """In the world, with the spacing that the analysis was given."""
        matrix, spacing = self.worldGrid.index_to_lps.copy(), self.get("spacing")[::-1]
        matrix[:3, : len(spacing)] *= spacing / np.linalg.norm(matrix[:3, : len(spacing)], axis=0)
        return Grid(self.grid.shape, matrix)

    def sequence(self, role: str) -> Node:
        return self.part(role)

    def proxy(self, role: str) -> Node:
        """The node that holds the frame shown."""
        if not self.isComplete:
            return self.part(f"{role}Still")
        if not self.browser.GetProxyNode(self.part(role)):  # it has been deleted, and the sequence can restore it
            slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(self.browser)
        return self.browser.GetProxyNode(self.part(role))

    @property
    def carried(self) -> list[Node]:
        """The sequences of segmentations and of points that have been carried through the clip."""
        return self.references("carried")

    @property
    def envelopes(self) -> list[Node]:
        """For each carried segmentation, one of all that its segments cover in any frame."""
        return self.references("envelopes")

    @property
    def ranges(self) -> list[dict[str, Any]]:
        """Of each carried segment and point: its name, range along R, A and S, envelope, and whether it is doubtful."""
        return self.get("ranges", [])

    @property
    def index(self) -> Index:
        return Index.of(self.part("original"))

    def play(self, name: str, sequence: Node, proxy: Node | None = None) -> Node:
        """Add a sequence to the scene and the browser, under the same transform as the original."""
        sequence.SetAttribute(OUTPUT, "true")
        proxy = add_sequence(name, sequence, self.browser, proxy)
        proxy.SetAndObserveTransformNodeID(self.proxy("original").GetTransformNodeID())
        sequence.SetNodeReferenceID(PROXY, proxy.GetID())
        self.refer("sequences", *self.references("sequences"), sequence)
        return sequence

    def placeOf(self, event: dict[str, Any]) -> np.ndarray:
        """In the world's RAS."""
        return self.placeAt((event["slice"], event["row"], event["col"]))

    def placeAt(self, kji: Sequence[float]) -> np.ndarray:
        return space.flipped(space.to_world(self.proxy("original"), self.grid.to_lps(np.array([kji]))))[0]

    def followBrowser(self) -> None:
        """Put the line in the abnormality plot on the frame shown, and a MultiVolume, which no browser can play."""
        if (frame := self.browser.GetSelectedItemNumber()) < 0:
            return
        if self.isComplete and (display := multiVolumeDisplay(self.reference("input"))):
            display.SetFrameComponent(frame)
        if cursor := self.reference("cursor"):
            times = self.get("times")
            slicer.util.arrayFromTableColumn(cursor, "x")[:] = times[frame] if times else frame
            slicer.util.arrayFromTableColumnModified(cursor, "x")

    @property
    def zeroFrame(self) -> int:
        """Of strain. A result that does not name one was measured from its reference frame."""
        return self.referenceFrame if self.get("zero") is None else self.get("zero")

    def tracking(self) -> Tracking:
        """Read back from the transforms, so that it works in a reopened scene too."""
        quality = Stored.of(node).read() if (node := self.reference("quality")) else None
        return Tracking(*fieldsOf(self.part("motion")), self.grid, tuple(self.get("spacing")), quality)
