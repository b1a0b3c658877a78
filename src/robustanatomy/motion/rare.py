"""The robust split of a registration into what recurs, what is rare, and noise.

Like robust PCA it alternates between a low-rank fit and a sparse residual. Unlike it, the residual is judged against
the noise of its own place and phase, and what stands out is kept whole instead of shrunk.
"""

from dataclasses import dataclass

import numpy as np

from .evidence import evidence
from .modes import MOST_MODES, Modes, explained, recurs
from .registration import Registration
from .sampling import blur
from .surprise import find_peers, pooled, surprise

RANKS = (2, 4, 8, 16, 40)  # few modes at first, in which an event cannot hide; more once events carry little weight
MODES = 64
LEAST_REACH = 0.3  # a mode that stays under this share of its peak in most cycles is an event, however strong
TRUSTED_SCORE = 2.0  # deviations; a larger residual counts less and less in the next fit
USUAL_SCORE = 4.0  # a peer above it may hold the same event again, and is no witness
LEAST_SURPRISE = 7.0  # deviations; the errors of real registrations have longer tails than noise
LEAST_PROOF = 5.0  # surprise times the logarithm of evidence: the greater the one, the less is asked of the other
EDGE_SCORE = 3.0  # an event reaches as far as it has this surprise, and
EDGE_SHARE = 0.1  # this share of its peak size
CYCLES_SEARCHED = 3  # either way from a peak; a longer event is found in pieces, which are joined
REFIT_RANKS = (2, 4, 8, 16)  # of the modes without the events, each of which gives back more of what they had absorbed
STRONG_PATTERN = 0.3  # of an event's first pattern; weaker ones are noise
REMEASURING_STEPS = 1
FAINT_SCORE = 7.0  # an event of this score is smoothed over one knot, and a clearer one over less


@dataclass(frozen=True, eq=False)
class Burst:
    """One stretch of rare motion."""

    frames: slice
    motion: np.ndarray  # coefficients, for those frames
    score: float


@dataclass(frozen=True, eq=False)
class Split:
    normal: np.ndarray
    abnormal: np.ndarray
    bursts: list[Burst]
    strengths: np.ndarray  # of the normal part's modes


@dataclass(frozen=True, eq=False)
class _Place:
    frames: slice
    knots: np.ndarray  # for each of those frames
    score: float


def split(registration: Registration, period: float) -> Split:
    motion = trusted = registration.measured
    for rank in RANKS:
        normal, state = _fit(trusted, registration, period, rank, min(MODES, 4 * rank + 8))
        if rank == RANKS[0]:
            coarse = normal
        peers = find_peers(state, period)
        residual = motion - normal
        smooth = pooled(residual)
        scores = surprise(smooth, peers) * registration.watched
        trust = blur(TRUSTED_SCORE**2 / np.maximum(scores**2, TRUSTED_SCORE**2), 0.7)
        trusted = normal + residual * trust[:, None]

    places, taken = [], np.zeros(scores.shape, bool)
    for peak in _peaks(scores, LEAST_SURPRISE):
        usual = peers[peak[0]][scores[peers[peak[0]], *peak[1:]] < USUAL_SCORE]
        if taken[peak] or len(usual) < 2:
            continue
        if evidence(registration, normal, usual, peak) >= np.exp(LEAST_PROOF / scores[peak]):
            frames, knots = _extent(smooth, scores, peak, int(CYCLES_SEARCHED * period))
            places.append(_Place(frames, knots & ~taken[frames], float(scores[peak])))
            taken[frames] |= knots

    normal = coarse
    for rank in REFIT_RANKS if places else REFIT_RANKS[-1:]:
        normal, state = _fit(np.where(taken[:, None], normal, motion), registration, period, rank, MOST_MODES)
    bursts = [_burst(place, registration, normal) for place in places]
    abnormal = np.zeros_like(motion)
    for burst in bursts:
        abnormal[burst.frames] += burst.motion
    normal -= normal[registration.reference] + abnormal[registration.reference]
    return Split(normal, abnormal, bursts, np.linalg.norm(state, axis=0))


def _fit(
    motion: np.ndarray, registration: Registration, period: float, rank: int, modes_seen: int
) -> tuple[np.ndarray, np.ndarray]:
    """The motion that its recurring modes explain, and each frame's scores in them."""
    modes = Modes.of(motion, registration.level.texture, modes_seen)
    kept = np.flatnonzero(modes.strong & recurs(modes.courses, period, LEAST_REACH))[:rank]
    return explained(motion, modes.courses[:, kept]), modes.courses[:, kept] * modes.strengths[kept]


def _peaks(scores: np.ndarray, least: float) -> list[tuple[int, int, int]]:
    """Local maxima above least, highest first."""
    places = np.argwhere(scores > least)
    around = np.clip(places[:, None] + np.argwhere(np.ones((3, 3, 3))) - 1, 0, np.array(scores.shape) - 1)
    heights = scores[*places.T]
    highest = heights >= scores[*np.moveaxis(around, -1, 0)].max(axis=1)
    return [(frame, row, col) for frame, row, col in places[highest][np.argsort(-heights[highest])].tolist()]


def _extent(smooth: np.ndarray, scores: np.ndarray, peak: tuple[int, int, int], reach: int) -> tuple[slice, np.ndarray]:
    """The frames of the event that has this peak, and its knots in each, with a margin for its tails."""
    from scipy import ndimage

    frame, row, col = peak
    start = max(0, frame - reach)
    near = slice(start, frame + reach + 1)
    size = np.hypot(smooth[near, 0], smooth[near, 1])
    labels, _ = ndimage.label((scores[near] > EDGE_SCORE) & (size >= EDGE_SHARE * size[frame - start, row, col]))
    core = labels == labels[frame - start, row, col]
    active = np.flatnonzero(core.any(axis=(1, 2)))
    own = slice(max(0, active[0] - 1), min(len(core), active[-1] + 2))
    return slice(int(start + own.start), int(start + own.stop)), ndimage.maximum_filter(core[own], 3)


def _burst(place: _Place, registration: Registration, normal: np.ndarray) -> Burst:
    # The registration's penalty flattens a narrow bulge, so these frames get a few steps more without it.
    level, measured = registration.level, registration.measured[place.frames]
    sampler = level.sampler(registration.clip.standardised(place.frames))
    residual = level.improve(sampler, measured, REMEASURING_STEPS, granted=measured) - normal[place.frames]
    matrix = (blur(residual, FAINT_SCORE / place.score) * place.knots[:, None]).reshape(len(residual), -1)
    # An event is a few patterns that swell and fade; noise is many.
    energies, courses = np.linalg.eigh(matrix @ matrix.T)
    courses = courses[:, energies >= STRONG_PATTERN**2 * energies[-1]]
    return Burst(place.frames, (courses @ (courses.T @ matrix)).reshape(residual.shape), place.score)
