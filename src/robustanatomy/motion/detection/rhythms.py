"""The rhythms of a clip. A rhythm is one pattern of motion whose course leaves rest and returns, again and again.

Nothing is assumed of the cycles' lengths or depths, so one model serves a steady heart, fibrillation and breathing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

FEWEST_CYCLES = 2.3  # to tell a rhythm from a drift
SHORTEST_PERIOD = 3.5  # frames
BAND = 1.4  # a rhythm's power lies within this factor of its period
DRIFT = 2.5  # periods; what is slower is no part of a rhythm
LEAST_SWING = 0.3  # of the usual one; a smaller wobble is no cycle
REPEATING = 0.6  # the share of a rhythm's course that its phase predicts, at least
WEAKEST = 1e-4  # of the first rhythm's power, for a second
RATE_GAP = 2.4  # two rhythms are at least this many times apart
UNEVEN = 0.2  # a second rhythm's lengths spread less, as logarithms; an uneven first rhythm leaves uneven traces
HARMONICS = 4
CLEAR_SKEW = 0.3  # breathing that rests for a third of its cycle has about 0.5


@dataclass(frozen=True, eq=False)
class Oscillation:
    """A swing runs from one turn to the next, so a cycle has two."""

    course: np.ndarray  # of each frame, in the units of the scores; larger is further from rest
    unfiltered: np.ndarray  # the same with its drift, of which a sigh is partly made
    turns: np.ndarray  # frames, peaks and troughs in turn; the first and last may be the clip's ends

    @property
    def swings(self) -> np.ndarray:
        return np.diff(self.course[self.turns])

    @property
    def depths(self) -> np.ndarray:
        """Of each swing. A drift adds to one swing what it takes from the next."""
        return np.maximum(np.diff(self.unfiltered[self.turns]) * np.sign(self.swings), 0.1 * np.abs(self.swings))

    @cached_property
    def crossings(self) -> np.ndarray:
        """When each swing is half done, to a fraction of a frame. Turns themselves are vague where motion rests."""
        times = []
        for start, end in zip(self.turns[:-1], self.turns[1:], strict=True):
            done = (self.course[start : end + 1] - self.course[start]) / (self.course[end] - self.course[start])
            times.append(start + np.interp(0.5, np.maximum.accumulate(done), np.arange(len(done))))
        return np.array(times)

    @cached_property
    def whole(self) -> np.ndarray:
        """Swings with both ends seen. Near the clip's ends, a pause on the way looks like a turn."""
        margin = 0.1 * np.median(self.crossings[2:] - self.crossings[:-2])
        return (self.turns[:-1] >= margin) & (self.turns[1:] <= len(self.course) - 1 - margin)

    @cached_property
    def timed(self) -> np.ndarray:
        """Most of a swing is enough to time it."""
        return self.whole | (np.abs(self.swings) > 0.8 * np.median(np.abs(self.swings)))

    @cached_property
    def lengths(self) -> np.ndarray:
        """In frames, from each swing to the next of its direction."""
        crossings = self.crossings[self.timed] if self.timed.sum() > 2 else self.crossings
        return crossings[2:] - crossings[:-2]

    @property
    def period(self) -> float:
        return float(np.median(self.lengths))

    @cached_property
    def cycles(self) -> np.ndarray:
        """Cycles completed at each frame: whole at rest, a half at each peak."""
        crossings, rising, reach = self.crossings, self.swings > 0, len(self.course)
        away = np.median(np.diff(crossings)[rising[:-1]]) / self.period  # the share of a cycle spent away from rest
        count = np.cumsum(rising) + 0.5 + np.where(rising, -0.5, 0.5) * np.clip(away, 0.1, 0.9)
        times = np.r_[crossings[0] - reach, crossings, crossings[-1] + reach]
        counts = np.r_[count[0] - reach / self.period, count, count[-1] + reach / self.period]
        cycles = np.interp(np.arange(reach), times, counts)
        return np.maximum(cycles - np.floor(cycles[0] + 0.05), 0)  # a clip that starts at rest starts its cycle

    def waves(self, orders: np.ndarray) -> np.ndarray:
        """(frames, 2 orders): harmonics of the phase."""
        angles = 2 * np.pi * np.outer(self.cycles, orders)
        return np.c_[np.cos(angles), np.sin(angles)]


def spread_of(logs: np.ndarray) -> float:
    """A standard deviation that a few odd values do not change."""
    return 1.4826 * float(np.median(np.abs(logs - np.median(logs))))


def find_oscillations(scores: np.ndarray) -> list[Oscillation]:
    """Up to two rhythms in the scores (frames, modes) of a clip's modes, fastest first."""
    scores = _without(scores.astype(float), np.vander(np.linspace(-1, 1, len(scores)), 2))
    for period, power in _candidates(scores):
        if first := _oscillation(scores, period):
            second = _second(scores, first, WEAKEST * power)
            return [first] if second is None else sorted([first, second], key=lambda each: each.period)
    return []


