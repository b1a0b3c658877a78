"""What a motion analysis is given."""

from dataclasses import dataclass

import numpy as np

from ..geometry import Grid
from ..limits import FRAMES
from ..settings import Settings, setting

METHODS = ("robust", "paper", "displacement")


@dataclass(frozen=True, eq=False)
class Cine:
    """A grey clip of one slice or a stack of them. Tissue moves along rows and columns."""

    frames: np.ndarray  # (frames, slices, rows, cols)
    grid: Grid  # of one frame
    times_s: np.ndarray | None = None  # of each frame; None where unknown
    spacing_known: bool = True  # if not, the grid counts pixels
    anatomy: np.ndarray | None = None  # (rows, cols), False on burned-in text and traces; None where all is anatomy
    doubtful: np.ndarray | None = None  # (rows, cols), True where there may be text: analysed, but blurred in reports


@dataclass(frozen=True)
class MotionSettings(Settings):
    method: str = setting(
        "robust",
        "Method",
        "robust separates noise from events. For comparison, paper is robust PCA of the Beltrami descriptor as"
        " published, and displacement is robust PCA of the raw motion.",
        choices=METHODS,
        advanced=True,
    )
    reference: int | None = setting(
        None,
        "Reference frame",
        "The frame that motion is measured from, counted from 0. By default, the one most like the others.",
        limits=(0, FRAMES.most - 1),
    )
    pixel_spacing_mm: float | None = setting(
        None,
        "Pixel spacing",
        "The side of a pixel, where the scan does not say or is wrong.",
        unit="mm",
        limits=(1e-4, 100),
        advanced=True,
    )
    frame_time_s: float | None = setting(
        None,
        "Frame time",
        "The time from one frame to the next, where the scan does not say or is wrong.",
        unit="s",
        limits=(1e-5, 3600),
        advanced=True,
    )
