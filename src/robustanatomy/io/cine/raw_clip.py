"""A clip as a file holds it, before colour and overlays are dealt with."""

import math
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...geometry import Grid
from ...limits import CINE_PIXELS, FRAME_PIXELS, FRAMES


@dataclass(frozen=True, eq=False)
class RawClip:
    pixels: np.ndarray  # (frames, slices, rows, cols, channels)
    grid: Grid
    times_s: np.ndarray | None = None
    spacing_known: bool = True
    picture: np.ndarray | None = None  # (rows, cols): where the header says that the scan is on the screen
    # Whether a frame's slices show one instant: gated, or taken volume by volume. None where the header does not say.
    simultaneous: bool | None = None
    screen: bool = False  # whether these are pictures of a screen, on which there may be writing

    @classmethod
    def flat(cls, pixels: np.ndarray, spacing_mm: tuple[float, float] | None, times_s: np.ndarray | None) -> "RawClip":
        """Pictures with no place in the patient: (frames, rows, cols), with slices before or channels after."""
        if pixels.ndim < 5:
            pixels = pixels.reshape(len(pixels), 1, *pixels.shape[1:3], -1)
        grid = Grid.upright(pixels.shape[1:4], (1.0, *(spacing_mm or (1.0, 1.0))))
        return cls(pixels, grid, times_s, spacing_mm is not None)


def check_size(frames: int, *shape: int) -> None:
    """Shape ends with rows and columns."""
    FRAMES.check(frames)
    FRAME_PIXELS.check(math.prod(shape[-2:]))
    CINE_PIXELS.check(frames * math.prod(shape))


def check_slice(index: int, count: int) -> None:
    if index >= count:
        raise InputError(f"it has no slice {index}", f"Give --slice a number from 0 to {count - 1}")


def even_times(count: int, step_s: float | None) -> np.ndarray | None:
    return np.arange(count) * float(step_s) if step_s and 0 < step_s < math.inf else None
