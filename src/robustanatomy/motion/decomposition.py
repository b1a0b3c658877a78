"""One slice's motion, split into what repeats and what does not."""

from dataclasses import replace

import numpy as np

from .. import limits
from ..errors import InputError
from ..parallel import batches, one_blas_thread, run_all
from ..progress import Progress, portion, silent
from .beltrami.published_method import Fields, spikes, split_descriptor, split_displacement
from .cine import MotionSettings
from .detection.events import Describer
from .detection.normal_motion import split
from .detection.rhythms import find_oscillations
from .fields import Spacing
from .registration.folds import count_folds
from .registration.frames import PreparedFrames, choose_reference
from .registration.modes import Modes
from .registration.pyramid import STEADY_FRAMES, Registration, checked_spacing, register_clip
from .results import Decomposition, Event, Rhythm, Verdict

FEWEST_CYCLES = 3  # one odd cycle needs two ordinary ones to be rare beside
RHYTHM_MODES = 10  # rhythms and their harmonics are among the strongest few
LEAST_MOTION_PIXELS = 0.02
LEAST_LIKENESS = 0.15  # the correlation of one frame with the next; below it there is no picture to follow
SMOOTH_COURSE = 0.7  # the correlation from frame to frame that noise does not reach
DOMINANT = 5.0  # times the weakest mode: more than noise gives its strongest
BATCH_PIXELS = 200_000


def decompose(
    frames: np.ndarray,
    spacing: Spacing | None = None,
    reference: int | None = None,
    method: str = MotionSettings.method,
    *,
    frame_time: float | np.ndarray | None = None,
    region: np.ndarray | None = None,
    progress: Progress = silent,
) -> Decomposition:
    """Register frames (frames, rows, cols), split the motion and find its events.

    spacing is (between rows, between columns) in mm; without it lengths are in pixels. frame_time is the seconds
    between frames, or the time of each. With a region (rows, cols), only the tissue in it is followed and judged.
    """
    MotionSettings(method=method)
    clip = PreparedFrames.of(frames, region)
    times_s = checked_times(frame_time, len(clip.frames))
    return decompose_clip(
        clip, checked_spacing(spacing), choose_reference([clip], reference), method, times_s, progress
    )


def checked_times(frame_time: float | np.ndarray | None, count: int) -> np.ndarray | None:
    if frame_time is None:
        return None
    times = np.asarray(frame_time, float) * (1 if np.ndim(frame_time) else np.arange(count))
    if times.shape != (count,) or not (np.isfinite(times).all() and (np.diff(times) > 0).all()):
        raise InputError("the frame times do not rise", "Give a positive frame time, or a later time for each frame")
    return times


@one_blas_thread()
def decompose_clip(
    clip: PreparedFrames, spacing: Spacing, reference: int, method: str, times_s: np.ndarray | None, progress: Progress
) -> Decomposition:
    if method != "robust":
        limits.DESCRIPTOR_PIXELS.check(clip.frames.size)
    registered = 0.7 if method == "robust" else 0.15  # of the whole time
    registration = register_clip(clip, spacing, reference, portion(progress, 0, registered))
    modes = Modes.of(registration.measured, registration.level.texture)
    moves = _moves(registration, modes)
    displacement = registration.field(registration.steady * moves)
    describer = Describer(registration, displacement)
    oscillations = find_oscillations((modes.courses * modes.strengths)[:, :RHYTHM_MODES]) if moves else []
    cycles = [describer.cycles(each, times_s) for each in oscillations]
    judged = bool(oscillations) and len(displacement) >= FEWEST_CYCLES * oscillations[0].period
    rank = int(modes.strong.sum()) * moves
    events: list[Event] = []
    progress("Splitting the motion", registered)
    if method != "robust":
        splitter = split_descriptor if method == "paper" else split_displacement
        fields = splitter(displacement, spacing, portion(progress, registered, 0.95))
    elif judged:
        parts = split(registration, oscillations[0].period)
        rank_after = int(np.sum(parts.strengths > modes.floor))
        fields = Fields(registration.field(parts.normal), registration.field(parts.abnormal), rank, rank_after)
        events = describer.bursts(parts.bursts, oscillations[0].period) + [odd for _, own in cycles for odd in own]
    else:
        fields = Fields(displacement.copy(), np.zeros(displacement.shape, np.float32), rank, rank)
    abnormality, remainder = _per_frame(displacement, fields, registration.watched_pixels)
    if method != "robust" and judged:
        events = [describer.local(run.start, fields.abnormal[run], score) for run, score in spikes(abnormality)]
    progress("Splitting the motion", 1)
    return Decomposition(
        method=method,
        verdict=Verdict.JUDGED if judged else Verdict.TOO_FEW_CYCLES if moves else Verdict.STILL,
        reference=reference,
        spacing=spacing,
        displacement=displacement,
        normal=fields.normal,
        abnormal=fields.abnormal,
        abnormality=abnormality,
        remainder=remainder,
        events=tuple(_timed(event, times_s) for event in sorted(events, key=lambda event: event.peak_frame)),
        rhythms=tuple(_with_rate(rhythm, times_s) for rhythm, _ in cycles),
        rank_before=fields.rank_before,
        rank_after=fields.rank_after,
        folds=sum(count_folds(field, spacing) for field in (displacement, fields.normal, fields.abnormal)),
    )


def _moves(registration: Registration, modes: Modes) -> bool:
    """Whether the registration found more than its own answer to noise."""
    seen = registration.measured[:, :, registration.watched]
    if not seen.size or np.ptp(seen, axis=0).max() < LEAST_MOTION_PIXELS:
        return False
    thumbnails = registration.clip.thumbnails
    if np.median(np.vecdot(thumbnails[1:], thumbnails[:-1])) < LEAST_LIKENESS:
        return False
    if len(seen) < STEADY_FRAMES:
        return True
    smoothness = np.sum(modes.courses[1:] * modes.courses[:-1], axis=0).max()
    return bool(smoothness > SMOOTH_COURSE or modes.strengths[0] > DOMINANT * modes.strengths[-1])


def _per_frame(displacement: np.ndarray, fields: Fields, watched: np.ndarray) -> np.ndarray:
    """The abnormality and the remainder."""
    share = np.repeat(watched.ravel() / max(1, watched.sum()), 2).astype(np.float32)

    def measure(some: slice) -> np.ndarray:
        rest, abnormal = displacement[some] - fields.normal[some], fields.abnormal[some]
        largest = np.zeros(len(rest))
        if abnormal.any():
            rest -= abnormal
            largest = ((abnormal[..., 0] ** 2 + abnormal[..., 1] ** 2) * watched).max(axis=(1, 2))
        return np.sqrt([largest, np.square(rest, out=rest).reshape(len(rest), -1) @ share])

    return np.hstack(run_all(measure, batches(len(displacement), BATCH_PIXELS // watched.size)))


def _timed(event: Event, times_s: np.ndarray | None) -> Event:
    if times_s is None:
        return event
    first, peak, last = times_s[[event.first_frame, event.peak_frame, event.last_frame]].tolist()
    return replace(event, first_s=first, peak_s=peak, last_s=last)


def _with_rate(rhythm: Rhythm, times_s: np.ndarray | None) -> Rhythm:
    if times_s is None:
        return rhythm
    return replace(rhythm, rate_per_minute=60 / (rhythm.period_frames * float(np.diff(times_s).mean())))
