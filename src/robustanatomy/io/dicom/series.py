"""DICOM files sorted into series, slices and frames."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...geometry import Grid
from ..numbering import pattern_of
from ..paths import DAMAGED, files_in, natural_order
from .frames import DicomFrame, read_frames

SAME_PLACE_MM = 0.05  # headers round positions to a few decimals
SAME_PLACE_PIXELS = 0.25  # what counts instead in micro-CT
EVEN_GAPS = 0.1  # slices may lie this share of a gap from where an even stack would have them
LEAST_PHASES = 3  # two series of one place are a scan and its repeat
CONTRAST = ("ImageType", "FrameType", "ComplexImageComponent", "EchoNumbers", "EchoTime", "EffectiveEchoTime")
KIND = ("patient", "Modality", *CONTRAST, "component", "DiffusionBValue", "view", "Rows", "Columns")
TRIGGER = ("TriggerTime", "NominalCardiacTriggerDelayTime")
COUNTED = (*TRIGGER, "TemporalPositionIdentifier", "TemporalPositionIndex")
CLOCKS = ("AcquisitionTime", "FrameAcquisitionDateTime", "FrameReferenceDateTime")
SAME_SCAN = (*KIND, "study", "description", "PixelSpacing", "SliceThickness")
BARE_START = rb"\x08\x00[\x00-\x18]\x00(CS|UL|UI|DA|[\x00-\x7f]\x00\x00\x00)"  # old archives omit the preamble
PREAMBLE = 132  # bytes, ending in DICM


@dataclass(frozen=True, eq=False)
class Series:
    """Pictures of one size and direction."""

    name: str
    slices: list[list[DicomFrame]]  # along the normal

    def __str__(self) -> str:
        first = self.slices[0][0]
        plane = ("sagittal", "coronal", "axial")[int(np.abs(first.axes[:, 2]).argmax())]
        facts = [first.tags.get("Modality"), plane if "ImageOrientationPatient" in first.tags else None]
        facts.append(f"{len(self.slices)} x {max(map(len, self.slices))} slices x frames")
        return f"{self.name} ({', '.join(filter(None, facts))})"

    @property
    def frames(self) -> list[DicomFrame]:
        return [frame for frames in self.slices for frame in frames]

    @property
    def moves(self) -> bool:
        return max(map(len, self.slices)) > 1

    def grid(self, remedy: str) -> Grid:
        first = self.slices[0][0]
        positions = np.array([frames[0].position for frames in self.slices])
        rows_mm, cols_mm = first.spacing_mm or first.unscaled_spacing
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


def find_series(files: Iterable[Path]) -> list[Series]:
    files = list(files)
    if len(files) > 1:
        _check_no_stubs(files)
    groups: dict[tuple, dict[tuple, DicomFrame]] = {}
    directions: list[np.ndarray] = []
    known: dict[tuple, Any] = {}
    for frame in (frame for file in files for frame in read_frames(file, known)):
        tags = frame.tags
        own_clip = int(tags.get("NumberOfFrames", 1)) > 1 and "ImagePositionPatient" not in tags
        key = (*map(tags.get, ("SeriesInstanceUID", *KIND)), own_clip and tags.get("SOPInstanceUID"))
        identity = (frame.index, frame.facts(), "SOPInstanceUID" in tags or frame.path)  # a copy counts once
        groups.setdefault((*key, _direction(frame, directions)), {}).setdefault(identity, frame)
    found = sorted((own for group in groups.values() for own in _by_repeat(list(group.values()))), key=_series_order)
    numbers = [str(frames[0].tags.get("SeriesNumber", 1)) for frames in found]
    counts = Counter(numbers)
    return [
        Series(number if counts[number] == 1 else f"{number}.{numbers[: n + 1].count(number)}", _slices(frames))
        for n, (number, frames) in enumerate(zip(numbers, found, strict=True))
    ]


def joined_phases(found: Sequence[Series]) -> list[Series]:
    """The clips that are stored as one series for each phase. Each is named after its first series."""
    joined = (_joined(own, own[0].name) for own in _by_scan(series for series in found if not series.moves))
    return [series for series in joined if np.median([len(frames) for frames in series.slices]) >= LEAST_PHASES]


def joined_slices(moving: Sequence[Series]) -> list[Series]:
    """The same, with those that are each one slice of a stack joined. Of a slice taken twice, the user must choose."""
    single = [one for one in moving if len(one.slices) == 1 and "ImagePositionPatient" in one.slices[0][0].tags]
    result = [series for series in moving if series not in single]
    for own in _by_scan(single):
        stack = _joined(own, f"{own[0].name}-{own[-1].name}")
        result += [stack] if len(stack.slices) == len(own) > 1 else own
    return sorted(result, key=lambda series: natural_order(series.name))


def _by_scan(found: Iterable[Series]) -> Iterable[list[Series]]:
    scans: dict[tuple, list[Series]] = {}
    directions: list[np.ndarray] = []
    for series in found:
        first = series.slices[0][0]
        scans.setdefault((*map(first.tags.get, SAME_SCAN), _direction(first, directions)), []).append(series)
    return scans.values()


def _joined(found: Sequence[Series], name: str) -> Series:
    return Series(name, _slices([frame for series in found for frame in series.frames]))


def _by_repeat(frames: list[DicomFrame]) -> list[list[DicomFrame]]:
    """Magnitude and phase may be described alike. Then each moment of each slice is there twice, under two numbers."""
    moments: dict[tuple, list[DicomFrame]] = {}
    for number, own in enumerate(_slices(frames)):
        for frame in sorted(own, key=_number):
            moments.setdefault((number, *map(frame.tags.get, (*COUNTED, *CLOCKS))), []).append(frame)
    # Many frames share a clock that counts whole seconds, or that is read once for the slice.
    exact = any(tag in frames[0].tags for tag in COUNTED) or any(re.search(r"\.\d*[1-9]", str(key)) for key in moments)
    several = len(moments) > len({key[0] for key in moments})
    counts = {count for own in moments.values() for count in (len(own), len(set(map(_number, own))))}
    return list(map(list, zip(*moments.values(), strict=True))) if exact and several and len(counts) == 1 else [frames]


def _number(frame: DicomFrame) -> tuple[int, int]:
    return int(frame.tags.get("InstanceNumber", 0)), frame.index


def _check_no_stubs(files: Sequence[Path]) -> None:
    """A copy that failed leaves a file too short to be known as DICOM, but named like its neighbours."""
    names: dict[Path, set[str]] = {}
    for file in files:
        names.setdefault(file.parent, set()).add(file.name)
    for folder, own in names.items():
        patterns = Counter(map(pattern_of, own))
        for file in sorted(file for file in folder.iterdir() if file.name not in own):
            if patterns[pattern_of(file.name)] > 1 and file.is_file() and file.stat().st_size < PREAMBLE:
                raise InputError("it is empty or cut short", DAMAGED, file)


def _direction(frame: DicomFrame, directions: list[np.ndarray]) -> int:
    """Its number among the directions, to which a new one is added. Headers round the cosines."""
    axes = frame.axes
    for number, known in enumerate(directions):
        if known is axes or np.abs(known - axes).max() < 1e-3:
            return number
    directions.append(axes)
    return len(directions) - 1


def _series_order(frames: list[DicomFrame]) -> tuple:
    first = min(int(frame.tags.get("InstanceNumber", 0)) for frame in frames)
    return int(frames[0].tags.get("SeriesNumber", 1)), first, natural_order(frames[0].path)


def _slices(frames: list[DicomFrame]) -> list[list[DicomFrame]]:
    heights = np.array([frame.position for frame in frames]) @ frames[0].axes[:, 2]
    same_mm = min(SAME_PLACE_MM, SAME_PLACE_PIXELS * min(frames[0].spacing_mm or (1.0,)))
    order = np.argsort(heights, kind="stable")
    starts = np.flatnonzero(np.diff(heights[order]) > same_mm) + 1
    return [[frames[index] for index in np.sort(run)] for run in np.split(order, starts)]
