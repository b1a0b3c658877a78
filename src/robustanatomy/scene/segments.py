"""Segmentation, label map and model nodes, to and from the library's cases."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import slicer
from slicer.i18n import tr as _

from ..errors import InputError, concerning
from ..geometry import Grid, Volume
from ..geometry.parts import Part, label_values
from ..shape.cases import Case
from . import space
from .meshes import world_surface
from .nodes import Node, add_node
from .volumes import from_oriented, in_world, own_volume, to_oriented

LABELMAP = "Binary labelmap"
LABEL_CLASSES = ("vtkMRMLSegmentationNode", "vtkMRMLLabelMapVolumeNode")
CASE_CLASSES = (*LABEL_CLASSES, "vtkMRMLModelNode")
# Room for what repair adds on each side of the segments, as a share of their size. A whole CT a case is too much.
MARGIN = 0.5
PART_COLOURS = (  # for parts that came without one
    (0.50, 0.68, 0.50),
    (0.95, 0.84, 0.57),
    (0.69, 0.48, 0.40),
    (0.44, 0.72, 0.82),
    (0.85, 0.40, 0.31),
    (0.75, 0.60, 0.85),
    (0.56, 0.93, 0.56),
    (0.95, 0.65, 0.75),
    (0.35, 0.45, 0.75),
)


def world_case(node: Node) -> Case:
    """Where the node is shown, under its parent transforms."""
    if node.IsA("vtkMRMLModelNode"):
        return Case.from_surface(node.GetName(), world_surface(node))
    case = own_labels(node)
    return replace(case, labels=tuple(in_world(layer, node, smooth=False) for layer in case.labels))


def own_labels(node: Node) -> Case:
    """A segmentation or label map in its own coordinates. Empty segments are left out."""
    with concerning(node.GetName()):
        if not any(map(node.IsA, LABEL_CLASSES)):
            raise InputError(_("it holds no labels"), _("Give a segmentation or a label map"))
        case = _segmentation_case(node) if node.IsA("vtkMRMLSegmentationNode") else _label_map_case(node)
        if not case.parts:
            raise InputError(_("it is empty: no voxel has a label"), _("Segment it, or leave it out"))
    return case


def labels_at(node: Node, sheets_lps: Iterable[np.ndarray]) -> tuple[tuple[Part, ...], np.ndarray]:
    """A segmentation's or label map's parts, and its values (layers, sheets, n) at sheets of world points (n, 3)."""
    case, sheets = own_labels(node), []
    grid = case.labels[0].grid
    for points in sheets_lps:
        kji = np.rint(grid.to_kji(space.from_world(node, points))).astype(int)
        inside = ((kji >= 0) & (kji < grid.shape)).all(axis=1)
        sheets.append(np.zeros((len(case.labels), len(kji)), np.int32))
        sheets[-1][:, inside] = [layer.voxels[tuple(kji[inside].T)] for layer in case.labels]
    return case.parts, np.stack(sheets, axis=1)


def set_segments(node: Node, parts: Sequence[Part], layers: Sequence[Volume]) -> Node:
    segmentation = node.GetSegmentation()
    segmentation.RemoveAllSegments()
    kind = np.uint8 if all(0 <= part.value <= 255 for part in parts) else np.int32
    images = [to_oriented(Volume(layer.voxels.astype(kind, copy=False), layer.grid)) for layer in layers]
    converter = slicer.vtkSegmentationConverter
    geometry = converter.SerializeImageGeometry(images[0])
    segmentation.SetConversionParameter(converter.GetReferenceImageGeometryParameterName(), geometry)
    for number, part in enumerate(parts, 1):
        segment = slicer.vtkSegment()
        segment.SetName(part.title)
        segment.SetColor(colour_of(part))
        segment.SetLabelValue(part.value)
        segment.AddRepresentation(LABELMAP, images[part.layer])
        segmentation.AddSegment(segment, f"Segment_{number}")
    return node


def add_segmentation(name: str, parts: Sequence[Part], layers: Sequence[Volume]) -> Node:
    node = add_node("vtkMRMLSegmentationNode", name)
    node.CreateDefaultDisplayNodes()
    return set_segments(node, parts, layers)


def colour_of(part: Part) -> tuple[float, float, float]:
    return part.colour or PART_COLOURS[(part.value - 1) % len(PART_COLOURS)]


def _label_map_case(node: Node) -> Case:
    case = Case.from_labels(node.GetName(), own_volume(node))
    table = node.GetDisplayNode() and node.GetDisplayNode().GetColorNode()

    def as_shown(part: Part) -> Part:
        rgba = [0.0] * 4
        if not (table and 0 <= part.value < table.GetNumberOfColors() and table.GetColor(part.value, rgba)):
            return part
        # The names in a built-in table ("tissue", "bone") say nothing about this label map.
        named = not table.GetSingletonTag() and table.GetColorDefined(part.value)
        return Part(table.GetColorName(part.value) if named else "", part.value, (rgba[0], rgba[1], rgba[2]))

    return replace(case, parts=tuple(map(as_shown, case.parts)))


def _segmentation_case(node: Node) -> Case:
    segmentation = node.GetSegmentation()
    if not segmentation.ContainsRepresentation(LABELMAP):
        segmentation = slicer.vtkSegmentation()  # converting would change the user's node
        segmentation.DeepCopy(node.GetSegmentation())
        segmentation.CreateRepresentation(LABELMAP)
    if not (geometry := _geometry_round(segmentation)):
        return Case(node.GetName(), ())
    layers = []
    for layer in range(segmentation.GetNumberOfLayers(LABELMAP)):
        source, image = segmentation.GetLayerDataObject(layer, LABELMAP), slicer.vtkOrientedImageData()
        if source.IsEmpty():
            source = to_oriented(Volume(np.zeros((1, 1, 1), np.uint8), Grid.upright((1, 1, 1))))
        slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(source, geometry, image)
        layers.append(from_oriented(image))
    present = [label_values(layer.voxels) for layer in layers]
    parts = []
    for segment_id in segmentation.GetSegmentIDs():
        segment, layer = segmentation.GetSegment(segment_id), segmentation.GetLayerIndex(segment_id, LABELMAP)
        if segment.GetLabelValue() in present[layer]:
            parts.append(Part(segment.GetName(), segment.GetLabelValue(), segment.GetColor(), layer))
    return Case(node.GetName(), tuple(parts), tuple(layers))


def _geometry_round(segmentation: Node) -> Node | None:
    """An empty image round the segments. It ends where the scan does, so that cut organs can be told."""
    converter, geometry, extents = slicer.vtkSegmentationConverter, slicer.vtkOrientedImageData(), []
    for mode in (
        segmentation.EXTENT_UNION_OF_EFFECTIVE_SEGMENTS,
        segmentation.EXTENT_UNION_OF_EFFECTIVE_SEGMENTS_AND_REFERENCE_GEOMETRY,
    ):
        text = segmentation.DetermineCommonLabelmapGeometry(mode, None)
        if not (text and converter.DeserializeImageGeometry(text, geometry, False)) or geometry.IsEmpty():
            return None
        extents.append(np.reshape(geometry.GetExtent(), (3, 2)))
    tight, whole = extents
    extent = tight + np.ceil(MARGIN * (np.diff(tight) + 1)).astype(int) * [-1, 1]
    if segmentation.GetConversionParameter(converter.GetReferenceImageGeometryParameterName()):
        extent = extent.clip(whole[:, :1], whole[:, 1:])
    geometry.SetExtent(extent.ravel().tolist())
    return geometry
