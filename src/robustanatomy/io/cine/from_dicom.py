"""Clips in DICOM: the order and times of a series' frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..choices import CineChoices, choose_series
from ..dicom.frames import DicomFrame, distinct, numbers_in, region_window
from ..dicom.lost_frames import check_ends, check_no_gap, check_once_each
from ..dicom.pixels import read_pixels
from ..dicom.series import TRIGGER, Series, find_series, joined_phases, joined_slices
from ..numbering import EVEN, MOSTLY
from ..paths import natural_order
from .raw_clip import RawClip, check_size, check_slice, even_times

DAY_S = 86_400
PHASE_TAGS = ("NominalPercentageOfCardiacPhase", "NominalPercentageOfRespiratoryPhase")
ONE_SLICE = "Restore the missing files, or pick one slice with --slice"
SHORTEST_PHASE_S = 0.002  # trigger times that are closer than this are the jitter of one frame in each beat
LONGEST_BEAT_S = 2.0
SCREENS = ("US", "IVUS", "XA", "RF", "ES", "XC", "OT")  # modalities whose pictures may carry writing
SECONDARY_CAPTURES = "1.2.840.10008.5.1.4.1.1.7."


@dataclass(frozen=True, eq=False)
class Timeline:
    """One slice's frames in order."""

    frames: list[DicomFrame]
    times_s: np.ndarray | None
    gated: bool


def read_dicom_clip(files: Sequence[Path], choices: CineChoices) -> RawClip:
    if not (moving := moving_series(files)):
        raise InputError("no series in it has more than one frame of a slice", "Give the whole folder of a cine series")
    offered = moving if choices.series in [series.name for series in moving] else joined_slices(moving)
    series = whole = choose_series({series.name: series for series in offered}, choices.series)
    if choices.slice is not None:
        check_slice(choices.slice, len(series.slices))
        series = replace(series, slices=[series.slices[choices.slice]])
    counts = [len(frames) for frames in series.slices]
    if min(counts) < max(counts):
        raise InputError(f"slice {np.argmin(counts)} has {min(counts)} frames and others {max(counts)}", ONE_SLICE)
    grid = series.grid(ONE_SLICE)
    check_size(counts[0], *grid.shape)
    lines = list(map(_in_time, series.slices))
    for line in lines:
        check_no_gap(line.frames, line.times_s)
    if not choices.partial:
        check_ends(lines[0].frames, whole)
    pixels = read_pixels([frame for moment in zip(*(line.frames for line in lines), strict=True) for frame in moment])
    first, times = lines[0].frames[0], [line.times_s - line.times_s[0] for line in lines if line.times_s is not None]
    return RawClip(
        pixels.reshape(counts[0], *grid.shape, -1),
        grid,
        np.median(times, axis=0) if len(times) == len(lines) else None,
        bool(first.spacing_mm),
        _picture(first),
        simultaneous=_simultaneous(lines),
        screen=_shows_screen(first),
    )


def moving_series(files: Sequence[Path]) -> list[Series]:
    """Beside a plain cine, still series that state no phases are localisers that were repeated."""
    found = find_series(files)
    plain = [series for series in found if series.moves]
    phased = (*TRIGGER, *PHASE_TAGS)
    return plain + [one for one in joined_phases(found) if not plain or distinct(numbers_in(one.slices[0], *phased))]


def _in_time(frames: list[DicomFrame]) -> Timeline:
    frames = sorted(frames, key=_stored_order)
    check_once_each(frames)
    if phased := distinct(percent := numbers_in(frames, *PHASE_TAGS)):
        frames = [frames[index] for index in np.argsort(percent)]
    trigger, clock = numbers_in(frames, *TRIGGER) / 1000, _clock(frames)
    # A 4D CT is sorted into its phases afterwards, so the clock of each slice starts at another of them.
    sorted_afterwards = phased or distinct(numbers_in(frames, "SeriesNumber"))
    clocked = distinct(clock) and (not sorted_afterwards or bool((np.diff(clock) > 0).all()))
    step = _step_between_resets(trigger[np.argsort(clock)] if clocked else trigger)
    numbered = any(distinct(numbers_in(frames, tag)) for tag in ("InstanceNumber", "TemporalPositionIndex"))
    if gated := step is None and _are_phases(trigger, other_order=clocked or numbered):
        times = trigger
    elif clocked:
        times = clock
    else:
        return Timeline(frames, _stated_times(frames, step), phased)
    order = np.argsort(times)
    return Timeline([frames[index] for index in order], times[order], phased or (gated and _within_beat(trigger)))


