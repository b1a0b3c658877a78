"""The paper's method and its baseline, as printed, for comparison."""

from dataclasses import dataclass

import numpy as np

from ...progress import Progress, silent
from ..fields import Spacing, as_complex, as_field
from .coefficient import bounded, descriptor
from .solver import rebuild

TOLERANCE = 1e-4  # of robust PCA: far below the registration's own error
THRESHOLD = 4.0  # deviations of the abnormality over the clip; the paper leaves judging it to the eye
LEAST_DEVIATION = 0.03  # of the largest excess, for a clip without noise


@dataclass(frozen=True, eq=False)
class Fields:
    """What any method makes of a registration."""

    normal: np.ndarray
    abnormal: np.ndarray
    rank_before: int
    rank_after: int


def split_descriptor(displacement: np.ndarray, spacing: Spacing, progress: Progress = silent) -> Fields:
    """Law et al., Algorithm 2: robust PCA of mu, and each part rebuilt with a border that stays still."""
    low_rank, sparse, ranks = _robust_parts(descriptor(displacement, spacing), progress)
    return Fields(rebuild(bounded(low_rank), spacing), rebuild(bounded(sparse), spacing), *ranks)


def split_displacement(displacement: np.ndarray, spacing: Spacing, progress: Progress = silent) -> Fields:
    """The baseline of their Example 1: robust PCA of the vectors, read as complex numbers. It can fold."""
    low_rank, sparse, ranks = _robust_parts(as_complex(displacement), progress)
    return Fields(as_field(low_rank), as_field(sparse), *ranks)


def spike_bar(abnormality: np.ndarray) -> float:
    excess = abnormality - np.median(abnormality)
    return float(
        np.median(abnormality)
        + THRESHOLD * max(1.4826 * np.median(np.abs(excess)), LEAST_DEVIATION * excess.max(), 1e-6)
    )


def spikes(abnormality: np.ndarray) -> list[tuple[slice, float]]:
    """The runs of frames that pass a plain threshold, each with its score."""
    scores = THRESHOLD * (abnormality - np.median(abnormality)) / (spike_bar(abnormality) - np.median(abnormality))
    runs = np.flatnonzero(np.diff(scores > THRESHOLD, prepend=False, append=False)).reshape(-1, 2)
    return [(slice(start, stop), float(scores[start:stop].max())) for start, stop in runs.tolist()]


def _robust_parts(frames: np.ndarray, progress: Progress) -> tuple[np.ndarray, np.ndarray, tuple[int, int]]:
    from ...lowrank import numerical_rank, robust_pca

    matrix = frames.reshape(len(frames), -1)
    parts = robust_pca(matrix, tolerance=TOLERANCE, progress=progress)
    ranks = numerical_rank(matrix), numerical_rank(parts.low_rank)
    return parts.low_rank.reshape(frames.shape), parts.sparse.reshape(frames.shape), ranks
