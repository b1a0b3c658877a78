"""Putting what the child computed into the scene."""

from collections.abc import Generator, Iterable
from dataclasses import asdict

import numpy as np
import slicer
from slicer.i18n import tr as _

from robustanatomy.geometry import Volume
from robustanatomy.io.paths import numbered_apart
from robustanatomy.motion import CineAnalysis, RegionCurves
from robustanatomy.scene.nodes import Node, add_node, in_folder, unique_name
from robustanatomy.scene.segments import set_segments
from robustanatomy.scene.volumes import make_sequence, volume_frames
from robustanatomy.shape import Part

from . import Charts, Display
from .Inputs import Source
from .Result import CLIPS, TRANSFORMS, MotionResult
from .Transforms import transformFrames
from .Work import Decomposed

DEFAULT_FPS = 15.0  # where the frame times are unknown


def addDecomposition(name: str, source: Source, outcome: Decomposed) -> Generator[None, None, MotionResult]:
    analysis, sequences = outcome.analysis, {}
    for role, frames in _frames(source, outcome).items():
        sequences[role] = yield from make_sequence(source.index, frames)
    with in_folder(name := unique_name(_("{name} decomposition").format(name=name))):
        result = MotionResult.create(name)
        _describe(result, analysis)
        result.refer("browser", add_node("vtkMRMLSequenceBrowserNode", _("{name} browser").format(name=name)))
        for role, sequence in sequences.items():
            result.refer(role, result.play(f"{name} - {_titles()[role]}", sequence, source.shown))
        times = analysis.cine.times_s
        result.browser.SetPlaybackRateFps(DEFAULT_FPS if times is None else 1 / np.diff(times).mean())
        result.browser.SetSelectedItemNumber(result.referenceFrame)
        Display.matchWindows(result)
        Display.colourHeatMap(result, "heat", max(float(part.abnormality.max()) for part in analysis.slices))
        Charts.addTimeline(result, analysis)
        Charts.addCurves(result, _("Region"), [(_("Region"), curves) for curves in analysis.curves])
        result.keep_report(outcome.page)
    return result


def addStrainMaps(result: MotionResult, maps: dict[str, tuple[np.ndarray, float]]) -> Generator[None, None, list[Node]]:
    sequences = {}
    for role, (values, _reach) in maps.items():
        sequences[role] = yield from make_sequence(result.index, volume_frames(values, result.grid))
    with in_folder(_("Strain maps"), beside=result.node):
        for role, sequence in sequences.items():
            result.refer(role, result.play(f"{result.name} - {_titles()[role]}", sequence))
            Display.colourHeatMap(result, role, maps[role][1])
    return list(sequences.values())


def addCarried(
    result: MotionResult, name: str, parts: tuple[Part, ...], outcome: tuple[np.ndarray, list[list[RegionCurves]]]
) -> Generator[None, None, Node]:
    (labels, curves), grid, node = outcome, result.grid, slicer.vtkMRMLSegmentationNode()
    frames = (set_segments(node, parts, [Volume(layer, grid) for layer in layers]) for layers in labels)
    sequence = yield from make_sequence(result.index, frames)
    with in_folder(name := unique_name(_("{name} carried").format(name=name)), beside=result.node):
        result.refer("carried", *result.carried, result.play(name, sequence))
        result.browser.SetSaveChanges(sequence, True)  # or corrections in the Segment Editor would be lost
        result.browser.GetProxyNode(sequence).GetDisplayNode().SetOpacity2DFill(0.15)
        titles = zip(numbered_apart([part.title for part in parts]), parts, strict=True)
        named = [(title, one) for title, part in titles for one in curves[part.layer] if one.label == part.value]
        Charts.addCurves(result, name, named)
    return sequence


def _frames(source: Source, outcome: Decomposed) -> dict[str, Iterable[Node]]:
    pixels, slices = source.clip.pixels, outcome.analysis.slices
    clips = {"original": pixels[..., :3] if pixels.shape[-1] >= 3 else pixels[..., 0], **vars(outcome.movies)}
    frames = {role: volume_frames(clip, source.grid) for role, clip in clips.items()}
    for role, field in zip(TRANSFORMS, ("displacement", "normal", "abnormal"), strict=True):
        frames[role] = transformFrames([getattr(part, field) for part in slices], source.grid, slices[0].spacing)
    return frames


def _describe(result: MotionResult, analysis: CineAnalysis) -> None:
    result.set_settings(analysis.settings)
    result.set("finding", analysis.finding)
    result.set("reference", analysis.reference)
    result.set("spacing", analysis.slices[0].spacing)
    result.set("times", analysis.cine.times_s)
    result.set("unit", analysis.length_unit)
    result.set("events", [asdict(event) for event in analysis.events])
    kept = ("verdict", "rank_before", "rank_after", "folds")
    result.set("slices", [{name: getattr(part, name) for name in kept} for part in analysis.slices])
    rhythms = analysis.slices[len(analysis.slices) // 2].rhythms
    result.set("rates", [rhythm.rate_per_minute for rhythm in rhythms if rhythm.rate_per_minute])


def _titles() -> dict[str, str]:
    transforms = (_("Motion transform"), _("Normal transform"), _("Abnormal transform"))
    clips = (view.label for view in Display.VIEWS)
    return dict(zip(CLIPS + TRANSFORMS, (*clips, *transforms), strict=True)) | Display.overlayTitles()
