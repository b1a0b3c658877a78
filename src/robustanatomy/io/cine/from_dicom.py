"""Clips in DICOM: the order and times of a series' frames."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..choices import CineChoices, choose_series
from ..dicom.frames import DicomFrame, distinct, numbers_in, read_pixels
from ..dicom.lost_frames import check_ends, check_no_gap, check_once_each
from ..dicom.series import Series, find_series, joined_phases
from ..paths import natural_order
from .raw_clip import RawClip, check_size, check_slice, even_times

DAY_S = 86_400
PHASE_TAGS = ("NominalPercentageOfCardiacPhase", "NominalPercentageOfRespiratoryPhase")
ONE_SLICE = "Restore the missing files, or pick one slice with --slice"


def read_dicom_clip(files: Sequence[Path], choices: CineChoices) -> RawClip:
    if not (moving := moving_series(files)):
        raise InputError("no series in it has more than one frame of a slice", "Give the whole folder of a cine series")
    series = whole = choose_series({series.name: series for series in moving}, choices.series)
    if choices.slice is not None:
        check_slice(choices.slice, len(series.slices))
        series = replace(series, slices=[series.slices[choices.slice]])
    counts = [len(frames) for frames in series.slices]
    if min(counts) < max(counts):
        raise InputError(f"slice {np.argmin(counts)} has {min(counts)} frames and others {max(counts)}", ONE_SLICE)
    grid = series.grid(ONE_SLICE)
    check_size(counts[0], *grid.shape)
    ordered, times = zip(*map(_in_time, series.slices), strict=True)
    for frames, own_times in zip(ordered, times, strict=True):
        check_no_gap(frames, own_times)
    if not choices.partial:
        check_ends(ordered[0], whole)
    pixels = read_pixels([frame for moment in zip(*ordered, strict=True) for frame in moment])
    first = ordered[0][0]
    times_s = None if any(own is None for own in times) else np.median([own - own[0] for own in times], axis=0)
    return RawClip(pixels.reshape(counts[0], *grid.shape, -1), grid, times_s, bool(first.spacing_mm), _picture(first))


def moving_series(files: Sequence[Path]) -> list[Series]:
    """Beside a plain cine, still series that state no phases are localisers that were repeated."""
    found = find_series(files)
    plain = [series for series in found if series.moves]
    phased = ("TriggerTime", "NominalCardiacTriggerDelayTime", *PHASE_TAGS)
    return plain + [one for one in joined_phases(found) if not plain or distinct(numbers_in(one.slices[0], *phased))]


def _in_time(frames: list[DicomFrame]) -> tuple[list[DicomFrame], np.ndarray | None]:
    """One slice's frames in order, with their times if the header has any."""
    frames = sorted(frames, key=_stored_order)
    check_once_each(frames)
    if phased := distinct(percent := numbers_in(frames, *PHASE_TAGS)):
        frames = [frames[index] for index in np.argsort(percent)]
    trigger = numbers_in(frames, "TriggerTime", "NominalCardiacTriggerDelayTime") / 1000
    clock = _clock(frames)
    step = _step_between_resets(trigger)
    # A 4D CT is sorted into its phases afterwards, so the clock of each slice starts at another of them.
    sorted_afterwards = phased or distinct(numbers_in(frames, "SeriesNumber"))
    # In a gated cine the trigger times are the phases. In a real-time one they start again at every beat.
    if distinct(trigger) and step is None:
        times = trigger
    elif distinct(clock) and (not sorted_afterwards or (np.diff(clock) > 0).all()):
        times = clock
    else:
        return frames, _stated_times(frames, step)
    order = np.argsort(times)
    return [frames[index] for index in order], times[order]


def _stored_order(frame: DicomFrame) -> tuple:
    numbers = ("TemporalPositionIdentifier", "TemporalPositionIndex", "SeriesNumber", "InstanceNumber")
    return *(int(frame.tags.get(tag, 0)) for tag in numbers), natural_order(frame.path), frame.index


def _clock(frames: list[DicomFrame]) -> np.ndarray:
    """Seconds since midnight. Dates are left alone, since anonymisers spoil them."""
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
    """The frame time, if the trigger times climb evenly and fall back so often that they cannot be one beat."""
    steps = np.diff(trigger)
    step = float(np.median(steps))
    even = step > 0 and np.mean(np.abs(steps - step) < 0.1 * step) > 0.7
    return step if even and step * len(steps) > 1.2 * np.ptp(trigger) else None


def _stated_times(frames: list[DicomFrame], step_s: float | None) -> np.ndarray | None:
    tags = frames[0].tags
    if np.size(tags.get("FrameTimeVector", ())) == len(frames):
        return np.cumsum(np.array(tags["FrameTimeVector"], float)) / 1000
    rate = float(tags.get("CineRate", 0))
    return even_times(len(frames), step_s or float(tags.get("FrameTime", 0)) / 1000 or (rate and 1 / rate))


def _picture(frame: DicomFrame) -> np.ndarray | None:
    """An ultrasound screen's picture regions, less the regions of traces and spectra."""
    if not frame.picture_regions:
        return None
    picture = np.zeros(frame.shape, bool)
    for region in sorted(frame.regions, key=lambda region: region not in frame.picture_regions):
        rows, cols = (
            slice(region.get(f"RegionLocationMin{axis}0", 0), region.get(f"RegionLocationMax{axis}1", -1) + 1)
            for axis in "YX"
        )
        picture[rows, cols] = region in frame.picture_regions
    return picture if picture.any() else None
