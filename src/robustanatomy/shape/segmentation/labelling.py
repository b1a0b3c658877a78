"""From a fitted surface and the network's probabilities to a label map on the scan's own grid."""

import numpy as np

from ...geometry import Grid, Volume
from ...geometry.masks import subgrid
from ...geometry.reslicing import box_around, boxed, corners, voxel_positions
from ...geometry.sampling import linear, nearest
from ...parallel import batches, thread_map
from ..appearance.levels import OrganFrame
from ..appearance.probability_maps import Look

PRIOR_BLUR_VOXELS = 1.5
PRIOR_POWER = 0.15  # the surface tips doubtful voxels, and forbids those beyond the blur's reach
# Dice is highest when a voxel is taken from a probability of about half the Dice, rather than from a half.
BACKGROUND_WEIGHT = 0.8
SLAB_VOXELS = 500_000
BORDER = 255


def posterior(frame: OrganFrame, look: Look, points: np.ndarray) -> np.ndarray:
    """Scores (1 + parts, k, j, i): the network decides in a band around the surface, and the surface elsewhere."""
    from scipy.ndimage import gaussian_filter

    masks = frame.masks(points, look.grid)
    prior = np.concatenate([~masks.any(axis=0, keepdims=True), masks], dtype=np.float32)
    scores = look.chances * gaussian_filter(prior, PRIOR_BLUR_VOXELS, truncate=3, axes=(1, 2, 3)) ** PRIOR_POWER
    scores /= np.maximum(scores.sum(axis=0), np.finfo(np.float32).tiny)
    scores[0] *= BACKGROUND_WEIGHT
    return scores


def decided(scores: np.ndarray, view: Grid, grid: Grid) -> np.ndarray:
    """The class with the highest score at each voxel of the grid. Only voxels near a border are interpolated."""
    from scipy.ndimage import maximum_filter, minimum_filter

    scores = np.pad(scores, [(0, 0), *[(1, 1)] * 3])  # all scores tie on the rim, which gives the background
    view = subgrid(view, scores.shape[1:], np.full(3, -1))
    best = scores.argmax(axis=0).astype(np.uint8)
    best[maximum_filter(best, 3) != minimum_filter(best, 3)] = BORDER
    classes = np.zeros(grid.shape, np.uint8)
    box = box_around(grid, corners(view))
    target, first = classes[box], np.array([side.start for side in box])

    def decide(slab: slice) -> None:
        positions = voxel_positions(view, subgrid(grid, target[slab].shape, first + np.array([slab.start, 0, 0])))
        own = nearest(best, positions)
        border = own == BORDER
        own[border] = linear(scores, positions[:, border]).argmax(axis=0)
        target[slab] = own

    list(thread_map(decide, batches(len(target), SLAB_VOXELS // target[0].size)))
    return classes


def enclosed(frame: OrganFrame, points: np.ndarray, grid: Grid) -> np.ndarray:
    """The classes of the voxels inside a shape."""
    classes = np.zeros(grid.shape, np.uint8)
    box = box_around(grid, points)
    classes[box] = painted(frame.masks(points, boxed(grid, box)))
    return classes


def painted(masks: list[np.ndarray] | np.ndarray) -> np.ndarray:
    """0 for the background, then the masks from 1. Where they overlap, the smaller wins."""
    classes = np.zeros(masks[0].shape, np.uint8)
    for part in np.argsort([-np.count_nonzero(mask) for mask in masks]):
        classes[masks[part]] = part + 1
    return classes


def label_map(classes: np.ndarray, grid: Grid, values: list[int]) -> Volume:
    kind = np.result_type(*map(np.min_scalar_type, values))
    return Volume(np.array([0, *values], kind)[classes], grid)
