"""Putting carried segments and points into the scene, with their paths and the envelopes that segments sweep."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import slicer
from slicer.i18n import tr as _

from robustanatomy.geometry import Volume
from robustanatomy.io.paths import numbered_apart
from robustanatomy.motion import envelopes
from robustanatomy.scene import space
from robustanatomy.scene.nodes import OUTPUT, Node, in_folder, unique_name
from robustanatomy.scene.segments import add_segmentation, colour_of, set_segments
from robustanatomy.scene.volumes import make_sequence
from robustanatomy.shape import Part

from . import Charts
from .Measuring import Curves
from .Result import MotionResult


def addSegments(
    result: MotionResult,
    drawing: Node,
    parts: tuple[Part, ...],
    zero: int,
    outcome: tuple[np.ndarray, Mapping[tuple[int, int], Curves]],
) -> Generator[None, None, Node]:
    (labels, curves), grid, node = outcome, result.grid, slicer.vtkMRMLSegmentationNode()
    frames = (set_segments(node, parts, [Volume(layer, grid) for layer in layers]) for layers in labels)
    sequence = yield from make_sequence(result.index, frames)
    titled = dict(zip(numbered_apart([part.title for part in parts]), parts, strict=True))
    regions = {title: curves[key] for title, part in titled.items() if (key := (part.layer, part.value)) in curves}
    swept = {}
    for title, part in titled.items():
        swept[title] = envelopes.swept(layers[part.layer] == part.value for layers in labels)
        yield
    with in_folder(name := _name(drawing), beside=result.node):
        proxy = _play(result, name, sequence)
        result.browser.SetSaveChanges(sequence, True)  # or corrections in the Segment Editor would be lost
        proxy.GetDisplayNode().SetOpacity2DFill(0.15)
        proxy.SetNodeReferenceID(proxy.GetReferenceImageGeometryReferenceRole(), result.proxy("original").GetID())
        _addEnvelopes(result, drawing, titled, swept)
        voxel = result.measuredGrid.voxel_mm3
        Charts.addPaths(result, name, regions, zero, {title: float(one.sum() * voxel) for title, one in swept.items()})
        Charts.addCurves(result, name, regions, zero)
    return sequence


def addPoints(
    result: MotionResult, drawing: Node, names: Sequence[str], zero: int, paths: Sequence[Curves]
) -> Generator[None, None, Node]:
    places = np.stack([space.flipped(result.grid.to_lps(path["centre"])) for path in paths], axis=1)
    sequence = yield from make_sequence(result.index, _pointFrames(names, places))
    with in_folder(name := _name(drawing), beside=result.node):
        _play(result, name, sequence).SetLocked(True)
        Charts.addPaths(result, name, dict(zip(numbered_apart(list(names)), paths, strict=True)), zero, {})
    return sequence


def _name(drawing: Node) -> str:
    return unique_name(_("{name} carried").format(name=drawing.GetName()))


def _play(result: MotionResult, name: str, sequence: Node) -> Node:
    result.refer("carried", *result.carried, result.play(name, sequence))
    return result.browser.GetProxyNode(sequence)


def _pointFrames(names: Sequence[str], places: np.ndarray) -> Iterator[Node]:
    node = slicer.vtkMRMLMarkupsFiducialNode()
    node.SetLocked(True)
    for name in names:
        node.AddControlPoint(0, 0, 0, name)
    for frame in places:
        for number, place in enumerate(frame):
            node.SetNthControlPointPosition(number, *place)
        yield node


def _addEnvelopes(
    result: MotionResult, drawing: Node, titled: Mapping[str, Part], swept: Mapping[str, np.ndarray]
) -> None:
    """Each on a layer of its own, since they overlap."""
    parts = [
        replace(part, name=_("{name} envelope").format(name=title), value=1, colour=colour_of(part), layer=layer)
        for layer, (title, part) in enumerate(titled.items())
    ]
    layers = [Volume(swept[title], result.grid) for title in titled]
    node = add_segmentation(_("{name} envelope").format(name=drawing.GetName()), parts, layers)
    node.SetAttribute(OUTPUT, "true")
    node.SetAndObserveTransformNodeID(result.proxy("original").GetTransformNodeID())
    node.GetDisplayNode().SetVisibility2DFill(False)
    node.GetDisplayNode().SetSliceIntersectionThickness(2)
    node.SetDisplayVisibility(result.get("envelope", False))
    result.refer("envelopes", *result.envelopes, node)
