"""The shift of a whole picture, by correlation, which finds it however far it is."""

import numpy as np

from ..splines import per_axis
from .level import Match

FARTHEST = 1 / 3  # of the view
INVERTED_WORTH = 0.6  # of a negative correlation, beside a positive one
CHANCE = 0.4  # unrelated pictures of this size correlate less at their best shift


def bulk_shift(match: Match) -> np.ndarray:
    """(frames, axes), as lengths, to the nearest voxel."""
    level, target, axes = match.level, match.target, range(1, match.images.ndim)
    reach = (np.array(level.shape) * FARTHEST).astype(int)
    padded = level.shape + reach

    def spectrum(images: np.ndarray) -> np.ndarray:
        centred = (images - level.mean(images)) * level.weight
        lengths = np.sqrt(np.square(centred).sum(axis=tuple(axes), keepdims=True))
        return np.fft.rfftn(centred / (lengths + 1e-12), padded, axes)

    moved = spectrum(target.detail(match.images) * target.gain)
    scores = np.fft.irfftn(moved * spectrum(target.images).conj(), padded, axes)
    shifts = (np.indices(padded) + per_axis(reach)) % per_axis(padded) - per_axis(reach)
    scores = np.maximum(scores, -INVERTED_WORTH * scores) * (shifts <= per_axis(reach)).all(axis=0)
    scores = scores.reshape(len(scores), -1)
    scores[:, 0] = np.maximum(scores[:, 0], CHANCE)
    return (shifts.reshape(len(reach), -1).T[scores.argmax(axis=1)] * level.spacing).astype(np.float32)
