"""The frames of one DICOM file. Headers come from pydicom, and pixels from SimpleITK's GDCM."""

import math
import re
import threading
import warnings
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...limits import FRAME_PIXELS, FRAMES, VOXELS
from ...parallel import run_all
from ..paths import DAMAGED, native, reading

TAGS = """SeriesInstanceUID SOPInstanceUID SeriesNumber InstanceNumber Modality ImageType EchoNumbers Rows Columns
    NumberOfFrames SamplesPerPixel BitsAllocated BitsStored HighBit PixelRepresentation PhotometricInterpretation
    RescaleSlope RescaleIntercept PixelSpacing ImagerPixelSpacing SliceThickness ImagePositionPatient
    ImageOrientationPatient TriggerTime NominalCardiacTriggerDelayTime AcquisitionTime FrameAcquisitionDateTime
    FrameReferenceDateTime TemporalPositionIdentifier TemporalPositionIndex NominalPercentageOfCardiacPhase
    NominalPercentageOfRespiratoryPhase CardiacNumberOfImages NumberOfTemporalPositions NominalInterval HeartRate
    FrameTime FrameTimeVector CineRate ComplexImageComponent EchoTime EffectiveEchoTime"""
REGION_TAGS = """RegionSpatialFormat RegionLocationMinX0 RegionLocationMinY0 RegionLocationMaxX1 RegionLocationMaxY1
    PhysicalUnitsXDirection PhysicalUnitsYDirection PhysicalDeltaX PhysicalDeltaY"""
PICTURE_REGION, CENTIMETRES = 1, 3  # codes of PS3.3 C.8.5.5.1
DERIVED = ("SEG", "RTDOSE")  # they come with a scan, and their frames would pass for time
_quiet = threading.Lock()  # pydicom's switch for warnings, which quote header values, is global


@dataclass(frozen=True, eq=False)
class DicomFrame:
    """One picture of a file, with the few tags that place it in space and time. None identifies a person."""

    path: Path
    index: int
    tags: dict[str, Any]

    def facts(self, *ignored: str) -> tuple:
        """Equal for frames with the same tags."""
        return tuple(item for item in self.tags.items() if item[0] not in ignored)

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.tags["Rows"]), int(self.tags["Columns"])

    @property
    def position(self) -> np.ndarray:
        return np.array(self.tags.get("ImagePositionPatient", (0, 0, 0)), float)

    @property
    def axes(self) -> np.ndarray:
        """Unit vectors as columns: along a row, down a column, and their normal."""
        return _axes(self.tags.get("ImageOrientationPatient", ()))

    @property
    def regions(self) -> list[dict[str, Any]]:
        """Of an ultrasound screen."""
        return [dict(region) for region in self.tags["regions"]]

    @property
    def picture_regions(self) -> list[dict[str, Any]]:
        return [region for region in self.regions if region.get("RegionSpatialFormat") == PICTURE_REGION]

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


def numbers_in(frames: Sequence[DicomFrame], *tags: str) -> np.ndarray:
    """For each frame, the first of the tags that it has, or NaN."""
    return np.array([next((frame.tags[tag] for tag in tags if tag in frame.tags), np.nan) for frame in frames], float)


def distinct(numbers: np.ndarray) -> bool:
    return bool(np.isfinite(numbers).all() and len(np.unique(numbers)) == len(numbers))


@lru_cache
def _axes(cosines: tuple[float, ...]) -> np.ndarray:
    across, down = np.reshape(cosines, (2, 3)) if any(cosines) else np.eye(3)[:2]  # converters write zeros for unknown
    return np.column_stack([across, down, np.cross(across, down)])


