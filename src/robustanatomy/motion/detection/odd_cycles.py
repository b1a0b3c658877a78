"""Timing and amplitude events. Robust PCA ignores the order of frames, so these come from a rhythm's course."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..results import EventKind
from .rhythms import Oscillation

FEWEST_SWINGS = 9  # about five cycles, for the usual one and its spread to mean something
ODD_SCORE = 3.5  # deviations of the clip's own cycles
# Healthy hearts and lungs vary this much, as logarithms of a ratio, however steady a short clip happens to be.
LEAST_TIMING_SPREAD = 0.07
LEAST_DEPTH_SPREAD = 0.08
NEARBY_SWINGS = 8  # either way: "usual" follows a drifting rate
END_ALLOWANCE = 1.1  # a swing that the clip cuts may hide this much of a cycle
MISSED = 1.7  # times the usual length


@dataclass(frozen=True)
class OddCycle:
    kind: EventKind
    description: str
    first_frame: int
    peak_frame: int
    last_frame: int
    departure: float  # from the usual course, in its units
    score: float


@dataclass(frozen=True)
class _Sign:
    kind: EventKind
    start: float
    end: float
    log_ratio: float
    score: float

    def repeats(self, other: "_Sign") -> bool:
        """Whether both saw the same thing, from different landmarks."""
        shared = min(self.end, other.end) - max(self.start, other.start)
        return self.kind is other.kind and self.log_ratio * other.log_ratio > 0 and shared > 1e-6


def odd_cycles(oscillation: Oscillation, times: np.ndarray | None = None) -> list[OddCycle]:
    """times, of each frame, matter where frames are unevenly spaced."""
    if oscillation.whole.sum() < FEWEST_SWINGS - 2 or len(oscillation.swings) < FEWEST_SWINGS:
        return []
    signs: list[_Sign] = []
    for sign in sorted((*_depths(oscillation), *_timings(oscillation, times)), key=lambda sign: -sign.score):
        if sign.score >= ODD_SCORE and not any(sign.repeats(other) for other in signs):
            signs.append(sign)
    groups: list[list[_Sign]] = []
    for sign in sorted(signs, key=lambda sign: sign.start):
        if groups and sign.start <= max(each.end for each in groups[-1]) + oscillation.period / 4:
            groups[-1].append(sign)
        else:
            groups.append([sign])
    return [_summary(group, oscillation) for group in groups]


def _against_usual(values: np.ndarray, trusted: np.ndarray, least_spread: float) -> tuple[np.ndarray, float]:
    """The logarithm of each value over its neighbours' median, and the robust deviation of that."""
    logs, known = np.log(values), np.flatnonzero(trusted)
    if len(known) >= FEWEST_SWINGS:  # in a short clip, the oddest cycle would raise the bar that it has to pass
        oddest = known[np.abs(logs[known] - np.median(logs[known])).argmax()]
        known = known[np.abs(known - oddest) > 1]
    width = min(len(known), 2 * NEARBY_SWINGS + 1)
    usual = np.median(np.lib.stride_tricks.sliding_window_view(logs[known], width), axis=1)
    logs -= usual[np.clip(np.searchsorted(known, np.arange(len(logs))) - NEARBY_SWINGS, 0, len(usual) - 1)]
    # From each cycle to the next, so that a slow drift does not count as spread.
    changes = np.log(values[known][2:] / values[known][:-2]) / np.sqrt(2)
    return logs, max(least_spread, 1.4826 * float(np.median(np.abs(changes))))


def _depths(oscillation: Oscillation) -> Iterator[_Sign]:
    turns, whole = oscillation.turns, _finished(oscillation)
    logs, spread = _against_usual(np.abs(oscillation.swings), whole, LEAST_DEPTH_SPREAD)
    for index in np.flatnonzero(whole | (logs > 0)):  # a cut swing can only be known to be too deep
        yield _Sign(EventKind.AMPLITUDE, turns[index], turns[index + 1], logs[index], abs(logs[index]) / spread)


