"""The rhythms of a clip, and the swings that make up their cycles."""

from dataclasses import dataclass

import numpy as np

from ..registration.modes import recurs
from ..results import Rhythm

FEWEST_CYCLES = 2.0  # to measure a period at all
SHORTEST_PERIOD = 3.5  # frames
BAND = 0.2  # the relative width over which a drifting rate spreads a rhythm's power
CLEAR_PEAK = 6.0  # a rhythm has this many times the power that its pattern has at other rates
SECOND_TRIES = 4  # what is left of an uneven first rhythm may outweigh the second
WEAKEST = 0.003  # of the first rhythm's power, for a faster one
WEAKEST_SLOWER = 0.05  # for a slower one, which has fewer cycles to prove itself
SAME_PATTERN = 0.85  # the cosine above which two rhythms can be told apart in time only
RATE_GAP = 1.7  # two rhythms are at least this many times apart
LOCKED = 0.6  # the share of a pattern's motion that, if another rhythm's phase predicts it, makes it a harmonic
STEADY_REACH = 0.6  # the ringing after one odd cycle dies down faster than this
FULL_SWING = 0.45  # of the usual swing: a turn after this much always counts
FAINT_SWING = 0.12  # a turn after this much counts where a cycle would be missing without it
HARMONIC_RISE = 3.0  # no harmonic has this many times the power of the one before
CLEAR_SKEW = 0.3  # breathing that rests for a third of its cycle has about 0.5
PHASE_HARMONICS = 6  # and no more than there are cycles, or they could fit any faster rhythm


@dataclass(frozen=True, eq=False)
class Oscillation:
    """One pattern of motion and its course. A swing runs from one turn to the next, so a cycle has two."""

    course: np.ndarray  # of each frame, in the units of the scores; larger is further from rest
    turns: np.ndarray  # frames, peaks and troughs in turn; the first and last may be the clip's ends

    @property
    def swings(self) -> np.ndarray:
        return np.diff(self.course[self.turns])

    @property
    def crossings(self) -> np.ndarray:
        """When each swing is half done, to a fraction of a frame. Turns themselves are vague where motion rests."""
        times = []
        for start, end in zip(self.turns[:-1], self.turns[1:], strict=True):
            done = (self.course[start : end + 1] - self.course[start]) / (self.course[end] - self.course[start])
            times.append(start + np.interp(0.5, np.maximum.accumulate(done), np.arange(len(done))))
        return np.array(times)

    @property
    def whole(self) -> np.ndarray:
        """Which swings the clip does not cut."""
        return (self.turns[:-1] > 0) & (self.turns[1:] < len(self.course) - 1)

    @property
    def period(self) -> float:
        crossings = self.crossings[self.whole] if self.whole.sum() > 2 else self.crossings
        return float(np.median(crossings[2:] - crossings[:-2]))

    @property
    def cycles(self) -> np.ndarray:
        """Cycles completed at each frame: whole at rest, a half at each peak."""
        crossings = self.crossings
        rising = self.swings > 0
        away = np.median(np.diff(crossings)[rising[:-1]]) / self.period  # the share of a cycle spent away from rest
        count = np.cumsum(rising) + 0.5 + np.where(rising, -0.5, 0.5) * np.clip(away, 0.1, 0.9)
        reach = len(self.course)
        times = np.r_[crossings[0] - reach, crossings, crossings[-1] + reach]
        cycles = np.interp(
            np.arange(reach), times, np.r_[count[0] - reach / self.period, count, count[-1] + reach / self.period]
        )
        return np.maximum(cycles - np.floor(cycles[0] + 0.05), 0)  # a clip that starts at rest starts its cycle

    def rhythm(self, reach: float) -> Rhythm:
        """reach is how far the most mobile tissue moves for one unit of the course."""
        cycle, phase = np.divmod(self.cycles, 1)
        rest = np.median(self.course[self.turns[1:]][self.swings < 0])
        return Rhythm(self.period, cycle.astype(int), phase, (self.course - rest) * reach)


