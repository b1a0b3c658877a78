"""Choosing the kernel's width and the number of modes by cross-validation."""

import numpy as np

from ...geometry.mesh import dot
from .kernel import Space

WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)  # in mean distances between shapes; the paper takes 0.5
FOLDS, SAMPLES, SAMPLED_MODES = 6, 200, 10
MOST_SHAPES, MOST_LEFT_OUT = 90, 24  # more no longer change the width, and the number of modes
KERNEL_GAIN = 0.12  # Gaussian cohorts gain up to half of this by chance
LEAST_KERNEL_CASES = 12  # with fewer, chance is larger than that
MOST_MODES = 50
SLACK = 0.05  # the fewest modes whose error is within this share of the least


def choose_width(shapes: np.ndarray, allow_linear: bool) -> float:
    """The width whose random shapes come closest to unseen ones. Infinite where the kernel gains too little.

    The error of reconstruction cannot choose: it always prefers the widest kernel. Nor can specificity, which
    prefers the narrowest, that only repeats the training shapes.
    """
    if allow_linear and len(shapes) < LEAST_KERNEL_CASES:
        return np.inf
    costs = [held_out_distance(shapes, width) for width in WIDTHS]
    if allow_linear and min(costs) >= (1 - KERNEL_GAIN) * held_out_distance(shapes, np.inf):
        return np.inf
    return WIDTHS[int(np.argmin(costs))]


def held_out_distance(shapes: np.ndarray, width: float) -> float:
    """The mean distance from a shape to the nearest random shape of a model that has not seen it."""
    shapes = shapes[_spread_out(shapes, MOST_SHAPES)]
    distances = []
    for fold in range(min(FOLDS, len(shapes))):
        space = Space.of(np.delete(shapes, np.s_[fold::FOLDS], axis=0), width)
        samples = space.sample(np.random.default_rng(fold).standard_normal((SAMPLES, SAMPLED_MODES)))
        distances.append(nearest_distances(shapes[fold::FOLDS], samples).mean())
    return float(np.mean(distances))


def choose_modes(space: Space) -> int:
    most = min(MOST_MODES, len(space.variances))
    left_out = _spread_out(space.shapes, MOST_LEFT_OUT)
    errors = space.left_out_errors(left_out, space.shapes[left_out], most).mean(axis=0)
    return int(np.argmax(errors <= (1 + SLACK) * errors.min())) + 1


def nearest_distances(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """From each of these to the nearest of those."""
    gaps = these @ (-2 * those.T)
    gaps += dot(those, those)
    return np.sqrt(np.maximum(gaps.min(axis=1) + dot(these, these), 0))


def _spread_out(shapes: np.ndarray, most: int) -> np.ndarray:
    """Indices in the order of the first coordinate, which the order of the cases cannot change."""
    return np.argsort(shapes[:, 0])[np.linspace(0, len(shapes) - 1, min(len(shapes), most)).astype(int)]
