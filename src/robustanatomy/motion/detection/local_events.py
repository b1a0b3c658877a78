"""Which peaks of surprise are events, and how far each reaches.

A peak's proof is its surprise times its evidence. The proofs of a clip's ordinary peaks have an exponential tail, whose
scale depends on noise, flow and the codec. So the bar is set by the clip's own lesser peaks.
"""

from dataclasses import dataclass

import numpy as np

from ..fields import lengths
from .evidence import Witnesses

FALSE_ALARM = 0.1  # the chance that the tail passes the bar anywhere in a clip
TRIED = 36  # peaks, and one more for each cycle
SKIPPED = 3  # peaks below the one that is tested, which may be events too
FITTED = 13  # peaks below those, which give the tail
MOST_SURPRISE = 15.0  # flow can give any surprise, so beyond this only evidence counts
LEAST_PROOF = 2.5  # the bar in a clip without a tail
FEW_CYCLES = 14  # fewer are poor witnesses, and raise that bar in proportion
EDGE_SCORE, EDGE_SHARE = 3.0, 0.1  # an event reaches as far as it has this surprise, and this share of its peak size
CYCLES_SEARCHED = 3  # either way from a peak; a longer event is found in pieces, which are joined

Peak = tuple[int, ...]  # a frame and a knot


@dataclass(frozen=True, eq=False)
class Place:
    frames: slice
    knots: np.ndarray  # for each of those frames
    score: float


def find_places(witnesses: Witnesses, smooth: np.ndarray) -> tuple[list[Place], float]:
    """The events in a pooled residual, and the proof that one needs in this clip."""
    scores, scale = witnesses.scores, witnesses.scale
    cycles = len(scores) / scale.period
    peaks = _peaks(scores, TRIED + int(cycles), 3 * scale.frames, 3 * scale.knots)
    proofs = np.array(
        [max(min(scores[peak], MOST_SURPRISE) * witnesses.evidence(peak[0], peak[1:]), 0) for peak in peaks]
    )
    order = np.argsort(-proofs)
    count, bar = outstanding(proofs[order], LEAST_PROOF * max(FEW_CYCLES / cycles, 1))
    places, taken = [], np.zeros(scores.shape, bool)
    for peak in (peaks[index] for index in order[:count]):
        if not taken[peak]:
            frames, knots = _extent(smooth, scores, peak, int(CYCLES_SEARCHED * scale.period))
            places.append(Place(frames, knots & ~taken[frames], float(scores[peak])))
            taken[frames] |= knots
    return places, bar


def outstanding(proofs: np.ndarray, least: float) -> tuple[int, float]:
    """How many of the proofs, largest first, stand out from the tail below them; and the bar for the next."""
    padded = np.r_[proofs, np.zeros(TRIED)]
    tails = np.lib.stride_tricks.sliding_window_view(padded, FITTED + 1)[
        SKIPPED : SKIPPED + max(len(proofs), TRIED) // 2
    ]
    excess = tails[:, :-1] - tails[:, -1:]
    scales = (excess.sum(axis=1) + SKIPPED * excess[:, 0]) / FITTED  # most likely, with the skipped ones censored
    # Wider than the logarithm of the odds, since the scale is only an estimate.
    bars = np.maximum(tails[:, 0] + scales * FITTED * ((SKIPPED / FALSE_ALARM) ** (1 / FITTED) - 1), least)
    count = 1 + int(np.flatnonzero(padded[: len(bars)] > bars).max(initial=-1))
    return count, float(bars[min(count, len(bars) - 1)])


def _peaks(scores: np.ndarray, count: int, frames_apart: float, knots_apart: float) -> list[Peak]:
    """The highest local maxima, without those that are near a higher one."""
    tops = scores > max(np.quantile(scores.ravel()[::7], 0.9), 1e-6)
    for axis in range(scores.ndim):
        own, values = tops.swapaxes(0, axis), scores.swapaxes(0, axis)
        own[1:] &= values[1:] >= values[:-1]
        own[:-1] &= values[:-1] >= values[1:]
    high = np.argwhere(tops)[np.argsort(-scores[tops], kind="stable")[: 8 * count]]
    near = np.r_[frames_apart, [knots_apart] * (scores.ndim - 1)]
    peaks: list[Peak] = []
    while len(high) and len(peaks) < count:
        peaks.append(tuple(high[0].tolist()))
        high = high[(np.abs(high - high[0]) > near).any(axis=1)]
    return peaks


def _extent(smooth: np.ndarray, scores: np.ndarray, peak: Peak, reach: int) -> tuple[slice, np.ndarray]:
    """The frames of the event that has this peak, and its knots in each, with a margin for its tails."""
    from scipy import ndimage

    frame, *knot = peak
    start = max(0, frame - reach)
    near = slice(start, frame + reach + 1)
    size = lengths(smooth[near])
    labels, _ = ndimage.label((scores[near] > EDGE_SCORE) & (size >= EDGE_SHARE * size[frame - start, *knot]))
    core = labels == labels[frame - start, *knot]
    active = np.flatnonzero(core.reshape(len(core), -1).any(axis=1))
    own = slice(max(0, active[0] - 1), min(len(core), active[-1] + 2))
    return slice(int(start + own.start), int(start + own.stop)), ndimage.maximum_filter(core[own], 3)
