"""Clips, and what is drawn on them, from nodes."""

from dataclasses import dataclass

import numpy as np
import slicer
from slicer.i18n import tr as _

from robustanatomy.errors import InputError, concerning
from robustanatomy.geometry import Grid
from robustanatomy.io.cine.from_rasters import SECONDS, has_spacing, slices_first
from robustanatomy.io.cine.raw_clip import RawClip, check_size
from robustanatomy.scene import space
from robustanatomy.scene.nodes import Node, nodes_of
from robustanatomy.scene.segments import labels_at
from robustanatomy.scene.volumes import Index, own_volume
from robustanatomy.shape import Part

FRAME_CLASSES = ("vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode")


@dataclass(frozen=True, eq=False)
class Source:
    clip: RawClip  # on a grid in the world, so that lengths are those that the user sees
    grid: Grid  # in the node's own coordinates; results use it, under the same parent transform
    index: Index
    shown: Node | None  # the volume that stands for the clip in the views, and has its parent transform
    browser: Node | None  # the one that plays it, frame by frame
    frame: int  # the one shown

    @property
    def pictures(self) -> np.ndarray:
        """(frames, slices, rows, cols), with a last axis if they are in colour."""
        pixels = self.clip.pixels
        return pixels[..., :3] if pixels.shape[-1] >= 3 else pixels[..., 0]


def isCine(node: Node) -> bool:
    if node.IsA("vtkMRMLSequenceNode"):
        return node.GetDataNodeClassName() in FRAME_CLASSES
    return node.IsA("vtkMRMLVolumeNode") and bool(node.GetAttribute("MultiVolume.NumberOfFrames"))


def readCine(node: Node) -> Source:
    """From a MultiVolume, a sequence of volumes, or the volume that shows such a sequence."""
    browser = _browser(node)
    cine = browser.GetSequenceNode(node) if browser else node
    with concerning(node.GetName()):
        if not isCine(cine):
            raise InputError(_("it is not a clip"), _("Choose a Sequence of volumes, or a MultiVolume"))
        pixels, grid, index = _sequence(cine) if cine.IsA("vtkMRMLSequenceNode") else _multiVolume(cine)
        if len(pixels) < 2:
            raise InputError(_("it holds a single frame"), _("Give a clip of frames through time"))
    shown = shownAs(node)
    order, grid = slices_first(grid)
    world = space.moved(grid, space.world_matrix(shown, grid))
    known = has_spacing(grid) or not np.allclose(world.spacing_mm, grid.spacing_mm)
    screen = pixels.dtype == np.uint8  # a scene does not keep the modality; scanners' volumes have more bits
    clip = RawClip(pixels.transpose(0, *(order + 1), 4), world, _times(index), known, screen=screen)
    browser = _browser(shown)
    inStep = browser and Index.of(browser.GetMasterSequenceNode()) == index
    return Source(clip, grid, index, shown, browser if inStep else None, frameShown(shown, len(pixels)) or 0)


def frameShown(volume: Node | None, count: int) -> int | None:
    """The frame that a volume shows, if it stands for a clip of that many."""
    if volume and (display := multiVolumeDisplay(volume)):
        return display.GetFrameComponent() if volume.GetNumberOfFrames() == count else None
    if not (browser := _browser(volume)) or browser.GetSelectedItemNumber() < 0:
        return None
    sequence = browser.GetSequenceNode(volume)
    value = browser.GetMasterSequenceNode().GetNthIndexValue(browser.GetSelectedItemNumber())
    return sequence.GetItemNumberFromIndexValue(value, False) if sequence.GetNumberOfDataNodes() == count else None


def multiVolumeDisplay(volume: Node | None) -> Node | None:
    display = volume and volume.GetDisplayNode()
    return display if display and display.IsA("vtkMRMLMultiVolumeDisplayNode") else None


def drawnOn(drawing: Node, grid: Grid, shown: Node | None) -> tuple[tuple[Part, ...], np.ndarray]:
    """The parts that a node marks, and their labels (layers, slices, rows, cols) on the clip's pixels."""
    pixels = np.indices((1, *grid.shape[1:])).reshape(3, -1).T  # a whole CT's points would take gigabytes
    sheets = (space.to_world(shown, grid.to_lps(np.add(pixels, (k, 0, 0)))) for k in range(grid.shape[0]))
    parts: tuple[Part, ...]
    if drawing.IsA("vtkMRMLMarkupsNode"):
        display = drawing.GetDisplayNode()
        parts = (Part(drawing.GetName(), colour=display and display.GetSelectedColor()),)
        if drawing.IsA("vtkMRMLMarkupsROINode"):
            box = space.box_grid(drawing)
            labels = np.array([(np.abs(box.to_kji(points)) <= 0.5).all(axis=1) for points in sheets])
        else:
            labels = _enclosed(drawing, grid, shown)
    else:
        parts, labels = labels_at(drawing, sheets)
    labels = labels.astype(np.int32, copy=False).reshape(-1, *grid.shape)
    parts = tuple(part for part in parts if (labels[part.layer] == part.value).any())
    if not parts:
        raise InputError(_("it marks nothing within the clip"), _("Draw it on one of the frames"), drawing.GetName())
    return parts, labels


