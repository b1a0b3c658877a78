"""DICOM files sorted into series, slices and frames. Headers come from pydicom, pixels from SimpleITK's GDCM."""

import math
import re
import threading
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry import Grid
from ..limits import FRAME_PIXELS, FRAMES, VOXELS
from ..parallel import run_all
from .paths import DAMAGED, files_in, natural_order, reading

SAME_PLACE_MM = 0.05  # headers round positions to a few decimals
EVEN_GAPS = 0.1  # slices may lie this share of a gap from where an even stack would have them
TAGS = """SeriesInstanceUID SOPInstanceUID SeriesNumber InstanceNumber Modality ImageType EchoNumbers Rows Columns
    NumberOfFrames SamplesPerPixel BitsAllocated PhotometricInterpretation PixelSpacing ImagerPixelSpacing
    SliceThickness ImagePositionPatient ImageOrientationPatient TriggerTime NominalCardiacTriggerDelayTime
    AcquisitionTime FrameAcquisitionDateTime FrameReferenceDateTime TemporalPositionIdentifier TemporalPositionIndex
    CardiacNumberOfImages FrameTime FrameTimeVector CineRate ComplexImageComponent EffectiveEchoTime"""
REGION_TAGS = """RegionSpatialFormat RegionLocationMinX0 RegionLocationMinY0 RegionLocationMaxX1 RegionLocationMaxY1
    PhysicalUnitsXDirection PhysicalUnitsYDirection PhysicalDeltaX PhysicalDeltaY"""
PICTURE_REGION, CENTIMETRES = 1, 3  # codes of PS3.3 C.8.5.5.1
BARE_START = rb"\x08\x00[\x00-\x18]\x00(CS|UL|UI|DA|[\x00-\x7f]\x00\x00\x00)"  # old archives omit the preamble
PREAMBLE = 132  # bytes, ending in DICM
_quiet = threading.Lock()  # pydicom's switch for warnings, which quote header values, is global


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture of a file, with the few tags that place it in space and time. None identifies a person."""

    path: Path
    index: int
    tags: dict[str, Any]

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.tags["Rows"]), int(self.tags["Columns"])

    @property
    def position(self) -> np.ndarray:
        return np.array(self.tags.get("ImagePositionPatient", (0, 0, 0)), float)

    @property
    def axes(self) -> np.ndarray:
        """Unit vectors as columns: along a row, down a column, and their normal."""
        stated = np.array(self.tags.get("ImageOrientationPatient", 0), float)
        across, down = stated.reshape(2, 3) if stated.any() else np.eye(3)[:2]  # converters write zeros for unknown
        return np.column_stack([across, down, np.cross(across, down)])

    @property
    def picture_regions(self) -> list[dict[str, Any]]:
        return [region for region in self.tags["regions"] if region.get("RegionSpatialFormat") == PICTURE_REGION]

    @property
    def spacing_mm(self) -> tuple[float, float] | None:
        """Between rows and between columns."""
        spacings = [
            (10 * abs(region.get("PhysicalDeltaY", 0)), 10 * abs(region.get("PhysicalDeltaX", 0)))
            for region in self.picture_regions
            if region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == CENTIMETRES
        ]
        spacings += [self.tags[tag] for tag in ("PixelSpacing", "ImagerPixelSpacing") if tag in self.tags]
        return next(((float(rows), float(cols)) for rows, cols in spacings if rows > 0 and cols > 0), None)


@dataclass(frozen=True, eq=False)
class Series:
    """Pictures of one size and direction."""

    name: str
    slices: list[list[Frame]]  # along the normal

    def __str__(self) -> str:
        first = self.slices[0][0]
        plane = ("sagittal", "coronal", "axial")[int(np.abs(first.axes[:, 2]).argmax())]
        facts = [first.tags.get("Modality"), plane if "ImageOrientationPatient" in first.tags else None]
        facts.append(f"{len(self.slices)} x {max(map(len, self.slices))} slices x frames")
        return f"{self.name} ({', '.join(filter(None, facts))})"

    def grid(self, remedy: str) -> Grid:
        first = self.slices[0][0]
        positions = np.array([frames[0].position for frames in self.slices])
        rows_mm, cols_mm = first.spacing_mm or (1.0, 1.0)
        matrix = np.eye(4)
        matrix[:3, :3] = first.axes * (cols_mm, rows_mm, abs(float(first.tags.get("SliceThickness", 0))) or 1.0)
        matrix[:3, 3] = positions[0]
        if len(positions) > 1:
            matrix[:3, 2] = (positions[-1] - positions[0]) / (len(positions) - 1)
            off_mm = np.linalg.norm(positions - np.linspace(positions[0], positions[-1], len(positions)), axis=1)
            if off_mm.max() > EVEN_GAPS * np.linalg.norm(matrix[:3, 2]):
                raise InputError("its slices are not evenly spaced, so a file may be missing", remedy)
        return Grid((len(positions), *first.shape), matrix)


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(PREAMBLE)
    return start[128:] == b"DICM" or path.suffix.lower() == ".dcm" or bool(re.match(BARE_START, start))


def dicom_files(path: Path, deep: bool = True) -> Iterator[Path]:
    """A DICOMDIR stands for its folder."""
    folder = path.parent if path.name.upper() == "DICOMDIR" else path
    return filter(is_dicom, files_in(folder, deep=deep) if folder.is_dir() else [path])


def _check_no_stubs(files: Sequence[Path]) -> None:
    """A copy that failed leaves a file too short to be known as DICOM, but named like its neighbours."""
    patterns = Counter((file.parent, re.sub(r"\d+", "#", file.name)) for file in files)
    known = set(files)
    for file in (file for folder in {file.parent for file in files} for file in files_in(folder)):
        named_alike = patterns[file.parent, re.sub(r"\d+", "#", file.name)] > 1
        if named_alike and file not in known and file.stat().st_size < PREAMBLE:
            raise InputError("it is empty or cut short", DAMAGED, file)


def find_series(files: Iterable[Path]) -> list[Series]:
    files = list(files)
    if len(files) > 1:
        _check_no_stubs(files)
    groups: dict[tuple, dict[tuple, Frame]] = {}
    directions: list[np.ndarray] = []
    for frame in (frame for file in files for frame in _frames(file)):
        tags, axes = frame.tags, frame.axes
        direction = next((n for n, known in enumerate(directions) if np.abs(known - axes).max() < 1e-3), None)
        if direction is None:
            direction = len(directions)
            directions.append(axes)
        own_clip = int(tags.get("NumberOfFrames", 1)) > 1 and "ImagePositionPatient" not in tags
        kind = ("SeriesInstanceUID", "ImageType", "EchoNumbers", "EffectiveEchoTime", "ComplexImageComponent")
        key = (*map(tags.get, kind), frame.shape, direction, own_clip and tags.get("SOPInstanceUID"))
        identity = (frame.index, repr(tags) if "SOPInstanceUID" in tags else frame.path)  # a copied file counts once
        groups.setdefault(key, {}).setdefault(identity, frame)
    found = sorted((list(group.values()) for group in groups.values()), key=_series_order)
    numbers = [str(frames[0].tags.get("SeriesNumber", 1)) for frames in found]
    counts = Counter(numbers)
    return [
        Series(number if counts[number] == 1 else f"{number}.{numbers[: n + 1].count(number)}", _slices(frames))
        for n, (number, frames) in enumerate(zip(numbers, found, strict=True))
    ]


def read_pixels(frames: Sequence[Frame]) -> np.ndarray:
    """(frames, rows, cols, 1 or 3): rescaled grey values, or RGB whatever the file's colour model."""
    one_of_each = {frame.path: frame for frame in frames}
    files = dict(zip(one_of_each, run_all(_file_pixels, one_of_each.values()), strict=True))
    return np.stack([files[frame.path][frame.index] for frame in frames])


