"""Smooth fields as quadratic B-splines. Coefficients are (frames, 2, knot rows, knot cols), in pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .sampling import separable

REACH = 2  # a knot overlaps this many on each side


def _basis(samples: int, cells: int) -> np.ndarray:
    distance = np.abs(np.linspace(0, cells, samples)[:, None] + 0.5 - np.arange(cells + 2))
    return np.where(distance < 0.5, 0.75 - distance**2, 0.5 * np.maximum(1.5 - distance, 0) ** 2).astype(np.float32)


@dataclass(frozen=True, eq=False)
class SplineGrid:
    """Knots spread evenly from an image's first pixel to its last, so that a flipped image has the same ones."""

    shape: tuple[int, int]
    cells: tuple[int, int]

    @classmethod
    def spanning(cls, shape: tuple[int, int], step: tuple[float, float]) -> "SplineGrid":
        """The grid whose knots are about step pixels apart, (down, across)."""
        return cls(shape, (max(1, round((shape[0] - 1) / step[0])), max(1, round((shape[1] - 1) / step[1]))))

    @cached_property
    def down(self) -> np.ndarray:
        return _basis(self.shape[0], self.cells[0])

    @cached_property
    def across(self) -> np.ndarray:
        return _basis(self.shape[1], self.cells[1])

    @cached_property
    def _areas(self) -> np.ndarray:
        return np.outer(self.down.sum(axis=0), self.across.sum(axis=0))

    @property
    def knots(self) -> tuple[int, int]:
        return self.cells[0] + 2, self.cells[1] + 2

    @property
    def step(self) -> np.ndarray:
        """Pixels between knots, (down, across)."""
        return (np.array(self.shape) - 1) / self.cells

    def positions(self) -> np.ndarray:
        """(2, knot rows, knot cols): the column and the row of each knot, which are the identity's coefficients."""
        return ((np.indices(self.knots) - 0.5) * self.step[:, None, None])[::-1].astype(np.float32)

    def evaluate(self, coefficients: np.ndarray) -> np.ndarray:
        return separable(self.down, coefficients, self.across)

    def gather(self, images: np.ndarray) -> np.ndarray:
        """The transpose of evaluate: each knot's weighted sum of pixels."""
        return separable(self.down.T, images, self.across.T)

    def average(self, images: np.ndarray) -> np.ndarray:
        """Each knot's weighted mean of pixels."""
        return self.gather(images) / self._areas

    def refit(self, coefficients: np.ndarray, source: "SplineGrid") -> np.ndarray:
        """A motion given on another grid over the same view, in this grid's knots and pixels."""
        down, across = (
            np.linalg.solve(own.T @ own, own.T @ _basis(len(own), cells))
            for own, cells in zip((self.down, self.across), source.cells, strict=True)
        )
        zoom = (np.array(self.shape) - 1) / (np.array(source.shape) - 1)
        return separable(down, coefficients, across) * zoom[::-1, None, None].astype(np.float32)

    def weighted_overlaps(self, weights: np.ndarray) -> np.ndarray:
        """[..., a, i, b, j]: the sum of weights times the splines of knots (i, j) and (i + a - 2, j + b - 2)."""
        down, across = (
            np.concatenate([basis * np.roll(basis, -shift, axis=1) for shift in range(-REACH, REACH + 1)], axis=1)
            for basis in (self.down, self.across)
        )
        overlaps = separable(down.T, weights, across.T)
        return overlaps.reshape(*weights.shape[:-2], 2 * REACH + 1, self.knots[0], 2 * REACH + 1, self.knots[1])
