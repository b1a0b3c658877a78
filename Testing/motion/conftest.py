import numpy as np
import pytest
from scipy import ndimage

from robustanatomy import motion


@pytest.fixture(scope="session")
def heart():
    return motion.beating_heart(seed=3)


@pytest.fixture(scope="session")
def decomposed(heart):
    return motion.decompose(heart.frames, heart.spacing, reference=0, frame_time=0.05)


@pytest.fixture
def smooth_field():
    """Makes fold-free fields in pixels."""

    def make(seed, shape=(3, 30, 41), size=1.5):
        field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(*shape, 2)), (0, 6, 6, 0))
        return field * size / field.std() / 2

    return make
