"""Clips in DICOM: the order and times of a series' frames."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from .choices import CineChoices, choose_series
from .clips import Clip, check_size, check_slice, even_times
from .dicom import Frame, find_series, read_pixels
from .numbering import EVEN, MOSTLY, RESTORE, first_gap
from .paths import natural_order

DAY_S = 86_400
ONE_SLICE = "Restore the missing files, or pick one slice with --slice"


def read_dicom_clip(files: Sequence[Path], choices: CineChoices) -> Clip:
    moving = {series.name: series for series in find_series(files) if max(map(len, series.slices)) > 1}
    if not moving:
        raise InputError("no series in it has more than one frame of a slice", "Give the whole folder of a cine series")
    series = choose_series(moving, choices.series)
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
        _check_whole(frames, own_times)
    pixels = read_pixels([frame for moment in zip(*ordered, strict=True) for frame in moment])
    first = ordered[0][0]
    times_s = None if any(own is None for own in times) else np.median([own - own[0] for own in times], axis=0)
    return Clip(pixels.reshape(counts[0], *grid.shape, -1), grid, times_s, bool(first.spacing_mm), _picture(first))


def _in_time(frames: list[Frame]) -> tuple[list[Frame], np.ndarray | None]:
    """One slice's frames in order, with their times if the header has any."""
    frames = sorted(frames, key=_stored_order)
    _check_once_each(frames)
    trigger = _numbers(frames, "TriggerTime", "NominalCardiacTriggerDelayTime") / 1000
    clock = _clock(frames)
    step = _step_between_resets(trigger)
    # In a gated cine the trigger times are the phases. In a real-time one they start again at every beat.
    if _distinct(trigger) and step is None:
        times = trigger
    elif _distinct(clock):
        times = clock
    else:
        return frames, _stated_times(frames, step)
    order = np.argsort(times)
    return [frames[index] for index in order], times[order]


def _check_once_each(frames: list[Frame]) -> None:
    """A second export gives a frame a new UID. Frames that no tag tells apart are in the order of their names."""
    seen: dict[str, Frame] = {}
    twins = []
    for frame in frames:
        first = seen.setdefault(repr((frame.index, {**frame.tags, "SOPInstanceUID": None})), frame)
        if first is not frame:
            twins.append(f"{first.path.name} and {frame.path.name}")
    if twins and len(seen) >= len(twins) and len(seen) > 1:
        raise InputError(f"{twins[0]} are the same frame", "Keep one export of the series in the folder")


def _check_whole(frames: list[Frame], times_s: np.ndarray | None) -> None:
    """A frame that is missing would pass for a jump of the tissue."""
    if len({frame.path for frame in frames}) < len(frames):
        return  # a multi-frame file cannot lose one
    numbers = _numbers(frames, "InstanceNumber")
    # A scanner that pauses numbers its frames without a gap, so the times count only where there are no numbers.
    ticks = numbers if _distinct(numbers) else times_s
    phases = np.diff(_numbers(frames, "TriggerTime"))
    if np.allclose(phases, phases[0], rtol=EVEN) and phases[0] > 0:
        ticks = None  # even phases are whole, however the files are numbered
    if ticks is not None and (gap := first_gap(np.abs(np.diff(ticks)))) is not None:
        cause = f"a frame is missing between {frames[gap].path.name} and {frames[gap + 1].path.name}"
        raise InputError(cause, RESTORE)
    stated = int(frames[0].tags.get("CardiacNumberOfImages", 0))
    if MOSTLY * stated < len(frames) < stated:
        raise InputError(f"a slice has {len(frames)} of the {stated} phases in its header", "Restore the missing files")


def _stored_order(frame: Frame) -> tuple:
    numbers = ("TemporalPositionIdentifier", "TemporalPositionIndex", "InstanceNumber")
    return *(int(frame.tags.get(tag, 0)) for tag in numbers), natural_order(frame.path), frame.index


def _numbers(frames: list[Frame], *tags: str) -> np.ndarray:
    return np.array([next((frame.tags[tag] for tag in tags if tag in frame.tags), np.nan) for frame in frames], float)


def _clock(frames: list[Frame]) -> np.ndarray:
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


def _distinct(times: np.ndarray) -> bool:
    return bool(np.isfinite(times).all() and len(np.unique(times)) == len(times))


def _step_between_resets(trigger: np.ndarray) -> float | None:
    """The frame time, if the trigger times climb evenly and fall back so often that they cannot be one beat."""
    steps = np.diff(trigger)
    step = float(np.median(steps))
    even = step > 0 and np.mean(np.abs(steps - step) < 0.1 * step) > 0.7
    return step if even and step * len(steps) > 1.2 * np.ptp(trigger) else None


def _stated_times(frames: list[Frame], step_s: float | None) -> np.ndarray | None:
    tags = frames[0].tags
    if np.size(tags.get("FrameTimeVector", ())) == len(frames):
        return np.cumsum(np.array(tags["FrameTimeVector"], float)) / 1000
    rate = float(tags.get("CineRate", 0))
    return even_times(len(frames), step_s or float(tags.get("FrameTime", 0)) / 1000 or (rate and 1 / rate))


def _picture(frame: Frame) -> np.ndarray | None:
    """An ultrasound screen's picture regions, less the regions of traces and spectra."""
    if not frame.picture_regions:
        return None
    picture = np.zeros(frame.shape, bool)
    for region in sorted(frame.tags["regions"], key=lambda region: region not in frame.picture_regions):
        rows, cols = (
            slice(region.get(f"RegionLocationMin{axis}0", 0), region.get(f"RegionLocationMax{axis}1", -1) + 1)
            for axis in "YX"
        )
        picture[rows, cols] = region in frame.picture_regions
    return picture if picture.any() else None