def find_oscillations(scores: np.ndarray) -> list[Oscillation]:
    """Up to two rhythms in the scores (frames, modes) of a clip's modes, fastest first."""
    scores = _without(scores, np.vander(np.linspace(-1, 1, len(scores)), 2))
    first = _strongest(scores, np.ones(len(scores) // 2 + 1, bool))
    if first is None or not first.clear:
        return []
    alone = _oscillation(_course(scores, first.period), first.period)
    if alone is None:
        return []
    second = _second(scores, first, alone)
    if second is None:
        return [alone]
    fast, slow = sorted((first.period, second.period))
    slow_course = _course(scores - _highpassed(scores, np.sqrt(fast * slow)), slow)
    slow_pattern = slow_course @ scores / np.linalg.norm(slow_course @ scores)
    if abs(slow_pattern @ _pattern(scores, fast)) > SAME_PATTERN:
        fast_scores = _highpassed(scores, np.sqrt(fast * slow))
    else:  # this also removes the slow rhythm's sharp turns, which a filter would let through
        fast_scores = scores - np.outer(scores @ slow_pattern, slow_pattern)
    found = (_oscillation(_course(fast_scores, fast), fast), _oscillation(slow_course, slow))
    return [each for each in found if each]


@dataclass(frozen=True, eq=False)
class _Peak:
    period: float
    power: float
    pattern: np.ndarray
    clear: bool  # whether it stands out as a rhythm does


def _second(scores: np.ndarray, first: _Peak, oscillation: Oscillation) -> _Peak | None:
    """A rhythm that neither the phase nor the depth of the first accounts for."""
    depth = np.vander(oscillation.course / oscillation.course.std(), 4)
    # One after the other: together they would isolate, and remove, whatever else has leaked into the course.
    unlocked = _without(_without(scores, _harmonics(scores, oscillation)), depth)
    log_rates = np.log(np.maximum(np.fft.rfftfreq(len(scores)), 1e-9))
    allowed = np.abs(log_rates + np.log(first.period)) > np.log(RATE_GAP)
    for _ in range(SECOND_TRIES):
        peak = _strongest(unlocked, allowed)
        if peak is None or peak.power < WEAKEST * first.power:
            break
        before, after = (_band(each @ peak.pattern, peak.period) for each in (scores, unlocked))
        strong = peak.period < first.period or peak.power >= WEAKEST_SLOWER * first.power
        if (
            strong
            and peak.clear
            and after.var() >= (1 - LOCKED) * before.var()
            and recurs(after, peak.period, STEADY_REACH)
        ):
            return peak
        allowed &= np.abs(log_rates + np.log(peak.period)) > 1.5 * BAND
    return None


def _harmonics(scores: np.ndarray, oscillation: Oscillation) -> np.ndarray:
    """Waves that follow a rhythm's phase. Harmonics fade, so one that stands out is another rhythm, in step."""
    orders = np.arange(1, min(PHASE_HARMONICS, len(scores) / oscillation.period) + 0.5)
    angles = 2 * np.pi * np.outer(oscillation.cycles, orders)
    waves = np.c_[np.cos(angles), np.sin(angles)]
    power = np.square(np.linalg.lstsq(waves, scores)[0]).reshape(2, len(orders), -1).sum(axis=(0, 2))
    return waves[:, np.tile(np.r_[True, power[1:] <= HARMONIC_RISE * power[:-1]], 2)]


def _strongest(scores: np.ndarray, allowed: np.ndarray) -> _Peak | None:
    """The allowed rate with the most power."""
    count = len(scores)
    rates = np.fft.rfftfreq(count)
    candidates = np.flatnonzero(allowed & (rates * count >= FEWEST_CYCLES) & (rates <= 1 / SHORTEST_PERIOD))
    if not len(candidates) or not scores.any():
        return None
    power = np.sum(np.abs(np.fft.rfft(scores, axis=0)) ** 2, axis=1)
    bins = np.arange(len(power))
    floor = np.median(power[1:])  # the spectrum's broad floor, which noise and drift make
    power = np.where(allowed, power, np.minimum(power, floor))
    total = np.r_[0, np.cumsum(power)]
    low, high = (np.clip(np.rint(candidates * (1 + side * BAND / 2)).astype(int), 0, bins[-1]) for side in (-1, 1))
    banded = total[high + 1] - total[low]
    excess = banded - (high + 1 - low) * floor
    best = excess.argmax()
    band = slice(max(1, low[best] - 1), high[best] + 2)
    period = float(count / np.average(bins[band], weights=power[band] ** 2 + 1e-300))
    pattern = _pattern(scores, period)
    own = np.abs(np.fft.rfft(scores @ pattern)) ** 2
    clear = own[band].mean() > CLEAR_PEAK * np.delete(own, bins[band])[1:].mean()
    return _Peak(period, float(own[band].sum()), pattern, bool(clear))


def _pattern(scores: np.ndarray, period: float) -> np.ndarray:
    """The mix of modes that moves most at about this period."""
    band = _band(scores, period)
    return np.linalg.eigh(band.T @ band)[1][:, -1]


def _without(series: np.ndarray, courses: np.ndarray) -> np.ndarray:
    return series - courses @ np.linalg.lstsq(courses, series)[0]


def _band(series: np.ndarray, period: float) -> np.ndarray:
    return _highpassed(series, 1.5 * period) - _highpassed(series, period / 1.5)


def _course(scores: np.ndarray, period: float) -> np.ndarray:
    course = scores @ _pattern(scores, period)
    course = course - _highpassed(course, period / 5)
    course -= course.mean()
    return course if np.mean(course**3) >= 0 else -course  # motion lingers at rest


def _highpassed(series: np.ndarray, period: float) -> np.ndarray:
    """Without what is slower than the period. The clip is mirrored at its ends."""
    mirrored = np.concatenate([series, series[::-1]])
    slow = 1 / (1 + (np.fft.rfftfreq(len(mirrored)) * period) ** 6)
    return series - np.fft.irfft((np.fft.rfft(mirrored, axis=0).T * slow).T, axis=0)[: len(series)]


def _oscillation(course: np.ndarray, period: float) -> Oscillation | None:
    windows = np.lib.stride_tricks.sliding_window_view(course, min(len(course), int(1.2 * period) + 1))
    usual = float(np.median(np.ptp(windows, axis=1)))
    turns = _turns(course, FAINT_SWING * usual)
    # Faint swings go, smallest first, unless that would leave the gap of a whole cycle.
    while len(turns) > 3:
        sizes = np.abs(np.diff(course[turns]))
        around = np.r_[-period / 2, turns, len(course) - 1 + period / 2]
        gaps = around[3:] - around[:-3]
        padded = np.r_[np.inf, sizes, np.inf]
        spare = (sizes < FULL_SWING * usual) & (gaps < 1.25 * period) & (sizes <= np.minimum(padded[2:], padded[:-2]))
        spare[[0, -1]] = False
        if not spare.any():
            break
        faintest = np.where(spare, sizes, np.inf).argmin()
        turns = np.delete(turns, [faintest, faintest + 1])
    return Oscillation(course, turns) if len(turns) > 4 else None


def _turns(course: np.ndarray, least: float) -> np.ndarray:
    """Alternate extremes that are at least this far apart."""
    turns, low, high, rising = [], 0, 0, None
    for frame, value in enumerate(course):
        low, high = (frame if value < course[low] else low), (frame if value > course[high] else high)
        if rising is not True and value - course[low] > least:
            turns.append(low)
            rising, high = True, frame
        elif rising is not False and course[high] - value > least:
            turns.append(high)
            rising, low = False, frame
    return np.array([*turns, high if rising else low])


def resting_frame(rhythms: tuple[Rhythm, ...], course: np.ndarray) -> int:
    """The frame nearest to every rhythm's rest. Without a rhythm, course is that of the clip's main mode."""
    if rhythms:
        return int(np.sum([np.abs(rhythm.excursion) for rhythm in rhythms], axis=0).argmin())
    if abs(course[-1] - course[0]) > np.ptp(course) / 2:  # not a whole cycle
        return 0
    # Motion lingers at rest. Where it hardly does, gating starts there.
    skew = np.mean((course - course.mean()) ** 3) / (course.std() ** 3 + 1e-30)
    return int(np.argmin(course * (skew + CLEAR_SKEW * np.sign(course.mean() - course[0]))))
