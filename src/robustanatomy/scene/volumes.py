"""Volume nodes and sequences of them, to and from arrays."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import slicer
from slicer.i18n import tr as _
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from ..errors import InputError
from ..geometry import Grid, Volume
from ..limits import VOXELS
from ..motion import Cine
from . import space
from .background.jobs import completed
from .nodes import Node, add_node

DEFAULT_FPS = 15.0  # where the frame times are unknown


def voxels_of(image: vtkImageData) -> np.ndarray:
    """A read-only view [k, j, i], with a last axis of components if there are several."""
    flat = vtk_to_numpy(image.GetPointData().GetScalars())
    voxels = flat.reshape(*image.GetDimensions()[::-1], *flat.shape[1:])
    voxels.flags.writeable = False
    return voxels


def set_voxels(image: vtkImageData, voxels: np.ndarray, *, shared: bool = False) -> vtkImageData:
    """Shared voxels are not copied, which suits an image that is about to be."""
    if voxels.dtype.kind in "iu" and voxels.itemsize == 8:
        voxels = voxels.astype(np.int32)  # Slicer's filters do not take 64-bit integers
    image.SetDimensions(voxels.shape[2::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(voxels.reshape(-1, *voxels.shape[3:]), deep=not shared))
    return image


def own_volume(node: Node) -> Volume:
    """In the node's own coordinates, before any parent transform."""
    image = node.GetImageData()
    if not image or not image.GetPointData().GetScalars():
        raise InputError(_("it holds no image"), _("Choose another node"), node.GetName())
    VOXELS.check(image.GetNumberOfPoints(), node.GetName())
    matrix = vtkMatrix4x4()
    node.GetIJKToRASMatrix(matrix)
    return _volume(image, matrix)


def in_world(volume: Volume, node: Node, *, smooth: bool) -> Volume:
    """A volume in the node's own coordinates as it is shown. Only a warp makes resampling necessary."""
    if not space.is_warped(node):
        return Volume(volume.voxels, space.moved(volume.grid, space.world_matrix(node, volume.grid)))
    image, outside = to_oriented(volume), [float(volume.voxels.min()) if smooth else 0.0] * 4
    resample = slicer.vtkOrientedImageDataResample
    resample.TransformOrientedImage(image, space.world_transform(node), False, False, smooth, outside)
    return from_oriented(image)


def world_scan(node: Node) -> Volume:
    volume = own_volume(node)
    if volume.voxels.ndim > 3:
        remedy = _("Convert it with the Vector to Scalar Volume module")
        raise InputError(_("it has several values in each voxel"), remedy, node.GetName())
    return in_world(volume, node, smooth=True)


def to_oriented(volume: Volume) -> vtkImageData:
    image = slicer.vtkOrientedImageData()
    image.SetImageToWorldMatrix(space.ijk_to_ras(volume.grid))
    return set_voxels(image, volume.voxels)


def from_oriented(image: Node) -> Volume:
    matrix = vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    return _volume(image, matrix)


def set_volume(node: Node, volume: Volume, *, shared: bool = False) -> Node:
    node.SetIJKToRASMatrix(space.ijk_to_ras(volume.grid))
    node.SetAndObserveImageData(set_voxels(vtkImageData(), volume.voxels, shared=shared))
    return node


def add_volume(name: str, volume: Volume, class_name: str = "vtkMRMLScalarVolumeNode") -> Node:
    node = set_volume(add_node(class_name, name), volume)
    node.CreateDefaultDisplayNodes()
    return node


def volume_frames(frames: np.ndarray, grid: Grid) -> Iterable[Node]:
    """A node outside the scene for each frame; one with a last axis of channels is in colour."""
    node = slicer.vtkMRMLVectorVolumeNode() if frames.ndim == 5 else slicer.vtkMRMLScalarVolumeNode()
    if frames.ndim == 5:
        node.SetVoxelVectorType(node.VoxelVectorTypeColorRGB)
    return (set_volume(node, Volume(frame, grid), shared=True) for frame in frames)


@dataclass(frozen=True)
class Index:
    """What a sequence calls its frames. Sequences play together only if they agree on it."""

    name: str
    unit: str
    values: tuple[str, ...]
    numeric: bool = True

    @classmethod
    def of(cls, sequence: Node) -> "Index":
        values = tuple(map(sequence.GetNthIndexValue, range(sequence.GetNumberOfDataNodes())))
        numeric = sequence.GetIndexType() == sequence.NumericIndex
        return cls(sequence.GetIndexName(), sequence.GetIndexUnit(), values, numeric)

    @classmethod
    def regular(cls, count: int, times_s: np.ndarray | None) -> "Index":
        if times_s is None:
            return cls("frame", "", tuple(map(str, range(count))))
        return cls("time", "s", tuple(f"{time:.9g}" for time in times_s))


def new_sequence(index: Index) -> Node:
    """An empty sequence outside the scene, where filling it disturbs nothing."""
    sequence = slicer.vtkMRMLSequenceNode()
    sequence.SetIndexName(index.name)
    sequence.SetIndexUnit(index.unit)
    sequence.SetIndexType(sequence.NumericIndex if index.numeric else sequence.TextIndex)
    sequence.SetNumericIndexValueTolerance(1e-9)  # by default, frames within a thousandth replace each other
    return sequence


def add_frames(sequence: Node, values: Iterable[str], frames: Iterable[Node]) -> Iterator[None]:
    """Copy frames into a sequence. It yields after each, as a Task's fill may."""
    for value, frame in zip(values, frames, strict=True):
        sequence.SetDataNodeAtValue(frame, value)
        yield


def make_sequence(index: Index, frames: Iterable[Node]) -> Generator[None, None, Node]:
    yield from add_frames(sequence := new_sequence(index), index.values, frames)
    return sequence


def add_browser(name: str, times_s: Sequence[float] | np.ndarray | None) -> Node:
    browser = add_node("vtkMRMLSequenceBrowserNode", _("{name} browser").format(name=name))
    browser.SetPlaybackRateFps(DEFAULT_FPS if times_s is None else 1 / np.diff(times_s).mean())
    return browser


def add_sequence(name: str, sequence: Node, browser: Node, proxy: Node | None = None) -> Node:
    """Put a sequence into the scene, and have the browser play it. Returns its proxy node, which may be given."""
    sequence.SetName(name)
    if not sequence.GetScene():
        slicer.mrmlScene.AddNode(sequence)
    was_modifying = browser.StartModify()
    browser.AddSynchronizedSequenceNodeID(sequence.GetID())
    if proxy:
        browser.AddProxyNode(proxy, sequence, False)
    browser.EndModify(was_modifying)
    if not browser.GetProxyNode(sequence):
        slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(browser)
    return browser.GetProxyNode(sequence)


def add_cine(name: str, cine: Cine) -> tuple[Node, Node]:
    """A sequence with a browser of its own, and its proxy node."""
    index = Index.regular(len(cine.frames), cine.times_s)
    sequence = completed(make_sequence(index, volume_frames(cine.frames, cine.grid)))
    return sequence, add_sequence(name, sequence, add_browser(name, cine.times_s))


def _volume(image: vtkImageData, ijk_to_ras: vtkMatrix4x4) -> Volume:
    """Arrays start at index 0, where an image's extent need not."""
    voxels, from_first = voxels_of(image), np.eye(4)
    from_first[:3, 3] = image.GetExtent()[::2]
    matrix = space.FLIP @ slicer.util.arrayFromVTKMatrix(ijk_to_ras) @ from_first
    return Volume(voxels, Grid(voxels.shape[:3], matrix))
