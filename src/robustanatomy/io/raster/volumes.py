"""Scans and label maps, with the segments that Slicer describes in a .seg.nrrd header."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry import Volume
from ...geometry.parts import Part
from ...limits import VOXELS
from ..choices import choose_series
from ..dicom.pixels import read_pixels
from ..dicom.series import dicom_files, find_series
from ..paths import (
    VOLUME_SUFFIXES,
    check_suffix,
    files_in,
    folders_in,
    is_named_as_labels,
    native,
    place_and_files,
    reading,
    stem,
    suffix,
)
from ..writing import confirm_written, drafting
from . import nifti
from .headers import CONVERT, FORMATS, NIFTI, Raster, library_for
from .nrrd import write_nrrd

WHOLE_NUMBER = 1e-3  # labels stored as floats, or through a NIfTI slope, are this close to whole


@dataclass(frozen=True, eq=False)
class LabelHeader:
    segments: tuple[Part, ...]  # empty where the file describes none
    dtype: np.dtype  # as stored


def read_volume(path: str | Path | Sequence[str | Path], series: str | None = None) -> Volume:
    """A 3D scan from a NIfTI, NRRD or MetaImage file, or from DICOM: a folder, its files or an enhanced file."""
    path, files = place_and_files(path)
    with reading(path, "a 3D scan"):
        if path.is_dir() or suffix(path) not in VOLUME_SUFFIXES:
            return _read_dicom(files or dicom_files(path), series)
        raster = Raster.open(path)
        if raster.is_analyze:  # left and right could change places unseen
            raise InputError("an Analyze scan does not say where left and right are", CONVERT)
        count = math.prod(raster.size[3:]) * raster.components
        if count > 1:
            raise InputError(f"it holds {count} volumes or colours, not one scan", "Save the one to use as a 3D file")
        grid = raster.grid()
        return Volume(raster.values().reshape(grid.shape), grid)


def scans_in(folder: Path) -> list[Path]:
    """The files, and DICOM folders beside them, that are each a whole scan, unless the folder is itself one."""
    if any(dicom_files(folder, deep=False)) or not (files := files_in(folder, VOLUME_SUFFIXES)):
        return []
    return ([file for file in files if not is_named_as_labels(file)] or files) + [
        inner for inner in folders_in(folder) if any(dicom_files(inner))
    ]


def read_label_map(path: Path) -> tuple[tuple[Volume, ...], tuple[Part, ...]]:
    """The layers of a label map of any numeric type, as whole numbers, and its segments if it describes any."""
    with reading(path, FORMATS):
        raster = Raster.open(path)
        grid, stored = raster.grid(), raster.values()
        layers = np.moveaxis(_whole_numbers(stored), -1, 0).reshape(-1, *grid.shape)
        volumes = tuple(Volume(np.ascontiguousarray(layer), grid) for layer in layers)
        return volumes, _segments(raster)


def read_label_header(path: Path) -> LabelHeader:
    with reading(path, FORMATS):
        raster = Raster.open(path)
        return LabelHeader(_segments(raster), raster.dtype)


def write_volume(path: str | Path, volume: Volume) -> None:
    """In the format that the name asks for, with nothing in the header but the geometry."""
    import SimpleITK as sitk

    path = Path(path)
    check_suffix(path, VOLUME_SUFFIXES)
    image = sitk.GetImageFromArray(volume.voxels, isVector=False)
    spacing = volume.grid.spacing_mm[::-1]
    image.SetSpacing(spacing.tolist())
    image.SetDirection((volume.grid.index_to_lps[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(volume.grid.index_to_lps[:3, 3].tolist())

    def write() -> bool:
        whole = draft.with_suffix(".mha") if suffix(draft) == ".mhd" else draft
        sitk.WriteImage(image, native(whole), useCompression=True, imageIO=library_for(draft), compressionLevel=1)
        if whole != draft:
            _detach(whole, draft)
        if library_for(draft) == NIFTI:
            if nifti.is_skew(volume.grid.index_to_lps):
                nifti.set_sform(draft, volume.grid.index_to_lps)
            with reading(draft, FORMATS):
                Raster.open(draft).check_length()
            return True
        return np.array_equal(read_volume(draft).voxels, volume.voxels, equal_nan=volume.voxels.dtype.kind == "f")

    # ITK refuses some suffixes in capitals, and takes a % in the name of a data file for a pattern.
    name = stem(path) if library_for(path) == NIFTI else stem(path).replace("%", "_")
    with drafting(path, name + suffix(path)) as draft:
        native(draft)  # a name that ITK cannot take is no full disk
        confirm_written(path, write)


def _detach(whole: Path, header: Path) -> None:
    """ITK would do this, but takes a % anywhere in the path for a pattern."""
    fields, _, data = whole.read_bytes().partition(b"ElementDataFile = LOCAL\n")
    header.with_suffix(".zraw").write_bytes(data)
    header.write_bytes(fields + b"ElementDataFile = " + os.fsencode(header.with_suffix(".zraw").name) + b"\n")
    whole.unlink()


def write_labels(path: Path, header: LabelHeader, layers: Sequence[Volume]) -> None:
    """A .nrrd file also keeps the segments' names, colours and layers."""
    grid = layers[0].grid
    stored = [layer.voxels.astype(header.dtype, copy=False) for layer in layers]
    if not suffix(path).endswith(".nrrd") and len(layers) == 1:
        write_volume(path, Volume(stored[0], grid))
        return
    keys = {"Segmentation_MasterRepresentation": "Binary labelmap"} if header.segments else {}
    for number, segment in enumerate(header.segments):
        own = {"ID": f"Segment_{number + 1}", **segment.details, "LabelValue": segment.value, "Layer": segment.layer}
        own["Name"] = segment.name or f"Label {segment.value}"
        own["Extent"] = " ".join(f"0 {size - 1}" for size in grid.shape[::-1])
        if segment.colour:
            own["Color"] = " ".join(f"{channel:.6g}" for channel in segment.colour)
        keys |= {f"Segment{number}_{key}": str(value) for key, value in own.items()}
    axis = ("list", len(layers)) if len(layers) > 1 else None
    slices = (np.stack(own, axis=-1) for own in zip(*stored, strict=True))
    write_nrrd(path, slices, header.dtype, grid, first_axis=axis, keys=keys)


