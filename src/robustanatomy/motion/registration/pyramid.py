"""Fold-free registration of a reference frame onto every frame of a clip."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from ...errors import InputError
from ...parallel import batches, cores, one_blas_thread, run_all
from ...progress import Progress, portion, silent
from ..fields import Spacing
from .folds import unfolded
from .frames import PreparedFrames, choose_reference
from .level import PyramidLevel
from .modes import Modes, explained
from .sampling import blur
from .spline import SplineGrid

KNOT_PIXELS = 4  # between knots, at every level
COARSEST_SIDE = 10  # pixels; motion of a fifth of the view is two of them
FINEST_SIDE = 360  # larger frames are registered at this size, which bounds the cost of a step's solve
FINEST_STEPS, HALF_SIZE_STEPS, COARSE_STEPS = 3, 4, 7  # more gain little; each coarser step costs a quarter
CHUNK_PIXELS = 2_000_000  # frames share a solve, which reads the whole factorisation once
SET_UP_FRAMES = 20  # one core sets up the finest level while another takes this many through the coarser ones
JITTER_KNOTS = 0.7  # noise is smoothed over this many knots, and over a frame either way
STEADY_FRAMES = 12  # with fewer, noise cannot be told from motion
NOISE_REACH = 2.5  # deviations; smoothing in time moves no knot further, so a brief event keeps its size
LEAST_TEXTURE = 0.1
FIELD_BATCH_PIXELS = 200_000


@dataclass(frozen=True, eq=False)
class Registration:
    clip: PreparedFrames
    reference: int
    spacing: Spacing
    level: PyramidLevel  # the finest
    measured: np.ndarray  # coefficients on the level's grid, in its pixels, each frame on its own
    steady: np.ndarray  # the same with less noise

    @property
    def zoom(self) -> np.ndarray:
        """(2, 1, 1): the clip's pixels in one of the level's, along columns and along rows."""
        zoom = (np.array(self.clip.shape) - 1) / (np.array(self.level.grid.shape) - 1)
        return zoom[::-1, None, None].astype(np.float32)

    @cached_property
    def grid(self) -> SplineGrid:
        """The level's knots over the clip's own pixels."""
        return SplineGrid(self.clip.shape, self.level.grid.cells)

    @cached_property
    def watched(self) -> np.ndarray:
        """The knots in the region whose motion the image shows. On a blank background it is only a smooth guess."""
        return (self.grid.average(self.clip.region.astype(np.float32)) > 0.25) & (self.level.texture > LEAST_TEXTURE)

    @cached_property
    def watched_pixels(self) -> np.ndarray:
        return self.clip.region & (self.grid.evaluate(self.level.texture) > LEAST_TEXTURE)

    def field(self, coefficients: np.ndarray) -> np.ndarray:
        """Coefficients as a fold-free field (frames, rows, cols, 2) in the unit of the spacing."""
        rows, cols = self.clip.shape
        spacing = np.array(self.spacing, np.float32)[::-1, None, None]
        lengths = unfolded(coefficients * self.zoom, self.grid) * spacing
        result = np.zeros((len(coefficients), rows, cols, 2), np.float32)

        def fill(some: slice) -> None:
            if lengths[some].any():  # untouched zeros take no memory
                planes = self.grid.evaluate(lengths[some])
                result[some, ..., 0], result[some, ..., 1] = planes[:, 0], planes[:, 1]

        run_all(fill, batches(len(result), FIELD_BATCH_PIXELS // (rows * cols)))
        return result


@one_blas_thread()
def register(
    frames: np.ndarray,
    spacing: Spacing | None = None,
    reference: int | None = None,
    *,
    region: np.ndarray | None = None,
    progress: Progress = silent,
) -> np.ndarray:
    """The displacement (frames, rows, cols, 2) of the reference frame's tissue, last axis (along columns, along rows).

    spacing is (between rows, between columns); without it the result is in pixels. reference defaults to the frame
    least deviated from the others. With a region (rows, cols), only the tissue in it is followed.
    """
    clip = PreparedFrames.of(frames, region)
    registration = register_clip(clip, checked_spacing(spacing), choose_reference([clip], reference), progress)
    return registration.field(registration.steady)


def checked_spacing(spacing: Spacing | None) -> Spacing:
    sides = np.asarray((1, 1) if spacing is None else spacing, float)
    if sides.shape != (2,) or not (np.isfinite(sides) & (sides > 0)).all():
        raise InputError(f"the spacing cannot be {spacing}", "Give two positive lengths: between rows, between columns")
    return float(sides[0]), float(sides[1])


def register_clip(clip: PreparedFrames, spacing: Spacing, reference: int, progress: Progress = silent) -> Registration:
    image = clip.standardised([reference])[0]
    grids = _pyramid(image.shape)
    count, most = len(clip.frames), CHUNK_PIXELS // image.size

    @cache
    def level_at(depth: int) -> PyramidLevel:
        return PyramidLevel(image, clip.weight, grids[depth], stiff=0 < depth == len(grids) - 1)

    def rough(some: slice) -> np.ndarray:
        frames = clip.standardised(some)
        coefficients = np.zeros((len(frames), 2, *grids[-1].knots), np.float32)
        for depth in range(len(grids) - 1, 0, -1):
            level = level_at(depth)
            sampler = level.sampler(frames)
            if level.grid is not grids[-1]:
                coefficients = level.released(sampler, coefficients)
            coefficients = level.improve(sampler, coefficients, COARSE_STEPS if depth > 1 else HALF_SIZE_STEPS)
            coefficients = grids[depth - 1].refit(coefficients, level.grid)
        return coefficients

    chunks = batches(count, min(most, -(-(count + SET_UP_FRAMES) // cores())))
    jobs: list[Callable[[], Any]] = [partial(level_at, 0), *(partial(rough, some) for some in chunks)]
    level, *starts = run_all(operator.call, jobs, "Registering", portion(progress, 0, 0.4))
    measured = np.concatenate(starts)
    del starts

    def refine(some: slice) -> None:
        measured[some] = level.improve(level.sampler(clip.standardised(some)), measured[some], FINEST_STEPS)

    run_all(refine, batches(count, min(most, -(-count // cores()))), "Registering", portion(progress, 0.4, 0.95))
    steady = _steadied(measured, level.texture, reference) if count >= STEADY_FRAMES else measured
    measured[reference] = steady[reference]  # matched with its own noise, it would stand apart from the rest
    return Registration(clip, reference, spacing, level, measured, steady - steady[reference])


def _pyramid(shape: tuple[int, ...]) -> list[SplineGrid]:
    """Finest first."""
    sides = np.array(shape) - 1
    shrink = max(1.0, float(np.sqrt(sides.prod())) / FINEST_SIDE)
    depths = max(0, int(np.log2(min(shape) / shrink / COARSEST_SIDE))) + 1
    shapes = [np.maximum(np.rint(sides / shrink / 2**depth), 3).astype(int) + 1 for depth in range(depths)]
    return [SplineGrid.spanning((int(rows), int(cols)), (KNOT_PIXELS, KNOT_PIXELS)) for rows, cols in shapes]


def _steadied(coefficients: np.ndarray, weight: np.ndarray, reference: int) -> np.ndarray:
    """Take out the jitter that noise causes, and the error that the reference frame's noise gives every frame."""
    modes = Modes.of(coefficients, weight)
    main = explained(coefficients, modes.courses[:, modes.strong])
    rest = coefficients - main
    neighbours = [t for t in (reference - 1, reference + 1) if 0 <= t < len(rest)]
    # Noise is new in each frame, and motion is not.
    power = np.einsum("t...,t...->...", rest, rest) + np.float32(1e-12)
    persistence = np.clip(np.einsum("t...,t...->...", rest[1:], rest[:-1]) / power, 0, 1)
    reach = NOISE_REACH * np.sqrt(power * (1 - persistence) / len(rest))
    rest[reference] -= np.clip(rest[reference] - persistence * rest[neighbours].mean(axis=0), -reach, reach)
    jitter = blur(rest + np.diff(rest, n=2, axis=0, prepend=rest[1:2], append=rest[-2:-1]) / 4, JITTER_KNOTS) - rest
    jitter *= 1 - persistence
    rest += np.clip(jitter, -reach, reach, out=jitter)
    main += rest
    return main
