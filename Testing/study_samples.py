"""Small studies for the tests of statistics."""

from functools import cache

import numpy as np
from shape_samples import blobs, sphere

from robustanatomy import shape

TRIANGLES = sphere().triangles
QUICK = shape.RegressionSettings(permutations=199)
BUMP = np.exp(-((sphere().points - [0, 1, 0]) ** 2).sum(axis=1) / (2 * 0.25**2))


def shapes(count=24, seed=0):
    """Blobs whose points also scatter, so that they vary in all three directions."""
    return blobs(count, seed) + np.random.default_rng(seed).normal(0, 0.2, (count, len(BUMP), 3))


def swollen(points, heights_mm):
    return points + np.asarray(heights_mm, float)[:, None, None] * BUMP[:, None] * [0, 1, 0]


def halves(count=24):
    return np.arange(count) % 2


def regress(points, covariates, settings=QUICK, **options):
    """Tests the first column."""
    return shape.regress(points, TRIANGLES, covariates, next(iter(covariates)), settings, **options)


@cache
def generated():
    return shape.sample_study(16)
