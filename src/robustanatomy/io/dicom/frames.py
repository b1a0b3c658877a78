"""The frames of one DICOM file, as its header describes them."""

import math
import re
import threading
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...limits import FRAME_PIXELS, FRAMES
from ..paths import DAMAGED, reading
from .layouts import laid_out

TAGS = """SeriesInstanceUID SOPInstanceUID SeriesNumber InstanceNumber Modality ImageType EchoNumbers Rows Columns
    NumberOfFrames SamplesPerPixel BitsAllocated BitsStored HighBit PixelRepresentation PhotometricInterpretation
    RescaleSlope RescaleIntercept PixelSpacing ImagerPixelSpacing SliceThickness ImagePositionPatient
    ImageOrientationPatient TriggerTime NominalCardiacTriggerDelayTime AcquisitionTime FrameAcquisitionDateTime
    FrameReferenceDateTime TemporalPositionIdentifier TemporalPositionIndex NominalPercentageOfCardiacPhase
    NominalPercentageOfRespiratoryPhase CardiacNumberOfImages NumberOfTemporalPositions NominalInterval HeartRate
    FrameTime FrameTimeVector CineRate ComplexImageComponent EchoTime EffectiveEchoTime FrameType DiffusionBValue
    SpacingBetweenSlices ImagePositionVolume ImageOrientationVolume TemporalPositionTimeOffset PixelAspectRatio
    EstimatedRadiographicMagnificationFactor DistanceSourceToDetector DistanceSourceToPatient DistanceSourceToIsocenter
    ObjectPixelSpacingInCenterOfBeam PixelSpacingCalibrationType SOPClassUID BurnedInAnnotation MRAcquisitionType"""
REGION_TAGS = """RegionSpatialFormat RegionLocationMinX0 RegionLocationMinY0 RegionLocationMaxX1 RegionLocationMaxY1
    PhysicalUnitsXDirection PhysicalUnitsYDirection PhysicalDeltaX PhysicalDeltaY"""
PATIENT, STUDY = (0x00100010, 0x00100020), (0x0020000D,)  # name and ID; UID
GE_COMPONENT = (0x0043102F,)  # magnitude, phase, real or imaginary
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
    def window(self) -> tuple[slice, ...]:
        """Where it lies in the stored frame, which may be a mosaic."""
        corner = self.tags.get("corner", (0, 0))
        return tuple(slice(start, start + side) for start, side in zip(corner, self.shape, strict=True))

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
        """Those on the scale of the largest. A zoomed inset has another."""
        pictures = [region for region in self.regions if region.get("RegionSpatialFormat") == PICTURE_REGION]
        scale = _scale_mm(max(pictures, key=_area, default={}))
        return [region for region in pictures if np.allclose(_scale_mm(region), scale, rtol=0.01)]

    @property
    def spacing_mm(self) -> tuple[float, float] | None:
        """Between rows and between columns, in the patient."""
        tags = self.tags
        spacings = [*map(_scale_mm, self.picture_regions), tags.get("ObjectPixelSpacingInCenterOfBeam")]
        at_detector = tags.get("ImagerPixelSpacing")
        # PS3.3 10.7.1.1: a pixel spacing that only repeats the detector's has not been corrected.
        if tags.get("PixelSpacing") != at_detector or "PixelSpacingCalibrationType" in tags:
            spacings.append(tags.get("PixelSpacing"))
        if at_detector:
            spacings.append(tuple(np.array(at_detector, float) / self._magnification))
        return next(((float(own[0]), float(own[1])) for own in spacings if own and min(own) > 0), None)

    @property
    def unscaled_spacing(self) -> tuple[float, float]:
        """Where the size of a pixel is unknown, its shape may not be."""
        height, width = map(float, self.tags.get("PixelAspectRatio", (1, 1)))
        return (1.0, width / height) if height > 0 and width > 0 else (1.0, 1.0)

    @property
    def _magnification(self) -> float:
        to_patient = float(self.tags.get("DistanceSourceToPatient", self.tags.get("DistanceSourceToIsocenter", 0)))
        by_distance = to_patient and float(self.tags.get("DistanceSourceToDetector", 0)) / to_patient
        return max(float(self.tags.get("EstimatedRadiographicMagnificationFactor", 0)) or by_distance, 1.0)


