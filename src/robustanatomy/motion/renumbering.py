"""The decomposition of some of a clip's frames, in the frame numbers and seconds of the whole clip."""

from dataclasses import replace

import numpy as np

from .detection.interruptions import breaks_in
from .fields import Motion
from .quality import Quality
from .results import Cycle, Decomposition, Event, Rhythm


def in_clip(part: Decomposition, frames: np.ndarray, source: np.ndarray, times_s: np.ndarray | None) -> Decomposition:
    """frames are those that were decomposed, and source says for each of the clip's which one it repeats.

    Frames of another view get no motion, and count as not followed.
    """
    index, own = np.searchsorted(frames, source, "right").clip(1) - 1, np.isin(source, frames)

    def spread(values: np.ndarray) -> np.ndarray:
        if len(frames) == len(source):
            return values
        return values[index] * own.reshape(-1, *[1] * (values.ndim - 1))

    def moved(motion: Motion) -> Motion:
        return replace(motion, values=spread(motion.values))

    def event(one: Event) -> Event:
        first, peak, last = frames[[one.first_frame, one.peak_frame, one.last_frame]].tolist()
        one = replace(one, first_frame=first, peak_frame=peak, last_frame=last)
        if times_s is None:
            return one
        return replace(one, first_s=float(times_s[first]), peak_s=float(times_s[peak]), last_s=float(times_s[last]))

    def cycle(one: Cycle) -> Cycle:
        start, end = np.interp([one.start_frame, one.start_frame + one.length_frames], range(len(frames)), frames)
        return replace(one, start_frame=float(start), length_frames=float(end - start))

    def rhythm(one: Rhythm) -> Rhythm:
        period = one.period_frames * _usual_step(frames)
        rate = None if times_s is None else 60 / (one.period_frames * _usual_step(times_s[frames]))
        curves = one.cycle[index], one.phase[index], spread(one.excursion)
        return Rhythm(period, *curves, tuple(map(cycle, one.cycles)), one.spread, rate)

    shifts = [(one, int(frames[one.first_frame])) for one in part.interruptions]
    return replace(
        part,
        reference=int(frames[part.reference]),
        zero_frame=int(frames[part.zero_frame]),
        motion=moved(part.motion),
        normal_motion=moved(part.normal_motion),
        abnormal_motion=moved(part.abnormal_motion),
        quality=Quality(moved(part.quality.match), spread(part.quality.followed)),
        abnormality=spread(part.abnormality),
        remainder=spread(part.remainder),
        events=tuple(map(event, part.events)),
        rhythms=tuple(map(rhythm, part.rhythms)),
        interruptions=tuple(replace(one, first_frame=frame, last_frame=frame) for one, frame in shifts),
    )


def _usual_step(clock: np.ndarray) -> float:
    """The mean, without the breaks."""
    return float(np.delete(np.diff(clock), breaks_in(clock) - 1).mean())
