"""The decompose command on ten phases of 512 x 512 x 120, and on a tenth of that with the same voxels."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

from robustanatomy import motion
from robustanatomy.geometry import Grid
from robustanatomy.geometry.separable import resized

from .harness import Row
from .motion_scale import command_on

PHASES, SPACING_MM, BREATH_MM = 10, (2.5, 1.0, 1.0), 15.0
LARGE, TENTH = (120, 512, 512), (56, 237, 237)


def run(data: Path) -> Iterator[Row]:
    small, large = (command_on(lambda shape=shape: _breathing(shape)) for shape in (TENTH, LARGE))
    yield Row("decompose command, 10 x 237 x 237 x 56", small.result, small)
    growth = f"{large.seconds / small.seconds:.1f} times as long"
    yield Row("decompose command, 10 x 512 x 512 x 120", f"{growth}; {large.result}", large)


def _breathing(shape: tuple[int, ...]) -> motion.Cine:
    """A texture whose middle moves through the slices, with noise. It is moved coarsely, which is far quicker."""
    rng, coarse = np.random.default_rng(0), (shape[0], shape[1] // 4, shape[2] // 4)
    spacing = tuple((np.multiply(SPACING_MM, shape) / coarse).tolist())
    texture = sum(ndimage.gaussian_filter(rng.standard_normal(coarse), sigma) * sigma**1.5 for sigma in (1, 3))
    field = np.zeros((1, *coarse, 3), np.float32)
    field[..., 2] = BREATH_MM * np.outer(*map(np.hanning, coarse[1:]))
    frames, noise = np.empty((PHASES, *shape), np.int16), rng.normal(0, 15, shape).astype(np.float32)
    for phase, frame in enumerate(frames):
        moved = motion.pull_back(1000 * texture, field[0] * np.float32(np.sin(np.pi * phase / PHASES) ** 2), spacing)
        frame[:] = resized(moved, shape) + noise[rng.permutation(shape[0])]
    return motion.Cine(frames, Grid.upright(shape, SPACING_MM))