def pointsOn(markups: Node, grid: Grid, shown: Node) -> tuple[list[str], np.ndarray]:
    """The names of a point list's placed points, and their places (n, 3) as slice, row and column."""
    numbers = range(markups.GetNumberOfControlPoints())
    placed = [n for n in numbers if markups.GetNthControlPointPositionStatus(n) == markups.PositionDefined]
    if not placed:
        raise InputError(_("it has no points"), _("Place them on one of the frames"), markups.GetName())
    names = [markups.GetNthControlPointLabel(n) or str(n + 1) for n in placed]
    points = grid.to_kji(space.from_world(shown, space.control_points(markups)))
    for name, point in zip(names, points, strict=True):
        if (np.abs(point - np.subtract(grid.shape, 1) / 2) > np.divide(grid.shape, 2)).any():
            cause = _("its point {name} lies outside the clip").format(name=name)
            raise InputError(cause, _("Move it onto a frame, or delete it"), markups.GetName())
    return names, points


def picturesOf(sequence: Node) -> np.ndarray:
    return np.stack([own_volume(sequence.GetNthDataNode(n)).voxels for n in range(sequence.GetNumberOfDataNodes())])


def _enclosed(curve: Node, grid: Grid, shown: Node | None) -> np.ndarray:
    """The pixels within a closed curve, on the slice nearest to it."""
    mask = np.zeros(grid.shape, bool)
    if curve.GetNumberOfDefinedControlPoints() >= 3:
        world = space.flipped(slicer.util.arrayFromMarkupsCurvePoints(curve, world=True))
        k, rows, cols = grid.to_kji(space.from_world(shown, world)).T
        inside = mask[int(np.clip(np.rint(k.mean()), 0, len(mask) - 1))]
        row, col = np.indices(inside.shape, sparse=True)
        for r0, c0, r1, c1 in zip(rows, cols, np.roll(rows, 1), np.roll(cols, 1), strict=True):
            if r0 != r1:  # a ray to the right crosses the outline an odd number of times
                inside ^= ((r0 > row) != (r1 > row)) & (col < c0 + (row - r0) * (c1 - c0) / (r1 - r0))
    return mask


def _sequence(sequence: Node) -> tuple[np.ndarray, Grid, Index]:
    frames = [own_volume(sequence.GetNthDataNode(n)) for n in range(sequence.GetNumberOfDataNodes())]
    first = frames[0]
    check_size(len(frames), *first.grid.shape)
    for number, frame in enumerate(frames):
        if frame.voxels.shape != first.voxels.shape or not frame.grid.matches(first.grid):
            cause = _("frame {number} differs from the first in its size or place").format(number=number)
            raise InputError(cause, _("Load one slice through time, or use the Crop Volume Sequence module"))
    pixels = np.stack([frame.voxels for frame in frames])
    return pixels.reshape(*pixels.shape[:4], -1), first.grid, Index.of(sequence)


def _multiVolume(node: Node) -> tuple[np.ndarray, Grid, Index]:
    volume = own_volume(node)
    frames = np.moveaxis(volume.voxels.reshape(*volume.grid.shape, -1), -1, 0)
    check_size(*frames.shape)
    unit = node.GetAttribute("MultiVolume.FrameIdentifyingDICOMTagUnits") or ""
    index = Index("time", unit, tuple((node.GetAttribute("MultiVolume.FrameLabels") or "").split(",")))
    if len(index.values) != len(frames) or _times(index) is None:
        index = Index.regular(len(frames), None)
    return frames[..., None].copy(), volume.grid, index


def _times(index: Index) -> np.ndarray | None:
    try:
        times = np.array(index.values, float) * SECONDS[index.unit.strip().lower()]
    except (KeyError, ValueError):
        return None
    steps = np.diff(times)
    # A new sequence says "seconds" until it is told otherwise, so steps of exactly 1 are frame numbers.
    return times - times[0] if (steps > 0).all() and (steps != 1).any() else None


def _browser(proxy: Node | None) -> Node | None:
    return proxy and slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(proxy)


def shownAs(cine: Node) -> Node | None:
    """The volume that stands for a clip in the views."""
    if not cine.IsA("vtkMRMLSequenceNode"):
        return cine
    proxies = (browser.GetProxyNode(cine) for browser in nodes_of("vtkMRMLSequenceBrowserNode"))
    return next(filter(None, proxies), None)