def resting_frame(oscillations: list[Oscillation], main: np.ndarray) -> int:
    """The frame nearest to every rhythm's rest. Without a rhythm, it is read from the course of the main mode."""
    if oscillations:
        rests = [np.median(each.course[each.turns[1:]][each.swings < 0]) for each in oscillations]
        away = [np.abs(each.course - rest) / each.course.std() for each, rest in zip(oscillations, rests, strict=True)]
        return int(np.sum(away, axis=0).argmin())
    if abs(main[-1] - main[0]) > np.ptp(main) / 2:  # not a whole cycle
        return 0
    return int(np.argmin(_away_from_rest(main - main.mean()) * main))


def _away_from_rest(course: np.ndarray) -> int:
    """As a sign. Motion lingers at rest. Where it hardly does, a clip tends to start there, as a gated one does."""
    skew = np.mean(course**3) / (course.std() ** 3 + 1e-30)
    return 1 if skew >= CLEAR_SKEW * np.sign(course[0]) else -1


def _second(scores: np.ndarray, first: Oscillation, weakest: float) -> Oscillation | None:
    """An even rhythm that the phase and depth of the first do not account for."""
    # Over few cycles, the harmonics of one rhythm could fit any other.
    rest = _unlocked(scores, first) if len(scores) > (HARMONICS + 1) * first.period else scores
    for period, power in _candidates(rest):
        if power > weakest and abs(np.log(period / first.period)) > np.log(RATE_GAP):
            own = _oscillation(rest, period)
            if own and spread_of(np.log(own.lengths)) < UNEVEN and spread_of(np.log(np.abs(own.swings))) < 2 * UNEVEN:
                return own
    return None


def _unlocked(scores: np.ndarray, first: Oscillation) -> np.ndarray:
    waves = first.waves(np.arange(1, HARMONICS + 1))
    # Harmonics fade. One that is much stronger than the one before is another rhythm, in step.
    powers = np.square(np.linalg.lstsq(waves, scores)[0]).reshape(2, HARMONICS, -1).sum(axis=(0, 2))
    waves = waves[:, np.tile(np.r_[True, powers[1:] <= 3 * powers[:-1]], 2)]
    return _without(_without(scores, waves), np.vander(first.course / first.course.std(), 4))


def _candidates(scores: np.ndarray) -> list[tuple[float, float]]:
    """The periods at which one pattern has more power than at the neighbouring ones, strongest first."""
    longest = len(scores) / FEWEST_CYCLES
    periods = longest * 2 ** -np.arange(-1 / 6, max(np.log2(longest / SHORTEST_PERIOD), 0) + 0.3, 1 / 6)
    powers = np.array([np.linalg.norm(_band(scores, period), 2) ** 2 for period in periods])
    peaks = 1 + np.flatnonzero((powers[1:-1] > powers[:-2]) & (powers[1:-1] >= powers[2:]))
    return [(float(periods[peak]), float(powers[peak])) for peak in peaks[np.argsort(-powers[peaks])]]


def _oscillation(scores: np.ndarray, period: float) -> Oscillation | None:
    """Of the pattern that moves most at about this period, and least more slowly."""
    band, slow = _band(scores, period), _slower(scores, DRIFT * period)
    against = slow.T @ slow + np.linalg.norm(band, 2) ** 2 * np.eye(scores.shape[1])
    whitening = np.linalg.inv(np.linalg.cholesky(against)).T
    pattern = whitening @ np.linalg.svd(band @ whitening, full_matrices=False)[2][0]
    raw = (scores - slow) @ pattern
    course = _slower(raw - raw.mean(), period / 5)
    sign = _away_from_rest(course)
    course *= sign
    windows = np.lib.stride_tricks.sliding_window_view(course, min(len(course), int(1.2 * period) + 1))
    turns = _turns(course, LEAST_SWING * float(np.median(np.ptp(windows, axis=1))))
    if len(turns) < 5:
        return None
    own = Oscillation(course, sign * _slower(scores @ pattern, period / 5), turns)
    unexplained = _without(raw, np.c_[own.waves(np.arange(1, 3)), np.ones(len(raw))])
    freedom = len(raw) - len(turns) - len(pattern) - 5  # the pattern and the turns were chosen to fit, too
    return own if unexplained @ unexplained < (1 - REPEATING) * raw.var() * freedom else None


def _without(series: np.ndarray, courses: np.ndarray) -> np.ndarray:
    return series - courses @ np.linalg.lstsq(courses, series)[0]


def _band(series: np.ndarray, period: float) -> np.ndarray:
    return _slower(series, period / BAND) - _slower(series, period * BAND)


def _slower(series: np.ndarray, period: float) -> np.ndarray:
    """What is slower than the period. The clip is mirrored at its ends."""
    mirrored = np.concatenate([series, series[::-1]])
    slow = 1 / (1 + (np.fft.rfftfreq(len(mirrored)) * period) ** 6)
    return np.fft.irfft((np.fft.rfft(mirrored, axis=0).T * slow).T, axis=0)[: len(series)]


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
