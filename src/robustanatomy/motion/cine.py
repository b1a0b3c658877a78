"""What a motion analysis is given."""

from dataclasses import dataclass

import numpy as np

from ..geometry import Grid
from ..limits import FRAMES
from ..settings import Settings, setting

METHODS = ("robust", "paper", "displacement")


@dataclass(frozen=True, eq=False)
class Cine:
    """A grey clip of one slice or a stack of them."""

    frames: np.ndarray  # (frames, slices, rows, cols)
    grid: Grid  # of one frame
    times_s: np.ndarray | None = None  # of each frame; None where unknown
    spacing_known: bool = True  # if not, the grid counts pixels
    anatomy: np.ndarray | None = None  # (rows, cols), False on burned-in text and traces; None where all is anatomy
    doubtful: np.ndarray | None = None  # (rows, cols), True where there may be text: analysed, but blurred in reports
    simultaneous: bool | None = None  # whether a frame's slices show one instant; None where the file does not say


@dataclass(frozen=True)
class MotionSettings(Settings):
    method: str = setting(
        "robust",
        "Method",
        "robust separates noise from events. paper is the method that Law, Siu and Lui published: robust PCA of the"
        " Beltrami descriptor. displacement is their baseline, robust PCA of the raw motion. Both work slice by slice.",
        choices=METHODS,
    )
    reference: int | None = setting(
        None,
        "Reference frame",
        "The frame that registration works from, counted from 0. By default, the one most like the others.",
        limits=(0, FRAMES.most - 1),
        advanced=True,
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
    stack: str = setting(
        "auto",
        "Stack",
        "volume follows motion through the slices, and slices treats each by itself. auto takes a stack as a volume,"
        " unless its slices were acquired one after another without gating.",
        choices=("auto", "volume", "slices"),
    )
    zero_frame: int | None = setting(
        None,
        "Zero of strain",
        "The frame that strain is measured from. By default, that of the labels, or else the resting end of the cycle.",
        limits=(0, FRAMES.most - 1),
    )
