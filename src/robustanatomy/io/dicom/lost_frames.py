"""Frames that a DICOM series has lost or holds twice. Each check takes one slice's frames, in order."""

from collections.abc import Sequence

import numpy as np

from ...errors import InputError
from ..numbering import EVEN, RESTORE, first_gap
from .frames import DicomFrame, distinct, numbers_in
from .series import Series

COUNT_TAGS = ("CardiacNumberOfImages", "NumberOfTemporalPositions")
BEAT_VARIES = 0.1  # the share by which a header's heart rate may be off


def check_once_each(frames: Sequence[DicomFrame]) -> None:
    """A second export gives a frame new UIDs. Frames that no tag tells apart are in the order of their names."""
    seen: dict[tuple, DicomFrame] = {}
    twins = []
    for frame in frames:
        first = seen.setdefault((frame.index, frame.facts("SOPInstanceUID", "SeriesInstanceUID", "study")), frame)
        if first is not frame:
            twins.append(f"{first.path.name} and {frame.path.name}")
    if twins and len(seen) >= len(twins) and len(seen) > 1:
        raise InputError(f"{twins[0]} are the same frame", "Keep one export of the series in the folder")


def check_no_gap(frames: Sequence[DicomFrame], times_s: np.ndarray | None) -> None:
    """A frame that is missing would pass for a jump of the tissue."""
    if _in_one_file(frames) or _phase_step_ms(frames):  # even phases are whole, however the files are numbered
        return
    # A scanner that pauses numbers its frames without a gap, so the times count only where there are no numbers.
    ticks = next(filter(distinct, (numbers_in(frames, tag) for tag in ("SeriesNumber", "InstanceNumber"))), times_s)
    if ticks is not None and (gap := first_gap(np.abs(np.diff(ticks)))) is not None:
        cause = f"a frame is missing between {frames[gap].path.name} and {frames[gap + 1].path.name}"
        raise InputError(cause, RESTORE)


def check_ends(frames: Sequence[DicomFrame], series: Series) -> None:
    """A stated count is often the protocol's, or that of all slices. So it holds only if nothing speaks against it."""
    count = len(frames)
    stated = {int(frames[0].tags.get(tag, 0)): "phases in its header" for tag in COUNT_TAGS}
    others = {len(own) for own in series.slices if frames[0] not in own}
    if len(others) == 1:
        stated.setdefault(others.pop(), "frames that the other slices have")
    if _in_one_file(frames) or any(frames[0].tags.get(tag) == count for tag in COUNT_TAGS):
        return
    for expected, source in stated.items():
        if expected > count and _is_likely(expected, frames) and not _numbered_through(count, series):
            remedy = "Restore the missing files, or add --partial to analyse what is there"
            raise InputError(f"a slice has {count} of the {expected} {source}", remedy)


def _is_likely(expected: int, frames: Sequence[DicomFrame]) -> bool:
    """Whether so many frames would fill the heartbeat better or, failing that, could be those of one slice."""
    tags, step_ms = frames[0].tags, _phase_step_ms(frames)
    beat_ms = float(tags.get("NominalInterval", 0)) or 60_000 / (float(tags.get("HeartRate", 0)) or np.inf)
    if beat_ms and step_ms and (len(frames) - 1) * step_ms < (1 + BEAT_VARIES) * beat_ms:
        return abs(expected * step_ms - beat_ms) < min(abs(len(frames) * step_ms - beat_ms), BEAT_VARIES * beat_ms)
    counted = distinct(numbers_in(frames, "TemporalPositionIdentifier")) and expected % len(frames) > 0
    return counted or expected < 2 * len(frames)


def _numbered_through(count: int, series: Series) -> bool:
    """Whether some slice of so many frames leaves no room for more between its neighbours' instance numbers."""
    taken = {0, *numbers_in(series.frames, "InstanceNumber")}
    runs = (np.sort(numbers_in(frames, "InstanceNumber")) for frames in series.slices if len(frames) == count)
    return any((np.diff(run) == 1).all() and {run[0] - 1, run[-1] + 1} <= taken for run in runs)


def _phase_step_ms(frames: Sequence[DicomFrame]) -> float:
    """0 unless the trigger times are even."""
    steps = np.diff(numbers_in(frames, "TriggerTime"))
    return float(steps.mean()) if len(steps) and steps[0] > 0 and np.allclose(steps, steps[0], rtol=EVEN) else 0.0


def _in_one_file(frames: Sequence[DicomFrame]) -> bool:
    """A multi-frame file cannot lose a frame."""
    return len({frame.path for frame in frames}) < len(frames)
