"""Generated clips whose motion is known."""

from dataclasses import dataclass

import numpy as np

from ..geometry import Grid
from ..geometry.separable import blur
from .cine import Cine
from .fields import as_field
from .measures.warping import warp

VIEW_MM = 96.0
FRAME_TIME_S = 0.05
BEAT_FRAMES = 16.0
BREATH_BEATS = 4.4
WALL_MM = (17.0, 26.0)  # the radii of the ventricle's inner and outer wall
BULGE_WIDTH_MM = 7.0
BULGE_FRAMES = 1.6  # the deviation of its course in time
MARGIN = 8  # pixels generated beyond the view, so that tissue crosses its border


@dataclass(frozen=True, eq=False)
class Phantom:
    frames: np.ndarray
    spacing: tuple[float, float]
    normal: np.ndarray  # fields from frame 0, as in a Decomposition
    abnormal: np.ndarray
    bulge_frames: tuple[int, ...]  # the peak of each


def beating_heart(
    seed: int = 0,
    frames: int = 160,
    side: int = 64,
    *,
    bulges: int = 2,
    bulge_mm: float = 2.5,
    breathing_mm: float = 2.0,
    noise: float = 0.015,
    beats: np.ndarray | None = None,
    depth: np.ndarray | float = 1.0,
) -> Phantom:
    """A ventricle that squeezes and twists, moves with breathing, and now and then bulges.

    beats is how many beats have passed at each frame, and depth each frame's share of the usual squeeze.
    """
    rng = np.random.default_rng(seed)
    pixel_mm, time = VIEW_MM / side, np.arange(frames)
    z = _plane(side + 2 * MARGIN) * pixel_mm
    grain = blur(rng.standard_normal(z.shape, np.float32), (1.3, 1.3))
    inner, outer = (0.5 - 0.5 * np.tanh((np.abs(z) - radius) / pixel_mm) for radius in WALL_MM)
    anatomy = 0.4 - 0.2 * outer + 0.7 * inner + 0.07 * grain / grain.std()

    if beats is None:
        beats = time / BEAT_FRAMES + 0.04 * np.sin(time / (1.3 * BEAT_FRAMES))
    squeeze = (depth * np.sin(np.pi * beats) ** 4).astype(np.float32)[:, None, None]
    breath = (breathing_mm * np.sin(np.pi * time / (BREATH_BEATS * BEAT_FRAMES)) ** 2).astype(np.float32)
    normal = squeeze * ((-0.3 + 0.08j) * z * np.exp(-((np.abs(z) / 32) ** 2)))
    normal += breath[:, None, None] * (0.3 + 1j * (1 + z.imag / VIEW_MM))

    abnormal = np.zeros_like(normal)
    peaks = [int((index + rng.uniform(0.35, 0.65)) * frames / bulges) for index in range(bulges)]
    for peak in peaks:
        outward = np.exp(2j * np.pi * rng.uniform())
        bump = bulge_mm * outward * np.exp(-0.5 * np.abs((z - np.mean(WALL_MM) * outward) / BULGE_WIDTH_MM) ** 2)
        near = time[np.abs(time - peak) < 4 * BULGE_FRAMES]
        abnormal[near] += np.exp(-0.5 * ((near - peak) / BULGE_FRAMES) ** 2)[:, None, None] * bump

    view, spacing = np.s_[:, MARGIN:-MARGIN, MARGIN:-MARGIN], (pixel_mm, pixel_mm)
    pictures = warp(anatomy, as_field(normal + abnormal), spacing)[view]
    pictures = pictures + noise * rng.standard_normal(pictures.shape, np.float32)
    return Phantom(pictures, spacing, as_field(normal[view]), as_field(abnormal[view]), tuple(peaks))


def sample_cine(seed: int = 0, frames: int = 160, side: int = 64) -> Cine:
    """beating_heart as a scan: 75 beats and 17 breaths a minute, with two bulges."""
    phantom = beating_heart(seed, frames, side)
    grid = Grid.upright((1, side, side), (8.0, *phantom.spacing))
    return Cine(phantom.frames[:, None], grid, np.arange(frames) * FRAME_TIME_S)


def pulsing_disc(side: int = 100, cycle_frames: int = 48, cycles: int = 9, perturbed: int = 3) -> Phantom:
    """Example 1 of Law et al.: a binary disc that grows and shrinks, with a bump on its edge in some cycles."""
    z = _plane(side)
    time = np.arange(cycle_frames * cycles)
    smallest = 0.2 * side
    growth = 0.5 * (1 - np.abs(2 * (time % cycle_frames) / cycle_frames - 1)).astype(np.float32)
    normal = growth[:, None, None] * (z * np.exp(-((np.abs(z) / (1.7 * smallest)) ** 4)))
    abnormal = np.zeros_like(normal)
    peaks = [int((cycles * (index + 0.5) // perturbed + 0.4) * cycle_frames) for index in range(perturbed)]
    for index, peak in enumerate(peaks):
        outward = np.exp(2j * np.pi * (index + 0.2) / perturbed)
        bump = 0.04 * side * outward * np.exp(-0.5 * np.abs((z - smallest * outward) / (0.06 * side)) ** 2)
        abnormal += (np.maximum(1 - ((time - peak) / (cycle_frames / 10)) ** 2, 0)[:, None, None] * bump).astype(
            z.dtype
        )
    inside = warp(smallest - np.abs(z), as_field(normal + abnormal), (1, 1)) > 0
    return Phantom(inside.astype(np.uint8) * 255, (1.0, 1.0), as_field(normal), as_field(abnormal), tuple(peaks))


def _plane(side: int) -> np.ndarray:
    """Each pixel's offset from the centre, x + iy."""
    axis = np.arange(side) - (side - 1) / 2
    return (axis + 1j * axis[:, None]).astype(np.complex64)
