"""Which peaks of surprise are events, and how far each reaches."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..fields import lengths
from ..registration.tracking import Registration
from .evidence import evidence

USUAL_SCORE = 4.0  # a peer above it may hold the same event again, and is no witness
LEAST_SURPRISE = 7.0  # deviations; the errors of real registrations have longer tails than noise
LEAST_PROOF = 5.0  # surprise times the logarithm of evidence: the greater the one, the less is asked of the other
EDGE_SCORE = 3.0  # an event reaches as far as it has this surprise, and
EDGE_SHARE = 0.1  # this share of its peak size
CYCLES_SEARCHED = 3  # either way from a peak; a longer event is found in pieces, which are joined
# A video codec really does shift small blocks. Each such near miss makes a weak event less likely to be more than one.
NEAR_MISS_SURPRISE, NEAR_MISS_EVIDENCE = 4.5, 1.6
NEAR_MISSES_TRIED = 100
RISE_PER_NEAR_MISS = 1.6  # of the least surprise, with the logarithm of their number: the errors' tail is exponential

Peak = tuple[int, ...]  # a frame and a knot


@dataclass(frozen=True, eq=False)
class Place:
    frames: slice
    knots: np.ndarray  # for each of those frames
    score: float


def find_places(
    registration: Registration,
    normal: np.ndarray,
    peers: np.ndarray,
    smooth: np.ndarray,
    scores: np.ndarray,
    period: float,
) -> list[Place]:
    """smooth is the pooled residual from the normal motion, and scores its surprise."""
    places, taken = [], np.zeros(scores.shape, bool)

    @cache
    def evidence_at(peak: Peak) -> float:
        usual = peers[peak[0]][scores[peers[peak[0]], *peak[1:]] < USUAL_SCORE]
        return 0 if len(usual) < 2 else evidence(registration, normal, usual, peak)

    for peak in _peaks(scores, LEAST_SURPRISE):
        if not taken[peak] and evidence_at(peak) >= np.exp(LEAST_PROOF / scores[peak]):
            frames, knots = _extent(smooth, scores, peak, int(CYCLES_SEARCHED * period))
            places.append(Place(frames, knots & ~taken[frames], float(scores[peak])))
            taken[frames] |= knots
    if not places or places[-1].score >= _least_surprise(NEAR_MISSES_TRIED):
        return places
    others = [peak for peak in _peaks(scores, NEAR_MISS_SURPRISE) if not taken[peak]][:NEAR_MISSES_TRIED]
    least = _least_surprise(sum(evidence_at(peak) >= NEAR_MISS_EVIDENCE for peak in others))
    return [place for place in places if place.score >= least]


def _least_surprise(near_misses: int) -> float:
    """One or two may be faint events themselves."""
    return LEAST_SURPRISE + RISE_PER_NEAR_MISS * float(np.log(max(1, near_misses - 1)))


def _peaks(scores: np.ndarray, least: float) -> list[Peak]:
    """Local maxima above least, highest first."""
    places = np.argwhere(scores > least)
    around = np.clip(places[:, None] + np.argwhere(np.ones((3,) * scores.ndim)) - 1, 0, np.array(scores.shape) - 1)
    heights = scores[*places.T]
    highest = heights >= scores[*np.moveaxis(around, -1, 0)].max(axis=1)
    return [tuple(place) for place in places[highest][np.argsort(-heights[highest])].tolist()]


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
