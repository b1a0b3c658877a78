"""Displacement as arrays, and in the compact form from which they are made on demand.

A field is (frames, *image, axes), and its last axis runs (along columns, along rows, along slices): tissue at x in the
reference frame is at x + field[t, x] in frame t. It may have fewer nodes than its image has voxels; the outermost
nodes lie on the outermost voxels.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..geometry.separable import Shape, linear_matrix, resized, separable
from ..parallel import batches, run_all
from .splines import Knots, basis

Spacing = tuple[float, ...]  # between slices, if there are any; between rows; between columns

BATCH_VOXELS = 200_000
# Linear interpolation between nodes strays by at most the lesser of these.
WORST_ERROR_VOXELS, WORST_ERROR_SHARE = 0.25, 0.05  # the share is of the largest displacement


def checked_spacing(spacing: Spacing | None, axes: int) -> Spacing:
    sides = np.asarray((1,) * axes if spacing is None else spacing, float)
    if sides.shape != (axes,) or not (np.isfinite(sides) & (sides > 0)).all():
        between = ", ".join(f"between {name}" for name in ("slices", "rows", "columns")[-axes:])
        raise InputError(f"the spacing cannot be {spacing}", f"Give {axes} positive lengths: {between}")
    return tuple(sides.tolist())


def node_spacing(nodes: Shape, shape: Shape, spacing: Spacing) -> Spacing:
    """The distance between nodes that span an image."""
    return tuple(
        step * (side - 1) / (n - 1) if n > 1 else step for n, side, step in zip(nodes, shape, spacing, strict=True)
    )


def as_complex(field: np.ndarray) -> np.ndarray:
    """(..., 2) to x + iy."""
    real = np.result_type(field, np.float32)
    return np.ascontiguousarray(field, real).view(np.result_type(real, np.complex64))[..., 0]


def as_field(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values)[..., None].view(values.real.dtype)


def components(field: np.ndarray) -> np.ndarray:
    """A field as a view (frames, axes, *image), with the axes in the array's order."""
    return np.moveaxis(field[..., ::-1], -1, 1)


def determinant(columns: Sequence[Any]) -> np.ndarray:
    """Of 2 x 2 or 3 x 3 matrices whose entries are arrays."""
    if len(columns) == 2:
        (a, b), (c, d) = columns
        return a * d - b * c
    (a, b, c), (d, e, f), (g, h, i) = columns
    return a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g)


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Of (frames, axes, ...)."""
    return np.sqrt(np.einsum("fa...,fa...->f...", vectors, vectors))


@dataclass(frozen=True, eq=False)
class Motion:
    """A field through time, which takes a small share of the memory that its array would."""

    values: np.ndarray  # (frames, axes, ...): a spline's coefficients or, without knots, each voxel's displacement
    knots: Knots | None
    shape: Shape  # of a frame
    spacing: Spacing

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, frames: slice | np.ndarray | list[int]) -> "Motion":
        return replace(self, values=self.values[frames])

    def at(self, shape: Shape, box: tuple[slice, ...] = ()) -> np.ndarray:
        """(frames, axes, *shape), on nodes that span the image, or on a box of them."""
        box = box or (slice(None),) * len(shape)
        if not self.knots:
            return resized(self.values, shape)[:, :, *box]
        return separable(
            [basis(*each)[side] for *each, side in zip(shape, self.knots.cells, box, strict=True)], self.values
        )

    def cropped(self, box: tuple[slice, ...]) -> "Motion":
        """On a box of the image's voxels, with nodes as fine as before."""
        shape, matrices = tuple(side.stop - side.start for side in box), []
        for axis, (side, nodes) in enumerate(zip(self.shape, self.fine_nodes, strict=True)):
            on_voxels = basis(side, self.knots.cells[axis]) if self.knots else linear_matrix(nodes, side)
            fewer = max(math.ceil(shape[axis] * nodes / side), min(shape[axis], 2))
            matrices.append(linear_matrix(shape[axis], fewer) @ on_voxels[box[axis]])
        return Motion(separable(matrices, self.values), None, shape, self.spacing)

    def field(self, shape: Shape | None = None) -> np.ndarray:
        """The array, on the image's voxels or on so many nodes."""
        shape = shape or self.shape
        result = np.zeros((len(self), *shape, len(shape)), np.float32)

        def fill(some: slice) -> None:
            if self.values[some].any():  # untouched zeros take no memory
                for axis, values in enumerate(self[some].at(shape).swapaxes(0, 1)):
                    result[some, ..., -1 - axis] = values

        run_all(fill, batches(len(self), BATCH_VOXELS // math.prod(shape)))
        return result

    @property
    def fine_nodes(self) -> Shape:
        """The image's voxels, but along an axis where those are far finer than the knots."""
        if not self.knots:
            return self.values.shape[2:]
        sides = zip(self.shape, self.knots.cells, strict=True)
        return tuple(side if side <= 6 * (cells + 1) else 4 * cells + 1 for side, cells in sides)

    @cached_property
    def nodes(self) -> Shape:
        """The fewest nodes between which linear interpolation keeps close to the motion."""
        if not self.knots:
            return self.values.shape[2:]
        allowed = min(WORST_ERROR_VOXELS * min(self.spacing), WORST_ERROR_SHARE * float(np.abs(self.values).max()))
        counts = []
        for axis, (cells, side) in enumerate(zip(self.knots.cells, self.shape, strict=True), 2):
            # Over 1 / n of a cell, it strays by 1 / (8 n^2) of the coefficients' second difference, along each axis.
            bend = len(self.shape) * float(np.abs(np.diff(self.values, 2, axis)).max())
            counts.append(min(side, 1 + math.ceil(cells * max(math.sqrt(bend / 8 / allowed) if bend else 0, 0.5))))
        return tuple(counts)


Field = np.ndarray | Motion


def as_motion(field: Field, spacing: Spacing, shape: Shape | None = None) -> Motion:
    """shape is the image's, where the field has fewer nodes."""
    if isinstance(field, Motion):
        return field
    return Motion(components(field), None, shape or field.shape[1:-1], checked_spacing(spacing, field.shape[-1]))


def stacked(slices: Sequence[Motion], spacing: Spacing) -> Motion:
    """A volume in which nothing moves through the slices."""
    values = np.zeros((len(slices[0]), 3, len(slices), *slices[0].shape), np.float32)
    for index, motion in enumerate(slices):
        values[:, 1:, index] = motion.at(motion.shape)
    return Motion(values, None, values.shape[2:], spacing)