def _finished(oscillation: Oscillation) -> np.ndarray:
    """Swings with both ends seen. Near the clip's ends, a pause on the way looks like a turn."""
    margin, turns = 0.15 * oscillation.period, oscillation.turns
    return (turns[:-1] >= margin) & (turns[1:] <= len(oscillation.course) - 1 - margin)


def _timings(oscillation: Oscillation, times: np.ndarray | None) -> Iterator[_Sign]:
    depth = np.abs(oscillation.swings)
    timed = _finished(oscillation) | (depth > 0.8 * np.median(depth))  # most of a swing is enough to time it
    crossings, last = oscillation.crossings[timed], len(oscillation.course) - 1
    if len(crossings) < FEWEST_SWINGS - 2:
        return
    # Cycles from swing to swing and from turn to turn: wherever a hurried one starts, one of these spans it.
    marks = np.interp(np.arange(2 * len(crossings) - 1) / 2, np.arange(len(crossings)), crossings)
    frames = np.arange(last + 1)

    def clock(frame: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(frame, frames, frames if times is None else times))

    lengths = clock(marks[4:]) - clock(marks[:-4])
    logs = np.zeros(len(lengths))
    spread = 0.0
    for kind in range(2):
        own = lengths[kind::2]
        logs[kind::2], own_spread = _against_usual(own, np.ones(len(own), bool), LEAST_TIMING_SPREAD)
        spread += own_spread / 2
    for start, end, log in zip(marks, marks[4:], logs, strict=False):
        yield _Sign(EventKind.TIMING, start, end, log, abs(log) / spread)
    # At the clip's ends a cycle can only be known to be too long.
    usual = lengths / np.exp(logs)
    for start, end, length in ((0, crossings[1], usual[0]), (crossings[-2], last, usual[-1])):
        if (log := np.log((clock(end) - clock(start)) / length / END_ALLOWANCE)) > 0:
            yield _Sign(EventKind.TIMING, start, end, log, log / spread)


def _summary(signs: list[_Sign], oscillation: Oscillation) -> OddCycle:
    timings, depths = (
        [sign for sign in signs if sign.kind is kind] for kind in (EventKind.TIMING, EventKind.AMPLITUDE)
    )
    timing, depth = (max(each, key=lambda sign: sign.score, default=None) for each in (timings, depths))
    if timing and timing.log_ratio > np.log(MISSED):
        depth = None  # what is left of a missed cycle has no depth to speak of
    main = max((sign for sign in (timing, depth) if sign), key=lambda sign: sign.score)
    words = []
    if timing:  # an early beat is often followed by a longer pause, which is only its consequence
        first = min(timings, key=lambda sign: sign.start)
        words.append("early" if first.log_ratio < 0 else "missed" if timing.log_ratio > np.log(MISSED) else "late")
    if depth:
        words.append("deep" if depth.log_ratio > 0 else "shallow")
    first_frame, last_frame = int(min(sign.start for sign in signs)), int(np.ceil(max(sign.end for sign in signs)))
    course, usual_depth = oscillation.course, float(np.median(np.abs(oscillation.swings)))
    if main.kind is EventKind.AMPLITUDE:
        ends = np.array([main.start, main.end], int)
        peak, departure = ends[course[ends].argmax()], usual_depth * abs(np.expm1(main.log_ratio))
    else:  # how far the motion is from where it would have been, had the usual cycle next to the event repeated
        frames = np.arange(first_frame, last_frame + 1)
        period = oscillation.period
        model_start = first_frame - period if first_frame >= period else last_frame
        expected = np.interp(model_start + (frames - model_start) % period, np.arange(len(course)), course)
        difference = np.abs(course[frames] - expected)
        peak, departure = frames[difference.argmax()], float(difference.max())
    description = f"{' and '.join(words)} cycle"
    return OddCycle(main.kind, description, first_frame, int(peak), last_frame, departure, float(main.score))