def region_window(region: dict[str, Any]) -> tuple[slice, ...]:
    """Rows and columns."""
    return tuple(
        slice(region.get(f"RegionLocationMin{axis}0", 0), region.get(f"RegionLocationMax{axis}1", -1) + 1)
        for axis in "YX"
    )


def _area(region: dict[str, Any]) -> int:
    return math.prod(side.stop - side.start for side in region_window(region))


def _scale_mm(region: dict[str, Any]) -> tuple[float, ...]:
    metric = region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == CENTIMETRES
    return tuple(10 * abs(region.get(f"PhysicalDelta{axis}", 0)) * metric for axis in "YX")


def numbers_in(frames: Sequence[DicomFrame], *tags: str) -> np.ndarray:
    """For each frame, the first of the tags that it has, or NaN."""
    return np.array([next((frame.tags[tag] for tag in tags if tag in frame.tags), np.nan) for frame in frames], float)


def distinct(numbers: np.ndarray) -> bool:
    return bool(np.isfinite(numbers).all() and len(np.unique(numbers)) == len(numbers))


@lru_cache
def _axes(cosines: tuple[float, ...]) -> np.ndarray:
    across, down = np.reshape(cosines, (2, 3)) if any(cosines) else np.eye(3)[:2]  # converters write zeros for unknown
    return np.column_stack([across, down, np.cross(across, down)])


@contextmanager
def quietly() -> Iterator[None]:
    import pydicom

    with _quiet, warnings.catch_warnings(action="ignore"), pydicom.config.disable_value_validation():
        yield


def read_frames(path: Path, known: dict[tuple, Any]) -> list[DicomFrame]:
    """Known holds the values converted so far. Most recur in every file of a series, and converting them is slow."""
    import pydicom

    with reading(path, "a DICOM image"), quietly():
        with path.open("rb") as file:
            header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
            if "Rows" not in header or "BitsAllocated" not in header:
                kind = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
                if "Image Storage" in getattr(kind, "name", "Image Storage"):
                    raise InputError("it is damaged, cut short or not a DICOM image", DAMAGED)
                return []  # a directory, report, structure set, spectrum or presentation state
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
        tags["patient"], tags["study"] = _told_apart(header, PATIENT), _told_apart(header, STUDY)
        tags["component"] = _told_apart(header, GE_COMPONENT)
        for group in header.get("SharedFunctionalGroupsSequence", ()):
            tags.update(_group_tags(group, known))
        groups = header.get("PerFrameFunctionalGroupsSequence") or [()] * count
        stored = [tags | dict(_group_tags(groups[n], known)) for n in range(count)]
        frames = [DicomFrame(path, n, own) for n, own in laid_out(header, stored)]
        if not all(frame.axes.shape == (3, 3) and frame.position.shape == (3,) for frame in frames):
            raise InputError("its place in the patient is not three numbers", DAMAGED)
        return frames


def _told_apart(header: Any, tags: Sequence[int]) -> int:
    """Equal for equal values, which are not kept."""
    return hash(tuple(getattr(header.get_item(tag), "value", None) or None for tag in tags))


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
                _check_values(element)
                known[key] = tuple(element.value) if element.VM > 1 else element.value
            if known[key] not in (None, ""):
                tags[keyword] = known[key]
    return tags


def _check_values(element: Any) -> None:
    from pydicom.datadict import dictionary_VM, dictionary_VR

    if (due := dictionary_VM(element.tag)).isdigit() and element.VM not in (0, int(due)):
        raise InputError(f"it is damaged: its {element.keyword} has {element.VM} values, not {due}", DAMAGED)
    if (
        element.VM > 1
        and dictionary_VR(element.tag) == "DS"
        and any(isinstance(one, str) and one for one in element.value)
    ):
        raise InputError(f"it is damaged: its {element.keyword} is not made of numbers", DAMAGED)


def _group_tags(group: Any, known: dict[tuple, Any]) -> Iterator[tuple[str, Any]]:
    """An enhanced file keeps each tag in a sequence of one item, within a functional group."""
    for macro in group:
        if macro.VR == "SQ" and macro.value and not macro.tag.is_private:
            yield from _tags(macro.value[0], TAGS, known).items()
