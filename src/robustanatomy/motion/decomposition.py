"""The motion of a slice or a volume, split into what repeats and what does not."""

from dataclasses import replace

import numpy as np

from .. import limits
from ..errors import InputError
from ..parallel import batches, one_blas_thread, run_all
from ..progress import Progress, portion, silent
from .beltrami.published_method import spike_bar, spikes, split_descriptor, split_displacement
from .cine import MotionSettings
from .detection.events import Describer
from .detection.interruptions import breaks_in, find_scenes, lasting_shifts
from .detection.normal_motion import split
from .detection.odd_cycles import judge_cycles
from .detection.rhythms import Oscillation, find_oscillations, resting_frame
from .fields import Motion, Spacing, as_motion, checked_spacing, lengths, stacked
from .quality import Quality
from .registration.folds import count_folds
from .registration.frames import PreparedFrames, checked_frames, choose_reference
from .registration.modes import Modes
from .registration.tracking import Registration, register_clip
from .renumbering import in_clip
from .results import Decomposition, Event, EventKind, Interruption, InterruptionKind, Verdict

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
    """Each view is judged by itself, without its repeated frames. Motion is given in the reference frame's view."""
    if method != "robust":
        limits.DESCRIPTOR_PIXELS.check(len(clip.frames) * int(np.prod(clip.shape)))
    scenes, count = find_scenes(clip, times_s), len(clip.frames)
    clock, parts, done = np.arange(count) if times_s is None else times_s, [], 0.0
    for frames in scenes.frames:
        own, start, done = clip.only(frames), done, done + len(frames) / sum(map(len, scenes.frames))
        within = np.flatnonzero(frames == scenes.source[reference])
        index = choose_reference([own], int(within[0]) if len(within) else None)
        part = _decompose_scene(own, index, method, clock[frames], portion(progress, start, min(done, 1)))
        parts.append(in_clip(part, frames, scenes.source, times_s))
    (main,) = (part for part in parts if part.reference == scenes.source[reference])
    longest = parts[int(np.argmax([len(frames) for frames in scenes.frames]))]
    interruptions = [*scenes.interruptions, *(one for part in parts for one in part.interruptions)]
    progress("Splitting the motion", 1)
    return replace(
        main,
        reference=reference,
        verdict=longest.verdict,
        rhythms=longest.rhythms,
        sensitivity=longest.sensitivity,
        events=tuple(sorted((event for part in parts for event in part.events), key=lambda event: event.peak_frame)),
        interruptions=tuple(sorted(interruptions, key=lambda one: one.first_frame)),
    )


def _decompose_scene(
    clip: PreparedFrames, reference: int, method: str, clock: np.ndarray, progress: Progress
) -> Decomposition:
    registered = 0.7 if method == "robust" else 0.15  # of the whole time
    registration = register_clip(clip, reference, portion(progress, 0, registered))
    modes = Modes.of(registration.measured, registration.texture)
    moves = _moves(registration, modes)
    motion = registration.motion(registration.steady * moves)
    describer = Describer(registration, motion)
    scores = (modes.courses * modes.strengths)[:, :RHYTHM_MODES]
    oscillations, shifts = _rhythms_and_shifts(registration, scores) if moves else ([], [])
    breaks = np.union1d(breaks_in(clock), shifts)
    judgements = [judge_cycles(each, clock, breaks) for each in oscillations]
    cycles = [describer.cycles(*each, breaks) for each in zip(oscillations, judgements, strict=True)]
    judged = bool(oscillations) and len(motion) >= FEWEST_CYCLES * oscillations[0].period
    sensitivity = {}
    rank_before = rank_after = int(modes.strong.sum()) * moves
    events: list[Event] = []
    progress("Splitting the motion", registered)
    if method != "robust":
        splitter = split_descriptor if method == "paper" else split_displacement
        fields = splitter(motion.field(), clip.spacing, portion(progress, registered, 0.95))
        normal, abnormal = (as_motion(field, clip.spacing) for field in (fields.normal, fields.abnormal))
        rank_before, rank_after = fields.rank_before, fields.rank_after
    elif judged:
        parts = split(registration, oscillations[0].period, _steps(shifts, len(motion)))
        sensitivity = {EventKind.LOCAL: parts.least_size}
        for judgement in reversed(judgements):  # the fastest rhythm's, where it has one
            sensitivity |= judgement.least_ratios
        rank_after = int(np.sum(parts.strengths > modes.floor))
        normal, abnormal = registration.motion(parts.normal), registration.motion(parts.abnormal)
        events = describer.bursts(parts.bursts, oscillations[0].period) + [odd for _, own in cycles for odd in own]
    else:
        normal, abnormal = motion, replace(motion, values=np.zeros(motion.values.shape, np.float32))
    abnormality, remainder = _per_frame(motion, normal, abnormal, registration)
    if method != "robust" and judged:
        events = [describer.local(run.start, abnormal[run], score) for run, score in spikes(abnormality)]
        sensitivity = {EventKind.LOCAL: spike_bar(abnormality)}
    rhythms = tuple(rhythm for rhythm, _ in cycles)
    verdict = Verdict.IRREGULAR if judged and rhythms[0].irregular else Verdict.JUDGED
    return Decomposition(
        method=method,
        verdict=verdict if judged else Verdict.TOO_FEW_CYCLES if moves else Verdict.STILL,
        reference=reference,
        zero_frame=resting_frame(oscillations, scores[:, 0]) if moves else 0,
        motion=motion,
        normal_motion=normal,
        abnormal_motion=abnormal,
        quality=registration.quality,
        abnormality=abnormality,
        remainder=remainder,
        events=tuple(events),
        rhythms=rhythms,
        interruptions=tuple(
            Interruption(InterruptionKind.SHIFT, frame, frame, "the patient or probe shifts for good")
            for frame in shifts
        ),
        sensitivity=sensitivity,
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


def _rhythms_and_shifts(registration: Registration, scores: np.ndarray) -> tuple[list[Oscillation], list[int]]:
    """A shift is sought by the slowest rhythm's period, and the rhythms are then sought without it."""
    oscillations, weight = find_oscillations(scores), registration.texture / registration.texture.sum()
    period = oscillations[-1].period if oscillations else len(scores) / (2 * FEWEST_CYCLES)
    places = np.tensordot(registration.steady, weight, weight.ndim)
    if shifts := lasting_shifts(places, period, registration.level.size):
        steps = _steps(shifts, len(scores))
        oscillations = find_oscillations(scores - steps @ (steps.T @ scores))
    return oscillations, shifts


def _steps(shifts: list[int], count: int) -> np.ndarray:
    """(frames, shifts): orthonormal courses of mean 0."""
    steps = (np.arange(count)[:, None] >= np.array(shifts, int)).astype(np.float32)
    return np.linalg.qr(steps - steps.mean(axis=0))[0]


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
