"""When, where and how large: rare motion and odd cycles described as events."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..fields import Motion, lengths
from ..registration.tracking import Registration
from ..results import Cycle, Event, EventKind, Rhythm
from .normal_motion import Burst
from .odd_cycles import Judgement
from .rhythms import Oscillation

ACTIVE_SHARE = 0.12  # of its peak: a local event lasts while it is at least this large


@dataclass(frozen=True, eq=False)
class Describer:
    registration: Registration
    motion: Motion

    def local(self, first_frame: int, field: Motion, score: float) -> Event:
        """field is the event's own motion, from first_frame on."""
        size = self._size(field)
        course = size.reshape(len(size), -1).max(axis=1)
        peak = int(course.argmax())
        active = first_frame + np.flatnonzero(course >= ACTIVE_SHARE * course[peak])
        frames = int(active[0]), first_frame + peak, int(active[-1])
        return self._event(EventKind.LOCAL, "local motion", frames, size[peak], score)

    def bursts(self, bursts: list[Burst], period: float) -> list[Event]:
        """Bursts that share a place, in the same cycle or the next, are one event."""
        groups: list[list[Burst]] = []
        for burst in bursts:
            joined = [group for group in groups if any(_adjacent(burst, other, period) for other in group)]
            groups = [group for group in groups if group not in joined]
            groups.append([burst, *(other for group in joined for other in group)])
        events = []
        for group in groups:
            start, stop = min(each.frames.start for each in group), max(each.frames.stop for each in group)
            motion = np.zeros((stop - start, *group[0].motion.shape[1:]), np.float32)
            for each in group:
                motion[each.frames.start - start : each.frames.stop - start] += each.motion
            events.append(self.local(start, self.registration.motion(motion), max(each.score for each in group)))
        return events

    def cycles(self, oscillation: Oscillation, judgement: Judgement, breaks: np.ndarray) -> tuple[Rhythm, list[Event]]:
        """A rhythm and its odd cycles, which are placed where the rhythm moves tissue most."""
        course = oscillation.course.astype(np.float32)
        pattern = np.tensordot(course / (course @ course), self.registration.steady, axes=1)
        unit = self._size(replace(self.motion, values=pattern[None]))[0]
        events = [
            self._event(
                odd.kind,
                odd.description,
                (odd.first_frame, odd.peak_frame, odd.last_frame),
                unit * odd.departure,
                odd.score,
            )
            for odd in judgement.odd
        ]
        count, reach = oscillation.cycles, float(unit.max())
        marks = oscillation.crossings[oscillation.timed & (oscillation.swings > 0)]
        cycles = tuple(
            Cycle(
                start,
                end - start,
                reach * float(np.ptp(oscillation.unfiltered[int(start) : int(end) + 1])),
                any(start <= event.peak_frame < end for event in events),
            )
            for start, end in pairwise(marks.tolist())
            if not ((start < breaks) & (breaks < end + 1)).any()
        )
        rest = np.median(course[oscillation.turns[1:]][oscillation.swings < 0])
        cycle, phase = np.divmod(count, 1)
        period = float(oscillation.lengths.mean())
        return Rhythm(period, cycle.astype(int), phase, (course - rest) * reach, cycles, judgement.spread), events

    def _size(self, motion: Motion) -> np.ndarray:
        return lengths(motion.at(self.registration.level.shape)) * self.registration.watched_voxels

    def _event(self, kind: EventKind, text: str, frames: tuple[int, int, int], size: np.ndarray, score: float) -> Event:
        level, excess = self.registration.level, size - size.max() / 2
        core = excess >= 0
        moved = np.argwhere(core) * level.spacing + self.motion[[frames[1]]].at(level.shape)[0][:, core].T
        *depth, row, col = (np.average(moved, axis=0, weights=excess[core] + 1e-12) / self.motion.spacing).tolist()
        extent = float(core.sum() * level.spacing.prod())
        doubtful = bool(self.registration.quality.doubtful_in(core.astype(np.float32))[frames[1]])
        event = Event(kind, text, *frames, row, col, extent, float(size.max()), score, doubtful=doubtful)
        return replace(event, slice=depth[0], area=None, volume=extent) if depth else event


def _adjacent(one: Burst, other: Burst, period: float) -> bool:
    gap = max(one.frames.start, other.frames.start) - min(one.frames.stop, other.frames.stop)
    if gap > period:
        return False
    mine, theirs = (lengths(burst.motion).max(axis=0) for burst in (one, other))
    share = 0.1 if gap < 0 else 0.5  # simultaneous pieces need only touch
    return bool(((mine > share * mine.max()) & (theirs > share * theirs.max())).any())