def read_frames(path: Path, known: dict[tuple, Any]) -> list[DicomFrame]:
    """Known holds the values converted so far. Most recur in every file of a series, and converting them is slow."""
    import pydicom

    with reading(path, "a DICOM image"), _quiet, warnings.catch_warnings(), pydicom.config.disable_value_validation():
        warnings.simplefilter("ignore")
        with path.open("rb") as file:
            header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
            if "Rows" not in header or "BitsAllocated" not in header:
                if "Image Storage" in getattr(header.file_meta.get("MediaStorageSOPClassUID"), "name", "Image Storage"):
                    raise InputError("it is damaged, cut short or not a DICOM image", DAMAGED)
                return []  # a directory, report, spectrum or presentation state
            tags = _tags(header, TAGS, known)
            if tags.get("Modality") in DERIVED:
                return []
            count = int(tags.get("NumberOfFrames", 1))
            FRAMES.check(count)
            _check_length(file, header.file_meta.get("TransferSyntaxUID"), tags, count)
        regions = header.get("SequenceOfUltrasoundRegions", ())
        tags["regions"] = tuple(tuple(_tags(region, REGION_TAGS, known).items()) for region in regions)
        # The phases of one scan are described alike but for a number. The words could name the patient.
        tags["description"] = zlib.crc32(re.sub(r"[\d.\s]", "", str(header.get("SeriesDescription", ""))).encode())
        for group in header.get("SharedFunctionalGroupsSequence", ()):
            tags.update(_group_tags(group, known))
        groups = header.get("PerFrameFunctionalGroupsSequence") or [()] * count
        frames = [DicomFrame(path, n, tags | dict(_group_tags(groups[n], known))) for n in range(count)]
        if not all(frame.axes.shape == (3, 3) and frame.position.shape == (3,) for frame in frames):
            raise InputError("its place in the patient is not three numbers", DAMAGED)
        return frames


def read_pixels(frames: Sequence[DicomFrame]) -> np.ndarray:
    """(frames, rows, cols, 1 or 3): rescaled grey values, or RGB whatever the file's colour model."""
    by_file = {frame.path: frame for frame in frames}
    files = dict(zip(by_file, run_all(_decoded, by_file.values()), strict=True))
    return np.stack([files[frame.path][frame.index] for frame in frames])


def _decoded(frame: DicomFrame) -> np.ndarray:
    """All frames of its file."""
    import SimpleITK as sitk

    count = int(frame.tags.get("NumberOfFrames", 1))
    with reading(frame.path, "a DICOM image"):
        VOXELS.check(count * math.prod(frame.shape))
        pixels = sitk.GetArrayFromImage(sitk.ReadImage(native(frame.path), imageIO="GDCMImageIO"))
        return pixels.reshape(count, *frame.shape, -1)


def _check_length(file: Any, syntax: Any, tags: dict[str, Any], count: int) -> None:
    """Of a file that has been read up to its pixels. GDCM would fill what is missing with zeros."""
    if syntax and (syntax.is_compressed or syntax.is_deflated):
        return
    samples = 2 if tags.get("PhotometricInterpretation") == "YBR_FULL_422" else tags.get("SamplesPerPixel", 1)
    needed = count * math.prod(map(int, (tags["Rows"], tags["Columns"], samples, tags["BitsAllocated"]))) // 8
    start = file.tell() + (8 if not syntax or syntax.is_implicit_VR else 12)  # past the tag, its type and its length
    if (held := max(file.seek(0, 2) - start, 0)) < needed:
        FRAME_PIXELS.check(tags["Rows"] * tags["Columns"])
        raise InputError(f"it is cut short: it holds {held:,} of {needed:,} bytes of pixels", DAMAGED)


@cache
def _by_number(keywords: str) -> dict[int, str]:
    from pydicom.datadict import keyword_dict

    return {keyword_dict[keyword]: keyword for keyword in keywords.split()}


def _tags(dataset: Any, keywords: str, known: dict[tuple, Any]) -> dict[str, Any]:
    wanted, tags = _by_number(keywords), {}
    for raw in list(dataset.values()):
        if keyword := wanted.get(int(raw.tag)):
            key = (keyword, raw.VR, raw.value, raw.is_little_endian) if raw.is_raw else (keyword, repr(raw.value))
            if key not in known:
                element = dataset[raw.tag]
                _check_count(element)
                known[key] = tuple(element.value) if element.VM > 1 else element.value
            if known[key] not in (None, ""):
                tags[keyword] = known[key]
    return tags


def _check_count(element: Any) -> None:
    from pydicom.datadict import dictionary_VM

    if (due := dictionary_VM(element.tag)).isdigit() and element.VM not in (0, int(due)):
        raise InputError(f"it is damaged: its {element.keyword} has {element.VM} values, not {due}", DAMAGED)


def _group_tags(group: Any, known: dict[tuple, Any]) -> Iterator[tuple[str, Any]]:
    """An enhanced file keeps each tag in a sequence of one item, within a functional group."""
    for macro in group:
        if macro.VR == "SQ" and macro.value and not macro.tag.is_private:
            yield from _tags(macro.value[0], TAGS, known).items()
