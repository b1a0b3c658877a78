"""Putting what the child computed into the scene."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np
from slicer.i18n import tr as _

from robustanatomy.scene.background.jobs import Steps
from robustanatomy.scene.background.tasks import Receive
from robustanatomy.scene.nodes import Node, add_node, additions, in_folder, remove_nodes, store_bytes, unique_name
from robustanatomy.scene.volumes import add_browser, add_frames, make_sequence, new_sequence, volume_frames

from . import Charts, Display
from .Inputs import Source
from .Result import CLIPS, TRANSFORMS, MotionResult
from .Transforms import transformFrames
from .Work import Frames, Summary


def addDecomposition(name: str, source: Source, receive: Receive) -> Steps:
    """Yields the result as soon as it has one frame to show. Its sequences join the scene when they are whole."""
    return (yield from _fill(_("{name} decomposition").format(name=name), source, receive, [], None))


def addComparison(name: str, source: Source, receive: Receive) -> Steps:
    """The default method's result, which refers to that of the paper's. One browser plays both."""
    added: list[Node] = []
    published = yield from _fill(_("{name} as published").format(name=name), source, receive, added, None)
    source = replace(source, browser=published.browser)
    return (yield from _fill(_("{name} decomposition").format(name=name), source, receive, added, published))


def _fill(name: str, source: Source, receive: Receive, added: list[Node], published: MotionResult | None) -> Steps:
    """Added gathers the nodes that are taken out again if this fails or is stopped."""
    try:
        summary = yield from receive()
        with additions() as early:
            result = _begin(unique_name(name), source, summary)
            if published:
                result.refer("published", published.node)
                Charts.addComparison(result, published)
        added += early
        yield result
        sequences = {role: new_sequence(source.index) for role in ("original", *summary.still, *TRANSFORMS)}
        while isinstance(part := (yield from receive()), Frames):
            volumes = {"original": source.pictures[part.run], **part.volumes}
            frames = {role: volume_frames(run, source.grid) for role, run in volumes.items()}
            frames |= {role: transformFrames(run, summary.nodes) for role, run in part.fields.items()}
            for role, run in frames.items():
                yield from add_frames(sequences[role], source.index.values[part.run], run)
        mismatch = volume_frames(summary.mismatch, summary.mismatchNodes)
        sequences["mismatch"] = yield from make_sequence(source.index, mismatch)
        with additions() as late, in_folder(result.name, earlier=early):
            result.complete({role: (_title(result, role), sequence) for role, sequence in sequences.items()})
            Display.colourHeatMap(result, "mismatch", 100)
            result.refer("quality", store_bytes(_("{name} quality").format(name=result.name), summary.quality))
            result.keep_report(part)
        added += late
    except BaseException:
        remove_nodes(added)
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


def addStabilised(result: MotionResult, pictures: np.ndarray) -> Generator[None, None, Node]:
    sequence = yield from make_sequence(result.index, volume_frames(pictures, result.grid))
    with in_folder(_("Without motion"), beside=result.node):
        result.refer("stabilised", result.play(_title(result, "stabilised"), sequence))
    original = result.proxy("original").GetDisplayNode()
    Display.setWindow(result.proxy("stabilised"), original.GetWindow(), original.GetLevel())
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
