"""Whether a stack is a volume, or slices that each have a clock of their own."""

import numpy as np

from ..geometry.separable import resized
from .cine import Cine, MotionSettings

FEWEST_FRAMES = 8  # with fewer, any two slices seem to keep time
MOST_FRAMES, MOST_SLICES, THUMBNAIL = 200, 16, (24, 24)
IN_STEP = 0.6  # the correlation between neighbouring slices of how alike each two frames are


def as_volume(cine: Cine, settings: MotionSettings) -> tuple[bool, str]:
    """And, for slices that the user did not ask for, a sentence on why."""
    if cine.frames.shape[1] == 1 or settings.stack == "slices":
        return False, ""
    if settings.method != "robust":
        return False, f"The {settings.method} method sees no motion through the slices."
    if settings.stack == "volume" or cine.simultaneous:
        return True, ""
    if cine.simultaneous is False:
        return False, "The slices were acquired one after another without gating, so each was tracked by itself."
    if len(cine.frames) >= FEWEST_FRAMES and _coherence(cine.frames) < IN_STEP:
        return False, "The slices do not move in step, so each was tracked by itself."
    return True, ""


def _coherence(frames: np.ndarray) -> float:
    """1 where all slices run through the same states at the same times, and where nothing changes."""
    first = np.unique(np.linspace(0, frames.shape[1] - 2, MOST_SLICES).astype(int))
    agreed, total = 0.0, 1e-30
    for index in first:
        small = resized(np.nan_to_num(frames[:MOST_FRAMES, index : index + 2].astype(np.float32)), THUMBNAIL)
        changes = (small - small.mean(axis=0)).reshape(len(small), 2, -1).swapaxes(0, 1).astype(float)
        one, other = (gram[np.triu_indices(len(small), 1)] for gram in changes @ changes.swapaxes(1, 2))
        agreed, total = agreed + one @ other, total + np.linalg.norm(one) * np.linalg.norm(other)
    return (agreed + 1e-30) / total
