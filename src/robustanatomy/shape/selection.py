"""Choosing the kernel's width and the number of modes by leave-one-out."""

import numpy as np

from .kernel import Space
from .mesh import squared_distances

WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)  # in mean distances between shapes; the paper takes 0.5
MOST_LEFT_OUT = 24  # more cases no longer change the choice
MOST_MODES = 50
SLACK = 0.05  # the fewest modes whose error is within this share of the least
SAMPLES = 300
KERNEL_GAIN = 0.6  # cohorts that are Gaussian by construction gain less than this by chance


def choose_width(shapes: np.ndarray, allow_linear: bool) -> float:
    """The width with the least sum of generalisation and specificity. Infinite where the kernel gains too little."""
    costs = [_cost(Space.of(shapes, width)) for width in WIDTHS]
    if allow_linear and min(costs) >= (1 - KERNEL_GAIN) * _cost(Space.of(shapes, np.inf)):
        return np.inf
    return WIDTHS[int(np.argmin(costs))]


def choose_modes(space: Space) -> int:
    return _fewest(_errors(space))


def nearest_distance(samples: np.ndarray, shapes: np.ndarray) -> float:
    """Specificity, equation 20: the mean distance from a sample to the nearest shape."""
    return float(np.sqrt(squared_distances(samples, shapes).min(axis=1)).mean())


def _errors(space: Space) -> np.ndarray:
    count, most = len(space.shapes), min(MOST_MODES, len(space.variances))
    left_out = np.argsort(space.shapes[:, 0])[np.linspace(0, count - 1, min(count, MOST_LEFT_OUT)).astype(int)]
    return np.mean([space.left_out_errors(index, space.shapes[index], most) for index in left_out], axis=0)


def _fewest(errors: np.ndarray) -> int:
    return int(np.argmax(errors <= (1 + SLACK) * errors.min())) + 1


def _cost(space: Space) -> float:
    errors = _errors(space)
    count = _fewest(errors)
    samples = space.sample(np.random.default_rng(0).standard_normal((count, SAMPLES)).T)
    return errors[count - 1] + nearest_distance(samples, space.shapes)
