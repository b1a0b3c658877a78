"""Putting what the child computed into the scene."""

from collections.abc import Generator, Mapping

import numpy as np
import slicer
from slicer.i18n import tr as _

from robustanatomy.geometry import Volume
from robustanatomy.io.paths import numbered_apart
from robustanatomy.scene.background.jobs import Steps
from robustanatomy.scene.background.tasks import Receive
from robustanatomy.scene.nodes import Node, add_node, additions, in_folder, remove_nodes, unique_name
from robustanatomy.scene.segments import set_segments
from robustanatomy.scene.volumes import add_browser, add_frames, make_sequence, new_sequence, volume_frames
from robustanatomy.shape import Part

from . import Charts, Display
from .Inputs import Source
from .Result import CLIPS, TRANSFORMS, MotionResult
from .Transforms import transformFrames
from .Work import Curves, Frames, Summary


def addDecomposition(name: str, source: Source, receive: Receive) -> Steps:
    """Yields the result as soon as it has one frame to show. Its sequences join the scene when they are whole."""
    summary = yield from receive()
    with additions() as early:
        result = _begin(unique_name(_("{name} decomposition").format(name=name)), source, summary)
    try:
        yield result
        sequences = {role: new_sequence(source.index) for role in ("original", *summary.still, *TRANSFORMS)}
        while isinstance(part := (yield from receive()), Frames):
            volumes = {"original": source.pictures[part.run], **part.volumes}
            frames = {role: volume_frames(run, source.grid) for role, run in volumes.items()}
            frames |= {role: transformFrames(run, summary.nodes) for role, run in part.fields.items()}
            for role, run in frames.items():
                yield from add_frames(sequences[role], source.index.values[part.run], run)
        with in_folder(result.name, earlier=early):
            result.complete({role: (_title(result, role), sequence) for role, sequence in sequences.items()})
            result.keep_report(part)
    except BaseException:
        remove_nodes(early)
        raise
    return result


def addStrainMaps(result: MotionResult, maps: dict[str, tuple[np.ndarray, float]]) -> Generator[None, None, list[Node]]:
    sequences = {}
    for role, (values, _reach) in maps.items():
        sequences[role] = yield from make_sequence(result.index, volume_frames(values, result.grid))
    with in_folder(_("Strain maps"), beside=result.node):
        for role, sequence in sequences.items():
            result.refer(role, result.play(_title(result, role), sequence))
            Display.colourHeatMap(result, role, maps[role][1])
    return list(sequences.values())


def addCarried(
    result: MotionResult,
    drawing: Node,
    parts: tuple[Part, ...],
    zero: int,
    outcome: tuple[np.ndarray, Mapping[tuple[int, int], Curves]],
) -> Generator[None, None, Node]:
    (labels, curves), grid, node = outcome, result.grid, slicer.vtkMRMLSegmentationNode()
    frames = (set_segments(node, parts, [Volume(layer, grid) for layer in layers]) for layers in labels)
    sequence = yield from make_sequence(result.index, frames)
    with in_folder(name := unique_name(_("{name} carried").format(name=drawing.GetName())), beside=result.node):
        result.refer("carried", *result.carried, result.play(name, sequence))
        result.browser.SetSaveChanges(sequence, True)  # or corrections in the Segment Editor would be lost
        proxy = result.browser.GetProxyNode(sequence)
        proxy.GetDisplayNode().SetOpacity2DFill(0.15)
        proxy.SetNodeReferenceID(proxy.GetReferenceImageGeometryReferenceRole(), result.proxy("original").GetID())
        titles = zip(numbered_apart([part.title for part in parts]), ((p.layer, p.value) for p in parts), strict=True)
        Charts.addCurves(result, name, {title: curves[key] for title, key in titles if key in curves}, zero)
    return sequence


def _begin(name: str, source: Source, summary: Summary) -> MotionResult:
    result = MotionResult.begin(name)
    result.set_settings(summary.settings)
    for key, value in summary.facts.items():
        result.set(key, value)
    result.refer("input", source.shown)
    result.refer("browser", source.browser or add_browser(name, result.get("times")))
    for role, picture in {"original": source.pictures[source.frame], **summary.still}.items():
        (frame,) = volume_frames(picture[None], source.grid)
        still = add_node(frame.GetClassName(), _title(result, role))
        still.CopyContent(frame)
        still.CreateDefaultDisplayNodes()
        still.SetAndObserveTransformNodeID(source.shown and source.shown.GetTransformNodeID())
        result.showUntilComplete(role, still)
    Display.matchWindows(result)
    Display.colourHeatMap(result, "heat", float(summary.abnormality.max()))
    Charts.addTimeline(result, summary)
    if summary.region:
        Charts.addCurves(result, _("Region"), {_("Region"): summary.region}, result.zeroFrame)
    return result


def _title(result: MotionResult, role: str) -> str:
    return f"{result.name} - {_titles()[role]}"


def _titles() -> dict[str, str]:
    transforms = (_("Motion transform"), _("Normal transform"), _("Abnormal transform"))
    clips = (view.label for view in Display.VIEWS)
    return dict(zip(CLIPS + TRANSFORMS, (*clips, *transforms), strict=True)) | Display.overlayTitles()
