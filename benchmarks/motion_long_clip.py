"""The decompose command on 1,000 frames of 512 x 512."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from robustanatomy import motion
from robustanatomy.geometry import Grid
from robustanatomy.geometry.separable import resized

from .harness import Row
from .motion_scale import command_on

FRAMES, SIDE, COARSE = 1000, 512, 128


def run(data: Path) -> Iterator[Row]:
    timing = command_on(_beating)
    yield Row(f"decompose command, {FRAMES} x {SIDE} x {SIDE}", timing.result, timing)


def _beating() -> motion.Cine:
    """The phantom with its bulges, enlarged, in 16 bits and with fresh noise."""
    phantom, rng = motion.beating_heart(0, FRAMES, COARSE, noise=0), np.random.default_rng(0)
    frames = np.empty((FRAMES, 1, SIDE, SIDE), np.int16)
    for frame, small in zip(frames, phantom.frames, strict=True):
        frame[0] = 1000 * resized(small, (SIDE, SIDE)) + 20 * rng.standard_normal((SIDE, SIDE), np.float32)
    side_mm = phantom.spacing[0] * COARSE / SIDE
    return motion.Cine(frames, Grid.upright(frames.shape[1:], (8.0, side_mm, side_mm)))