def _file_pixels(frame: Frame) -> np.ndarray:
    import SimpleITK as sitk

    count = int(frame.tags.get("NumberOfFrames", 1))
    with reading(frame.path, "a DICOM image"):
        VOXELS.check(count * math.prod(frame.shape))  # the whole file is decoded, even for one slice of it
        pixels = sitk.GetArrayFromImage(sitk.ReadImage(str(frame.path), imageIO="GDCMImageIO"))
        return pixels.reshape(count, *frame.shape, -1)


def _series_order(frames: list[Frame]) -> tuple:
    first = min(int(frame.tags.get("InstanceNumber", 0)) for frame in frames)
    return int(frames[0].tags.get("SeriesNumber", 1)), first, natural_order(frames[0].path)


def _slices(frames: list[Frame]) -> list[list[Frame]]:
    heights = np.array([frame.position for frame in frames]) @ frames[0].axes[:, 2]
    order = np.argsort(heights, kind="stable")
    starts = np.flatnonzero(np.diff(heights[order]) > SAME_PLACE_MM) + 1
    return [[frames[index] for index in np.sort(run)] for run in np.split(order, starts)]


def _frames(path: Path) -> list[Frame]:
    import pydicom

    with reading(path, "a DICOM image"), _quiet, warnings.catch_warnings(), pydicom.config.disable_value_validation():
        warnings.simplefilter("ignore")
        with path.open("rb") as file:
            header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
            pixel_bytes = path.stat().st_size - file.tell()
        if "Rows" not in header:
            if "Image Storage" in getattr(header.file_meta.get("MediaStorageSOPClassUID"), "name", "Image Storage"):
                raise InputError("it is damaged, cut short or not a DICOM image", DAMAGED)
            return []  # a directory, report or presentation state
        tags = _tags(header, TAGS)
        tags["regions"] = [_tags(region, REGION_TAGS) for region in header.get("SequenceOfUltrasoundRegions", ())]
        count = int(tags.get("NumberOfFrames", 1))
        FRAMES.check(count)
        FRAME_PIXELS.check(header.Rows * header.Columns)
        syntax = header.file_meta.get("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
        samples = 2 if tags.get("PhotometricInterpretation") == "YBR_FULL_422" else tags.get("SamplesPerPixel", 1)
        needed = count * header.Rows * header.Columns * samples * header.BitsAllocated // 8
        if not (syntax.is_compressed or syntax.is_deflated) and pixel_bytes < needed:
            raise InputError(f"it is cut short: it holds {pixel_bytes:,} of {needed:,} bytes of pixels", DAMAGED)
        for group in header.get("SharedFunctionalGroupsSequence", ()):
            tags.update(_group_tags(group))
        groups = header.get("PerFrameFunctionalGroupsSequence") or [()] * count
        return [Frame(path, index, tags | dict(_group_tags(groups[index]))) for index in range(count)]


def _tags(dataset: Any, keywords: str) -> dict[str, Any]:
    from pydicom.multival import MultiValue

    values = {keyword: dataset.get(keyword) for keyword in keywords.split()}
    return {k: tuple(v) if isinstance(v, MultiValue | list) else v for k, v in values.items() if v not in (None, "")}


def _group_tags(group: Any) -> Iterator[tuple[str, Any]]:
    """An enhanced file keeps each tag in a sequence of one item, within a functional group."""
    for macro in group:
        if macro.VR == "SQ" and macro.value and not macro.tag.is_private:
            yield from _tags(macro.value[0], TAGS).items()
