"""The robust split of a registration into what recurs, what is rare, and noise.

Like robust PCA it alternates between a low-rank fit and a sparse residual. Unlike it, the residual is judged against
the noise of its own place and phase, and what stands out is kept whole instead of shrunk.
"""

from dataclasses import dataclass

import numpy as np

from .evidence import evidence
from .modes import Modes, explained
from .registration import Registration
from .sampling import blur
from .surprise import find_peers, pooled, surprise

RANKS = (4, 8, 32)  # few modes at first, which an event cannot hide in; more once the events are out
LEAST_SPREAD = 0.25  # share of a recurring mode's energy that lies outside its busiest tenth of the frames
SUSPECT_SCORE = 4.5  # deviations that keep a place out of the low-rank fit
EVENT_SCORE = 6.5
TRUSTED_SCORE = 3.0
EDGE_SCORE = 3.0  # an event reaches as far as it has this score, and
EDGE_SHARE = 0.1  # this share of its peak size
LEAST_EVIDENCE = 2.0
STRONG_PATTERN = 0.3  # of an event's first pattern; weaker ones are noise
CYCLES_SEARCHED = 3  # either way from a peak; a longer event is found in pieces, which are joined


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
    rank: int


def split(registration: Registration, period: float) -> Split:
    motion, texture = registration.measured, registration.level.texture
    cleaned = motion
    for rank in RANKS:
        modes = Modes.of(cleaned, texture)
        kept = np.flatnonzero(modes.strong & _recurring(modes.courses))[:rank]
        courses = modes.courses[:, kept]
        if rank == RANKS[0]:
            peers = find_peers(courses * modes.strengths[kept], period)
        normal = explained(cleaned, courses)
        residual = motion - normal
        smooth = pooled(residual)
        scores = surprise(smooth, peers) * registration.watched
        bursts, taken = [], np.zeros(scores.shape, bool)
        for peak in _peaks(scores, SUSPECT_SCORE if rank != RANKS[-1] else EVENT_SCORE):
            if taken[peak]:
                continue
            if evidence(registration, normal, peers, peak) < LEAST_EVIDENCE:
                continue
            frames, support = _extent(smooth, scores, peak, int(CYCLES_SEARCHED * period))
            support &= ~taken[frames]
            taken[frames] |= support
            bursts.append(Burst(frames, _denoised(residual[frames], support), float(scores[peak])))
        trust = blur(np.minimum(1, (TRUSTED_SCORE / (scores + 1e-6)) ** 2), 0.7) * ~taken
        cleaned = normal + residual * trust[:, None]
    abnormal = np.zeros_like(motion)
    for burst in bursts:
        abnormal[burst.frames] += burst.motion
    normal -= normal[registration.reference] + abnormal[registration.reference]
    return Split(normal, abnormal, bursts, len(kept))


def _recurring(courses: np.ndarray) -> np.ndarray:
    return np.sort(courses**2, axis=0)[: int(0.9 * len(courses))].sum(axis=0) > LEAST_SPREAD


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


def _denoised(residual: np.ndarray, support: np.ndarray) -> np.ndarray:
    """An event is a few patterns that swell and fade; noise is many."""
    window = blur(support.astype(np.float32), 0.4)[:, None]
    matrix = (residual * window).reshape(len(residual), -1)
    energies, courses = np.linalg.eigh(matrix @ matrix.T)
    courses = courses[:, energies >= STRONG_PATTERN**2 * energies[-1]]
    return (courses @ (courses.T @ matrix)).reshape(residual.shape)
