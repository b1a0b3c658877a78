"""All that a moving mask covers."""

from collections.abc import Iterable

import numpy as np


def swept(masks: Iterable[np.ndarray]) -> np.ndarray:
    """The union of the masks, and of each on the straight way of its centre to the next one's."""
    result, before = np.False_, np.empty((0, 0), int)
    for mask in masks:
        result, voxels = result | mask, np.argwhere(mask)
        if len(before) and len(voxels):
            way = voxels.mean(axis=0) - before.mean(axis=0)
            steps = round(np.abs(way).max())
            for share in np.arange(1, steps) / max(steps, 1):
                moved = before + share * way if share <= 0.5 else voxels - (1 - share) * way
                result[*np.rint(moved).astype(int).clip(0, np.subtract(mask.shape, 1)).T] = True
        before = voxels
    return np.asarray(result)
