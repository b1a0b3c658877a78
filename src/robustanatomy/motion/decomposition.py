"""The motion of a slice or a volume, split into what repeats and what does not."""

from dataclasses import replace

import numpy as np

from .. import limits
from ..errors import InputError
from ..parallel import batches, one_blas_thread, run_all
from ..progress import Progress, portion, silent
from .beltrami.published_method import spikes, split_descriptor, split_displacement
from .cine import MotionSettings
from .detection.events import Describer
from .detection.normal_motion import split
from .detection.rhythms import find_oscillations, resting_frame
from .fields import Motion, Spacing, as_motion, checked_spacing, lengths, stacked
from .quality import Quality
from .registration.folds import count_folds
from .registration.frames import PreparedFrames, checked_frames, choose_reference
from .registration.modes import Modes
from .registration.tracking import Registration, register_clip
from .results import Decomposition, Event, Rhythm, Verdict

FEWEST_CYCLES = 3  # one odd cycle needs two ordinary ones to be rare beside
FEWEST_FRAMES = 12  # with fewer, noise cannot be told from motion
RHYTHM_MODES = 10  # rhythms and their harmonics are among the strongest few
LEAST_MOTION_VOXELS = 0.02
LEAST_LIKENESS = 0.15  # the correlation of one frame with the next; below it there is no picture to follow
SMOOTH_COURSE = 0.7  # the correlation from frame to frame that noise does not reach
DOMINANT = 5.0  # times the weakest mode: more than noise gives its strongest
BATCH_VOXELS = 200_000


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
    """Register frames (frames, rows, cols) or (frames, slices, rows, cols), split the motion and find its events.

    spacing is in mm, in the order of those axes; without it lengths are in pixels. frame_time is the seconds between
    frames, or the time of each. With a region, of a frame's shape, only the tissue in it is followed and judged.
    """
    MotionSettings(method=method)
    frames = checked_frames(frames)
    times_s, spacing = checked_times(frame_time, len(frames)), checked_spacing(spacing, frames.ndim - 1)
    if frames.ndim == 3 or (method == "robust" and frames.shape[1] > 1):
        clip = PreparedFrames.of(frames, spacing, region)
        return decompose_clip(clip, choose_reference([clip], reference), method, times_s, progress)
    clips = PreparedFrames.of_slices(frames, spacing, region)
    reference, count = choose_reference(clips, reference), len(clips)
    steps = [portion(progress, index / count, (index + 1) / count) for index in range(count)]
    parts = [decompose_clip(clip, reference, method, times_s, own) for clip, own in zip(clips, steps, strict=True)]
    return _as_stack(parts, spacing)


def checked_times(frame_time: float | np.ndarray | None, count: int) -> np.ndarray | None:
    if frame_time is None:
        return None
    times = np.asarray(frame_time, float) * (1 if np.ndim(frame_time) else np.arange(count))
    if times.shape != (count,) or not (np.isfinite(times).all() and (np.diff(times) > 0).all()):
        raise InputError("the frame times do not rise", "Give a positive frame time, or a later time for each frame")
    return times


@one_blas_thread()
def decompose_clip(
    clip: PreparedFrames, reference: int, method: str, times_s: np.ndarray | None, progress: Progress
) -> Decomposition:
    if method != "robust":
        limits.DESCRIPTOR_PIXELS.check(len(clip.frames) * int(np.prod(clip.shape)))
    registered = 0.7 if method == "robust" else 0.15  # of the whole time
    registration = register_clip(clip, reference, portion(progress, 0, registered))
    modes = Modes.of(registration.measured, registration.texture)
    moves = _moves(registration, modes)
    motion = registration.motion(registration.steady * moves)
    describer = Describer(registration, motion)
    scores = (modes.courses * modes.strengths)[:, :RHYTHM_MODES]
    oscillations = find_oscillations(scores) if moves else []
    cycles = [describer.cycles(each, times_s) for each in oscillations]
    judged = bool(oscillations) and len(motion) >= FEWEST_CYCLES * oscillations[0].period
    rank_before = rank_after = int(modes.strong.sum()) * moves
    events: list[Event] = []
    progress("Splitting the motion", registered)
    if method != "robust":
        splitter = split_descriptor if method == "paper" else split_displacement
        fields = splitter(motion.field(), clip.spacing, portion(progress, registered, 0.95))
        normal, abnormal = (as_motion(field, clip.spacing) for field in (fields.normal, fields.abnormal))
        rank_before, rank_after = fields.rank_before, fields.rank_after
    elif judged:
        parts = split(registration, oscillations[0].period)
        rank_after = int(np.sum(parts.strengths > modes.floor))
        normal, abnormal = registration.motion(parts.normal), registration.motion(parts.abnormal)
        events = describer.bursts(parts.bursts, oscillations[0].period) + [odd for _, own in cycles for odd in own]
    else:
        normal, abnormal = motion, replace(motion, values=np.zeros(motion.values.shape, np.float32))
    abnormality, remainder = _per_frame(motion, normal, abnormal, registration)
    if method != "robust" and judged:
        events = [describer.local(run.start, abnormal[run], score) for run, score in spikes(abnormality)]
    progress("Splitting the motion", 1)
    rhythms = tuple(_with_rate(rhythm, times_s) for rhythm, _ in cycles)
    return Decomposition(
        method=method,
        verdict=Verdict.JUDGED if judged else Verdict.TOO_FEW_CYCLES if moves else Verdict.STILL,
        reference=reference,
        zero_frame=resting_frame(rhythms, scores[:, 0]) if moves else 0,
        motion=motion,
        normal_motion=normal,
        abnormal_motion=abnormal,
        quality=registration.quality,
        abnormality=abnormality,
        remainder=remainder,
        events=tuple(_timed(event, times_s) for event in sorted(events, key=lambda event: event.peak_frame)),
        rhythms=rhythms,
        rank_before=rank_before,
        rank_after=rank_after,
        folds=sum(count_folds(each, clip.spacing) for each in (motion, normal, abnormal) if not each.knots),
    )


