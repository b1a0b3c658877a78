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

from . import Carrying, Display, Filling, Measuring, Work
from .Inputs import Source, drawnOn, frameShown, picturesOf, pointsOn, readCine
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
        work = partial(Work.decompose, _request(source, settings, region, keepOverlays))
        return run(Task(work, partial(Filling.addDecomposition, cine.GetName(), source), (cine, region)))

    def compare(
        self,
        cine: Node,
        settings: motion.MotionSettings = motion.MotionSettings(),  # noqa: B008 - frozen
        region: Node | None = None,
        *,
        keepOverlays: bool = False,
        run: Run = run_and_wait,
    ) -> MotionResult:
        """The default method's result, whatever the settings name. Its `published` is that of the paper's method."""
        source = readCine(cine)
        work = partial(Work.compare, _request(source, settings, region, keepOverlays))
        return run(Task(work, partial(Filling.addComparison, cine.GetName(), source), (cine, region)))

    def mapStrain(self, result: MotionResult, *, run: Run = run_and_wait) -> list[Node]:
        """Sequences of the change of area or volume, the largest and smallest principal strain, and distortion."""
        work = partial(Measuring.strainMaps, result.tracking(), result.zeroFrame)
        return run(Task(work, partial(Filling.addStrainMaps, result), (result.node, result.browser)))

    def stabilise(self, result: MotionResult, *, run: Run = run_and_wait) -> Node:
        """A sequence of the clip with its motion taken out: all tissue stays where it is in the reference frame."""
        work = partial(Measuring.stabilise, result.tracking(), picturesOf(result.sequence("original")))
        return run(Task(work, partial(Filling.addStabilised, result), (result.node, result.browser)))

    def carry(self, result: MotionResult, drawing: Node, frame: int | None = None, *, run: Run = run_and_wait) -> Node:
        """A sequence of segmentations or of points from what was drawn on one frame, by default the one shown.

        Their paths and ranges join the result, and so do the envelope, size and strain of segments.
        """
        count = result.browser.GetNumberOfItems()
        if frame is None:  # the Segment Editor shows the source volume, which another browser may be playing
            role = slicer.vtkMRMLSegmentationNode.GetReferenceImageGeometryReferenceRole()
            frame = frameShown(drawing.GetNodeReference(role), count)
        frame = result.browser.GetSelectedItemNumber() if frame is None else frame
        if not 0 <= frame < count:
            remedy = _("Give a frame from 0 to {last}").format(last=count - 1)
            raise InputError(_("there is no frame {number}").format(number=frame), remedy)
        chosen, original = result.settings(motion.MotionSettings).zero_frame, result.proxy("original")
        zero = frame if chosen is None else chosen
        work: partial
        if drawing.IsA("vtkMRMLMarkupsFiducialNode"):
            names, points = pointsOn(drawing, result.grid, original)
            work = partial(Measuring.follow, result.tracking(), points, frame, result.referenceFrame)
            fill = partial(Carrying.addPoints, result, drawing, names, zero)
        else:
            parts, layers = drawnOn(drawing, result.grid, original)
            work = partial(Measuring.carry, result.tracking(), layers, frame, zero)
            fill = partial(Carrying.addSegments, result, drawing, parts, zero)
        return run(Task(work, fill, (result.node, result.browser, drawing)))


def _request(source: Source, settings: motion.MotionSettings, region: Node | None, keepOverlays: bool) -> Work.Request:
    mask = (drawnOn(region, source.grid, source.shown)[1] != 0).max(axis=0) if region else None
    return Work.Request(source.clip, source.grid, source.frame, settings, mask, keepOverlays)
