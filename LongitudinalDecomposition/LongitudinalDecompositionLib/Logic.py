from collections.abc import Sequence
from functools import partial
from pathlib import Path

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from robustanatomy import io, motion
from robustanatomy.errors import InputError
from robustanatomy.scene.background.tasks import Run, Task, run_and_wait
from robustanatomy.scene.nodes import Node, unique_name
from robustanatomy.scene.records import Record
from robustanatomy.scene.views import show_in_usual_views
from robustanatomy.scene.volumes import add_cine

from . import Display, Filling, Work
from .Inputs import drawnOn, frameShown, readCine
from .Result import MotionResult


class LongitudinalDecompositionLogic(ScriptedLoadableModuleLogic):
    """Nodes in, new nodes out. Calls that take `run` wait and return their result, unless a panel passes its own."""

    show = staticmethod(Display.show)
    goToEvent = staticmethod(Display.goToEvent)

    def loadSample(self) -> Node:
        """A generated sequence with a few odd beats. The panel selects it."""
        return self._offer(_("Phantom"), motion.sample_cine())

    def loadCine(self, paths: Sequence[Path]) -> Node:
        """A sequence from the files of one clip. The panel selects it."""
        return self._offer(_("Cine"), io.read_cine(paths))

    def _offer(self, name: str, cine: motion.Cine) -> Node:
        sequence, proxy = add_cine(unique_name(name), cine)
        Record(self.getParameterNode()).refer("cine", sequence)
        show_in_usual_views(proxy)
        sequences = slicer.modules.sequences
        sequences.showSequenceBrowser(sequences.logic().GetFirstBrowserNodeForProxyNode(proxy))
        return sequence

    def decompose(
        self,
        cine: Node,
        settings: motion.MotionSettings = motion.MotionSettings(),  # noqa: B008 - frozen
        region: Node | None = None,
        *,
        keepOverlays: bool = False,
        run: Run = run_and_wait,
    ) -> MotionResult:
        """Cine is a Sequence, its proxy or a MultiVolume. Region is an ROI, closed curve, segmentation or label map."""
        source = readCine(cine)
        mask = (drawnOn(region, source.grid, source.shown)[1] != 0).max(axis=0) if region else None
        fill = partial(Filling.addDecomposition, cine.GetName(), source)
        work = partial(Work.decompose, source.clip, source.grid, source.frame, settings, mask, keepOverlays)
        return run(Task(work, fill, (cine, region)))

    def mapStrain(self, result: MotionResult, *, run: Run = run_and_wait) -> list[Node]:
        """Sequences of area change, the two principal strains and |mu|."""
        work = partial(Work.strainMaps, result.tracking(), result.zeroFrame)
        return run(Task(work, partial(Filling.addStrainMaps, result), (result.node, result.browser)))

    def carry(self, result: MotionResult, drawing: Node, frame: int | None = None, *, run: Run = run_and_wait) -> Node:
        """A sequence of segmentations from what was drawn on one frame, by default the one shown.

        The charts of their area and strain join the result's.
        """
        count = result.browser.GetNumberOfItems()
        if frame is None:  # the Segment Editor shows the source volume, which another browser may be playing
            role = slicer.vtkMRMLSegmentationNode.GetReferenceImageGeometryReferenceRole()
            frame = frameShown(drawing.GetNodeReference(role), count)
        frame = result.browser.GetSelectedItemNumber() if frame is None else frame
        if not 0 <= frame < count:
            remedy = _("Give a frame from 0 to {last}").format(last=count - 1)
            raise InputError(_("there is no frame {number}").format(number=frame), remedy)
        parts, layers = drawnOn(drawing, result.grid, result.proxy("original"))
        chosen = result.settings(motion.MotionSettings).zero_frame
        zero = frame if chosen is None else chosen
        fill = partial(Filling.addCarried, result, drawing, parts, zero)
        work = partial(Work.carry, result.tracking(), layers, frame, zero)
        return run(Task(work, fill, (result.node, result.browser, drawing)))