def _are_phases(trigger: np.ndarray, other_order: bool) -> bool:
    """Whether the trigger times give the order, as in a gated cine. With one frame in each beat, they only scatter."""
    steps = np.diff(np.sort(trigger))
    if not distinct(trigger) or (other_order and np.median(steps) < SHORTEST_PHASE_S):
        return False
    even = np.mean(np.abs(steps / np.median(steps) - 1) < EVEN) >= MOSTLY
    return bool(even or (np.diff(trigger) > 0).all() or not other_order)


def _within_beat(trigger: np.ndarray) -> bool:
    """Some scanners write the time since the start of an ungated scan as its trigger time."""
    return bool(trigger.max() < LONGEST_BEAT_S)


def _simultaneous(lines: Sequence[Timeline]) -> bool | None:
    """Whether each frame of the stack shows one instant, or one phase of a cycle."""
    tags = lines[0].frames[0].tags
    as_volume = "whole volume" in tags or "ImagePositionVolume" in tags or tags.get("MRAcquisitionType") == "3D"
    if as_volume or all(line.gated for line in lines):
        return True
    clocks = np.array([_clock(line.frames) for line in lines])
    if len(lines) == 1 or not np.isfinite(clocks).all() or not np.ptp(clocks):
        return None
    if (clocks.max(axis=0)[:-1] <= clocks.min(axis=0)[1:]).all():
        return True
    starts, ends = np.sort(clocks.min(axis=1)), np.sort(clocks.max(axis=1))
    return False if (starts[1:] >= ends[:-1]).any() else None


def _shows_screen(frame: DicomFrame) -> bool:
    captured = f"{frame.tags.get('SOPClassUID')}.".startswith(SECONDARY_CAPTURES)
    return captured or frame.tags.get("Modality") in SCREENS or frame.tags.get("BurnedInAnnotation") == "YES"


def _stored_order(frame: DicomFrame) -> tuple:
    numbers = ("TemporalPositionIdentifier", "TemporalPositionIndex", "SeriesNumber", "InstanceNumber")
    return *(int(frame.tags.get(tag, 0)) for tag in numbers), natural_order(frame.path), frame.index


def _clock(frames: list[DicomFrame]) -> np.ndarray:
    """Seconds since midnight. Dates are left alone, since anonymisers spoil them."""
    if distinct(offsets := numbers_in(frames, "TemporalPositionTimeOffset")):
        return offsets
    seconds = []
    for frame in frames:
        stamp = frame.tags.get("FrameReferenceDateTime", frame.tags.get("FrameAcquisitionDateTime"))
        text = str(stamp)[8:] if stamp else str(frame.tags.get("AcquisitionTime", "")).replace(":", "")
        try:
            seconds.append(3600 * int(text[:2]) + 60 * int(text[2:4]) + float(text[4:].split("+")[0].split("-")[0]))
        except ValueError:
            seconds.append(np.nan)
    clock = np.array(seconds)
    return clock + DAY_S * (clock < clock.max() - DAY_S / 2)


def _step_between_resets(trigger: np.ndarray) -> float | None:
    """The frame time of a real-time clip: its trigger times climb evenly, fall back, and are no even phases."""
    steps = np.diff(trigger)
    step = float(np.median(steps))
    even = step > 0 and np.mean(np.abs(steps - step) < 0.1 * step) > 0.7
    phases = np.allclose(np.diff(np.sort(trigger)), step, rtol=EVEN)
    return step if even and steps.min() < 0 and not phases else None


def _stated_times(frames: list[DicomFrame], step_s: float | None) -> np.ndarray | None:
    tags = frames[0].tags
    if np.size(tags.get("FrameTimeVector", ())) == len(frames):
        return np.cumsum(np.array(tags["FrameTimeVector"], float)) / 1000
    rate = float(tags.get("CineRate", 0))
    return even_times(len(frames), step_s or float(tags.get("FrameTime", 0)) / 1000 or (rate and 1 / rate))


def _picture(frame: DicomFrame) -> np.ndarray | None:
    """An ultrasound screen's picture regions, less the regions of traces, spectra and insets on another scale."""
    if not frame.picture_regions:
        return None
    picture = np.zeros(frame.shape, bool)
    for region in sorted(frame.regions, key=lambda region: region not in frame.picture_regions):
        picture[region_window(region)] = region in frame.picture_regions
    return picture if picture.any() else None