def _as_stack(parts: list[Decomposition], spacing: Spacing) -> Decomposition:
    """Slices that were decomposed singly, as a volume in which nothing moves through them."""
    events = [replace(event, slice=index) for index, part in enumerate(parts) for event in part.events]
    matches = np.stack([part.quality.map() for part in parts], axis=1)[:, None]
    followed = np.min([part.quality.followed for part in parts], axis=0)
    return replace(
        min(parts, key=lambda part: (list(Verdict).index(part.verdict), -part.rank_before)),
        motion=stacked([part.motion for part in parts], spacing),
        normal_motion=stacked([part.normal_motion for part in parts], spacing),
        abnormal_motion=stacked([part.abnormal_motion for part in parts], spacing),
        quality=Quality(Motion(matches, None, matches.shape[2:], spacing), followed),
        abnormality=np.max([part.abnormality for part in parts], axis=0),
        remainder=np.mean([part.remainder for part in parts], axis=0),
        events=tuple(sorted(events, key=lambda event: event.peak_frame)),
        folds=sum(part.folds for part in parts),
    )


def _moves(registration: Registration, modes: Modes) -> bool:
    """Whether the registration found more than its own answer to noise."""
    seen = registration.measured[:, :, registration.watched]
    if not seen.size or np.ptp(seen, axis=0).max() < LEAST_MOTION_VOXELS * registration.level.size:
        return False
    thumbnails = registration.clip.thumbnails
    if np.median(np.abs(np.vecdot(thumbnails[1:], thumbnails[:-1]))) < LEAST_LIKENESS:
        return False
    if len(seen) < FEWEST_FRAMES:
        return True
    smoothness = np.sum(modes.courses[1:] * modes.courses[:-1], axis=0).max()
    return bool(smoothness > SMOOTH_COURSE or modes.strengths[0] > DOMINANT * modes.strengths[-1])


def _per_frame(motion: Motion, normal: Motion, abnormal: Motion, registration: Registration) -> np.ndarray:
    """The abnormality and the remainder."""
    watched = registration.watched_voxels
    share = (watched / max(1, watched.sum())).astype(np.float32).ravel()

    def measure(some: slice) -> np.ndarray:
        rest, largest = motion[some].at(watched.shape) - normal[some].at(watched.shape), np.zeros(len(motion[some]))
        if abnormal.values[some].any():
            rare = abnormal[some].at(watched.shape)
            rest -= rare
            largest = (lengths(rare) * watched).reshape(len(rare), -1).max(axis=1)
        return np.stack([largest, np.sqrt(np.square(rest, out=rest).reshape(*rest.shape[:2], -1).sum(axis=1) @ share)])

    if normal is motion:
        return np.zeros((2, len(motion)))
    return np.hstack(run_all(measure, batches(len(motion), BATCH_VOXELS // watched.size)))


def _timed(event: Event, times_s: np.ndarray | None) -> Event:
    if times_s is None:
        return event
    first, peak, last = times_s[[event.first_frame, event.peak_frame, event.last_frame]].tolist()
    return replace(event, first_s=first, peak_s=peak, last_s=last)


def _with_rate(rhythm: Rhythm, times_s: np.ndarray | None) -> Rhythm:
    if times_s is None:
        return rhythm
    return replace(rhythm, rate_per_minute=60 / (rhythm.period_frames * float(np.diff(times_s).mean())))
