"""The robust split of a registration into what recurs, what is rare, and noise.

Like robust PCA it alternates between a low-rank fit and a sparse residual. Unlike it, the residual is judged against
the noise of its own place and phase, and what stands out is kept whole instead of shrunk.
"""

from dataclasses import dataclass

import numpy as np

from ..fields import lengths
from ..registration.modes import MOST_MODES, Modes, explained, recurs
from ..registration.tracking import Registration
from .evidence import Witnesses
from .local_events import Place, find_places
from .surprise import Scale, find_peers, surprise

RANKS = (2, 6, 16, 40)  # few modes at first, in which an event cannot hide; more once events carry little weight
MODES = 64
LEAST_REACH = 0.3  # a mode that stays under this share of its peak in most cycles is an event, however strong
TRUSTED_SCORE = 2.0  # deviations; a larger residual counts less and less in the next fit
REFIT_RANKS = (2, 4, 8, 16)  # of the modes without the events, each of which gives back more of what they had absorbed
STRONG_PATTERN = 0.3  # of an event's first pattern; weaker ones are noise
SIZE_PER_PROOF = 5.0  # in deviations of the noise: pooling flattens an event, and evidence is seldom over 0.7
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
    least_size: float  # of an event that would have been seen


def split(registration: Registration, period: float, steps: np.ndarray) -> Split:
    """steps (frames, n) are the orthonormal courses of lasting shifts, which count as normal."""
    scale = Scale(registration.level, period)
    motion = trusted = registration.measured
    for rank in RANKS:
        normal, state = _fit(trusted, registration, period, steps, rank, min(MODES, 4 * rank + 8))
        if rank == RANKS[0]:
            coarse = normal
        peers = find_peers(state, period)
        residual = motion - normal
        smooth = scale.pooled(residual)
        scores, noise = surprise(smooth, peers, scale)
        scores *= registration.watched
        trust = scale.level.widened(TRUSTED_SCORE**2 / np.maximum(scores**2, TRUSTED_SCORE**2), 0.7 * scale.knots)
        trusted = normal + residual * trust[:, None]

    places, bar = find_places(Witnesses(registration, normal, peers, scores, scale), smooth)
    taken = np.zeros(scores.shape, bool)
    for place in places:
        taken[place.frames] |= place.knots

    normal = coarse
    for rank in REFIT_RANKS if places else REFIT_RANKS[-1:]:
        normal, state = _fit(np.where(taken[:, None], normal, motion), registration, period, steps, rank, MOST_MODES)
    bursts = [_burst(place, registration, normal) for place in places]
    abnormal = np.zeros_like(motion)
    for burst in bursts:
        abnormal[burst.frames] += burst.motion
    normal -= normal[registration.reference] + abnormal[registration.reference]
    moving = lengths(normal).std(axis=0) * registration.watched + 1e-12
    least_size = SIZE_PER_PROOF * bar * float(np.average(noise, weights=moving))
    return Split(normal, abnormal, bursts, np.linalg.norm(state, axis=0), least_size)


def _fit(
    motion: np.ndarray, registration: Registration, period: float, steps: np.ndarray, rank: int, modes_seen: int
) -> tuple[np.ndarray, np.ndarray]:
    """The motion that its recurring modes explain, and each frame's scores in them."""
    shifted = np.tensordot(steps, np.tensordot(steps.T, motion, 1), 1) if steps.size else 0
    modes = Modes.of(motion - shifted, registration.texture, modes_seen)
    kept = np.flatnonzero(modes.strong & recurs(modes.courses, period, LEAST_REACH))[:rank]
    return explained(motion, np.c_[steps, modes.courses[:, kept]]), modes.courses[:, kept] * modes.strengths[kept]


def _burst(place: Place, registration: Registration, normal: np.ndarray) -> Burst:
    # The registration's penalty flattens a narrow bulge, so these frames get a few steps more without it.
    level, measured = registration.level, registration.measured[place.frames]
    residual = measured + registration.unflattened(place.frames) - normal[place.frames]
    matrix = (level.widened(residual, FAINT_SCORE / place.score) * place.knots[:, None]).reshape(len(residual), -1)
    # An event is a few patterns that swell and fade; noise is many.
    energies, courses = np.linalg.eigh(matrix @ matrix.T)
    courses = courses[:, energies >= STRONG_PATTERN**2 * energies[-1]]
    return Burst(place.frames, (courses @ (courses.T @ matrix)).reshape(residual.shape), place.score)
