"""Timing and amplitude events. Robust PCA ignores the order of frames, so these come from a rhythm's course.

Each length and depth is set against its neighbours', on a logarithmic scale, by Student's t with a healthy person's
spread as its prior. So three cycles are enough, and more sharpen the test.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..results import EventKind
from .rhythms import Oscillation, spread_of

FALSE_ALARM = 0.05  # the chance that healthy variation gives a rhythm an odd cycle, shared by its three measures
# Healthy hearts and lungs vary this much, as logarithms of a ratio, however steady a short clip happens to be.
HEALTHY_SPREAD = {EventKind.TIMING: 0.07, EventKind.AMPLITUDE: 0.09}
PRIOR_CYCLES = 8  # as how many cycles that knowledge counts
ALWAYS_ODD = np.log([0.5, 1.6])  # half the usual, or as much more as a sigh, however uneven the other cycles are
NEARBY_CYCLES = 7  # either way: "usual" follows a drifting rate
MISSED = np.log(1.7)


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
class Judgement:
    odd: list[OddCycle]
    least_ratios: dict[EventKind, float]  # for each kind that could be judged: the smallest that would have counted
    spread: float  # of the lengths, as logarithms; NaN where they are too few


@dataclass(frozen=True)
class _Measure:
    kind: EventKind
    start: float
    end: float
    log_ratio: float
    score: float


def judge_cycles(
    oscillation: Oscillation, times: np.ndarray | None = None, breaks: Sequence[int] | np.ndarray = ()
) -> Judgement:
    """times, of each frame, matter where frames are unevenly spaced. breaks are frames that no cycle may run into."""
    frames = np.arange(len(oscillation.course))
    ratios: dict[EventKind, float] = {}
    signs, spreads = [], []
    for kind, spans, values, complete in (
        *_timings(oscillation, frames if times is None else times),
        _depths(oscillation),
    ):
        # A span's ends are read from the swings round them, which have to be unbroken too.
        first, last = np.searchsorted(breaks, spans + np.array([-0.5, 0.5]) * oscillation.period).T
        unbroken = first == last
        spans, logs, complete = spans[unbroken], np.log(values[unbroken]), complete[unbroken]
        if complete.sum() < 2:
            continue
        departures, spread = _against_usual(logs, complete, HEALTHY_SPREAD[kind])
        bar = spread * _student(FALSE_ALARM / 3 / complete.sum(), PRIOR_CYCLES + complete.sum())
        low, high = np.clip([-bar, bar], *ALWAYS_ODD)
        ratios[kind] = max(ratios.get(kind, 0), float(np.exp(high)))
        if kind is EventKind.TIMING and complete.sum() > 3:  # of three lengths, two alike make the usual one
            spreads.append(spread_of(departures[complete]))
        # What the clip cuts short can only be known to be too large.
        for index in np.flatnonzero((departures > high) | (complete & (departures < low))):
            start, end = spans[index]
            signs.append(_Measure(kind, start, end, departures[index], abs(departures[index]) / spread))
    groups: list[list[_Measure]] = []
    for sign in sorted(signs, key=lambda sign: sign.start):
        if groups and sign.start <= max(each.end for each in groups[-1]) + oscillation.period / 4:
            groups[-1].append(sign)
        else:
            groups.append([sign])
    return Judgement([_summary(group, oscillation) for group in groups], ratios, max(spreads, default=np.nan))


def _student(chance: float, freedom: float) -> float:
    """The deviations that are passed, to either side, with this chance."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - chance / 2))


def _against_usual(logs: np.ndarray, complete: np.ndarray, healthy: float) -> tuple[np.ndarray, float]:
    """Each value less the median of the complete ones around it, and the deviation to expect of that."""
    known = np.flatnonzero(complete)
    nearest = np.argsort(np.abs(np.arange(len(logs))[:, None] - known), axis=1, kind="stable")
    departures = logs - np.median(logs[known[nearest[:, : 2 * NEARBY_CYCLES + 1]]], axis=1)
    own = 1.4826 * np.median(np.abs(departures[known]))
    return departures, float(np.sqrt((PRIOR_CYCLES * healthy**2 + len(known) * own**2) / (PRIOR_CYCLES + len(known))))


Series = tuple[EventKind, np.ndarray, np.ndarray, np.ndarray]  # spans (n, 2) in frames, values, and which are complete


def _depths(oscillation: Oscillation) -> Series:
    """Of each excursion: the mean of its whole swings, or else the larger one."""
    turns, sizes, whole = oscillation.turns, oscillation.depths, oscillation.whole
    spans, depths, complete = [], [], []
    for peak in range(int(oscillation.swings[0] > 0), len(turns), 2):
        own = np.arange(max(peak - 1, 0), min(peak + 1, len(sizes)))
        spans.append((turns[own[0]], turns[own[-1] + 1]))
        depths.append(sizes[own[whole[own]]].mean() if whole[own].any() else sizes[own].max())
        complete.append(whole[own].any())
    return EventKind.AMPLITUDE, np.array(spans, float), np.array(depths), np.array(complete)


def _timings(oscillation: Oscillation, times: np.ndarray) -> Iterator[Series]:
    """From peak to peak, and from rest to rest: wherever a hurried cycle starts, one of them spans it."""
    crossings, frames = oscillation.crossings[oscillation.timed], np.arange(len(times))
    middles = (crossings[1:] + crossings[:-1]) / 2
    for marks in (np.r_[0, middles[first::2], frames[-1]] for first in range(2)):
        spans = np.c_[marks[:-1], marks[1:]]
        lengths, inner = np.diff(np.interp(marks, frames, times)), np.arange(len(spans)) % max(len(spans) - 1, 1) > 0
        # A mark at the clip's very end goes unseen, so its cycle seems half as long again.
        yield EventKind.TIMING, spans, np.maximum(np.where(inner, lengths, lengths / 1.4), 1e-9), inner


def _summary(signs: list[_Measure], oscillation: Oscillation) -> OddCycle:
    timings, depths = ([sign for sign in signs if sign.kind is kind] for kind in HEALTHY_SPREAD)
    timing, depth = (max(each, key=lambda sign: sign.score, default=None) for each in (timings, depths))
    main = max(signs, key=lambda sign: sign.score)
    words = []
    if timing:  # an early beat is often followed by a longer pause, which is only its consequence
        longest = max(sign.log_ratio for sign in timings)
        words.append("early" if timings[0].log_ratio < 0 else "missed" if longest > MISSED else "late")
    if depth:
        words.append("deep" if depth.log_ratio > 0 else "shallow")
    own = [sign for sign in signs if sign.score > main.score / 2]
    first_frame, last_frame = int(min(sign.start for sign in own)), int(np.ceil(max(sign.end for sign in own)))
    course, frames = oscillation.course, np.arange(int(main.start), int(np.ceil(main.end)) + 1)
    if main.kind is EventKind.AMPLITUDE:
        usual = float(np.median(np.abs(oscillation.swings)))
        peak, departure = frames[course[frames].argmax()], usual * abs(np.expm1(main.log_ratio))
    else:  # how far the motion is from where it would have been, had the usual cycle next to the event repeated
        period = oscillation.period
        model_start = frames[0] - period if frames[0] >= period else frames[-1]
        expected = np.interp(model_start + (frames - model_start) % period, np.arange(len(course)), course)
        difference = np.abs(course[frames] - expected)
        peak, departure = frames[len(frames) // 2], float(difference.max())
    return OddCycle(
        main.kind, f"{' and '.join(words)} cycle", first_frame, int(peak), last_frame, departure, main.score
    )