def _read_dicom(files: Iterable[Path], wanted: str | None) -> Volume:
    stacks = {one.name: one for one in find_series(files) if len(one.slices) > 1}
    if not stacks:
        raise InputError("it holds no 3D scan", f"Give {FORMATS}, or the folder with all slices of a DICOM series")
    series = choose_series(stacks, wanted)
    if series.moves:
        raise InputError("it has several pictures of each slice", "Give a folder with one volume of the series")
    grid = series.grid("Give a folder with every slice of the series")
    VOXELS.check(math.prod(grid.shape))
    return Volume(read_pixels(series.frames)[..., 0], grid)


def _whole_numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return values
    with np.errstate(invalid="ignore"):
        if np.array_equal(small := values.astype(np.uint8), values):  # as nearly all are, at a tenth of the work
            return small
    values = np.nan_to_num(values, posinf=0.5, neginf=0.5)  # some tools leave the background as NaN
    rounded = np.rint(values)
    if np.abs(values - rounded).max() > WHOLE_NUMBER:
        raise InputError("its values are not whole numbers, so it is no label map", "Give labels, not a scan")
    return rounded.astype(np.int32 if rounded.min() < 0 or rounded.max() > 255 else np.uint8)


def _segments(raster: Raster) -> tuple[Part, ...]:
    layer_count = math.prod(raster.size[3:]) * raster.components
    described: dict[int, dict[str, str]] = {}
    for key, value in raster.keys.items():
        if found := re.fullmatch(r"Segment(\d+)_(\w+)", key):
            described.setdefault(int(found[1]), {})[found[2]] = value
    segments = tuple(_segment(number, own, layer_count) for number, own in sorted(described.items()))
    if any(not 0 <= segment.layer < layer_count for segment in segments):
        raise InputError("its header describes a layer that it does not hold", "Save it again from Slicer")
    return segments


def _segment(number: int, own: Mapping[str, str], layer_count: int) -> Part:
    # Before version 4.11, Slicer gave each segment a layer of its own and did not say so.
    value, layer = int(own.get("LabelValue", 1)), int(own.get("Layer", number if layer_count > 1 else 0))
    channels = [float(channel) for channel in own.get("Color", "").split()]
    colour = (channels[0], channels[1], channels[2]) if len(channels) >= 3 else None
    details = {key: own[key] for key in ("ID", "Tags") if key in own}
    return Part(own.get("Name", "").strip(), value, colour, layer, details)


def flatten(layers: Sequence[Volume], segments: Sequence[Part]) -> Volume:
    """One label map. Segments of several layers are numbered from 1 in order, and later ones cover earlier ones."""
    if len(layers) == 1:
        return layers[0]
    voxels = np.zeros(layers[0].grid.shape, np.min_scalar_type(len(segments)))
    for number, segment in enumerate(segments, 1):
        voxels[layers[segment.layer].voxels == segment.value] = number
    return Volume(voxels, layers[0].grid)
