"""Putting what the child computed into the scene."""

from dataclasses import asdict

import numpy as np
import slicer
from slicer.i18n import tr as _

from robustanatomy.geometry import Volume
from robustanatomy.motion import RegionCurves
from robustanatomy.scene.nodes import OUTPUT, Node, add_node, in_folder, unique_name
from robustanatomy.scene.segments import set_segments
from robustanatomy.scene.volumes import add_sequence, volume_frames
from robustanatomy.shape import Part

from . import Charts, Display
from .Inputs import Source
from .Result import TRANSFORMS, MotionResult
from .Work import Decomposed

DEFAULT_FPS = 15.0  # where the frame times are unknown


def addDecomposition(name: str, source: Source, outcome: Decomposed) -> MotionResult:
    analysis = outcome.analysis
    with in_folder(name := unique_name(_("{name} decomposition").format(name=name))):
        result = MotionResult.create(name)
        result.set_settings(analysis.settings)
        result.set("finding", analysis.finding)
        result.set("reference", analysis.reference)
        result.set("spacing", analysis.slices[0].spacing)
        result.set("times", analysis.cine.times_s)
        result.set("unit", analysis.length_unit)
        result.set("events", [asdict(event) for event in analysis.events])
        rhythms = analysis.slices[len(analysis.slices) // 2].rhythms
        result.set("rates", [rhythm.rate_per_minute for rhythm in rhythms if rhythm.rate_per_minute])
        _addClips(result, source, outcome)
        titles = (_("{name} motion"), _("{name} normal motion"), _("{name} abnormal motion"))
        for role, title, field in zip(TRANSFORMS, titles, ("displacement", "normal", "abnormal"), strict=True):
            frames = result.transformFrames([getattr(part, field) for part in analysis.slices])
            result.refer(role, result.play(title.format(name=name), frames))
        Charts.addTimeline(result, analysis)
        Charts.addCurves(result, _("Region"), [(_("Region"), curves) for curves in analysis.curves])
        result.keep_report(outcome.page)
    return result


def addStrainMaps(result: MotionResult, maps: dict[str, np.ndarray]) -> list[Node]:
    with in_folder(_("Strain maps"), beside=result.node):
        return [_addHeatMap(result, role, values) for role, values in maps.items()]


def addCarried(
    result: MotionResult, name: str, parts: tuple[Part, ...], outcome: tuple[np.ndarray, list[list[RegionCurves]]]
) -> Node:
    (labels, curves), grid, node = outcome, result.grid, slicer.vtkMRMLSegmentationNode()
    with in_folder(name := unique_name(_("{name} carried").format(name=name)), beside=result.node):
        frames = (set_segments(node, parts, [Volume(layer, grid) for layer in layers]) for layers in labels)
        sequence = result.play(name, frames)
        result.browser.SetSaveChanges(sequence, True)  # or corrections in the Segment Editor would be lost
        result.browser.GetProxyNode(sequence).GetDisplayNode().SetOpacity2DFill(0.15)
        result.refer("carried", *result.carried, sequence)
        named = [(part.title, one) for part in parts for one in curves[part.layer] if one.label == part.value]
        Charts.addCurves(result, name, named)
    return sequence


def _addClips(result: MotionResult, source: Source, outcome: Decomposed) -> None:
    name, times, pixels = result.name, outcome.analysis.cine.times_s, source.clip.pixels
    browser = add_node("vtkMRMLSequenceBrowserNode", _("{name} browser").format(name=name))
    result.refer("browser", browser)
    frames = volume_frames(pixels[..., :3] if pixels.shape[-1] >= 3 else pixels[..., 0], source.grid)
    result.refer("original", add_sequence(_("{name} original").format(name=name), source.index, frames, browser))
    result.sequence("original").SetAttribute(OUTPUT, "true")
    result.proxy("original").SetAndObserveTransformNodeID(source.shown and source.shown.GetTransformNodeID())
    browser.SetPlaybackRateFps(DEFAULT_FPS if times is None else 1 / np.diff(times).mean())
    browser.SetSelectedItemNumber(result.referenceFrame)
    for role, title in (("normal", _("{name} normal")), ("abnormal", _("{name} abnormal"))):
        frames = volume_frames(getattr(outcome.movies, role), source.grid)
        result.refer(role, result.play(title.format(name=name), frames))
    Display.matchWindows(result)
    _addHeatMap(result, "heat", outcome.movies.heat)


def _addHeatMap(result: MotionResult, role: str, values: np.ndarray) -> Node:
    name = f"{result.name}: {Display.overlayTitles()[role]}"
    result.refer(role, sequence := result.play(name, volume_frames(values, result.grid)))
    Display.colourHeatMap(result, role, values)
    return sequence
