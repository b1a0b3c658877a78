"""Smooth fields as quadratic B-splines. Coefficients are (frames, axes, *knots), as lengths along the array's axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ..geometry.sampling import Cells
from ..geometry.separable import Shape, separable


@lru_cache(maxsize=256)
def basis(samples: int, cells: int) -> np.ndarray:
    """(samples, cells + 2): each knot's spline at samples that are spread from end to end."""
    distance = np.abs(np.linspace(0, cells, samples)[:, None] + 0.5 - np.arange(cells + 2))
    return np.where(distance < 0.5, 0.75 - distance**2, 0.5 * np.maximum(1.5 - distance, 0) ** 2).astype(np.float32)


@lru_cache(maxsize=256)
def _pooling(samples: int, cells: int, mean: bool) -> np.ndarray:
    splines = basis(samples, cells).T
    return np.ascontiguousarray(splines / (splines.sum(axis=1, keepdims=True) if mean else (samples - 1) / cells))


@lru_cache(maxsize=256)
def _refitting(old_cells: int, new_cells: int) -> np.ndarray:
    samples = 3 * max(old_cells, new_cells) + 1
    new, old = basis(samples, new_cells).astype(float), basis(samples, old_cells)
    matrix = np.linalg.solve(new.T @ new, new.T @ old)
    return (matrix * (np.abs(matrix) > 1e-7)).astype(np.float32)  # its far tails would be slow subnormal numbers


def per_axis(values: np.ndarray | Sequence[float]) -> np.ndarray:
    """One number for each axis, shaped to go with (axes, *image)."""
    return np.asarray(values, np.float32).reshape(-1, *[1] * len(values))


@dataclass(frozen=True)
class Knots:
    """Knots spread evenly from an image's first voxel to its last, so that a flipped image has the same ones."""

    extent: tuple[float, ...]
    cells: Shape

    @classmethod
    def spanning(cls, extent: np.ndarray, step: np.ndarray) -> "Knots":
        return cls(tuple(extent.tolist()), tuple(np.maximum(np.rint(extent / step), 1).astype(int).tolist()))

    @property
    def shape(self) -> Shape:
        return tuple(cells + 2 for cells in self.cells)

    @cached_property
    def step(self) -> np.ndarray:
        return np.divide(self.extent, self.cells)

    @cached_property
    def places(self) -> np.ndarray:
        """(axes, *knots): where each knot is, which are also the identity's coefficients."""
        return (np.indices(self.shape, np.float32) - 0.5) * per_axis(self.step)

    def evaluate(self, coefficients: np.ndarray, shape: Shape) -> np.ndarray:
        return separable(list(map(basis, shape, self.cells)), coefficients)

    def gather(self, images: np.ndarray) -> np.ndarray:
        """The transpose of evaluate, over the number of voxels in a cell."""
        return self._pooled(images, mean=False)

    def average(self, images: np.ndarray) -> np.ndarray:
        """Each knot's weighted mean of voxels."""
        return self._pooled(images, mean=True)

    def refit(self, coefficients: np.ndarray, source: "Knots") -> np.ndarray:
        """A field that is given on other knots over the same view."""
        pairs = zip(source.cells, self.cells, strict=True)
        return separable([None if old == new else _refitting(old, new) for old, new in pairs], coefficients)

    def composed(self, first: np.ndarray, then: np.ndarray) -> np.ndarray:
        """One frame's motion followed by another's, as nearly as knots allow."""
        cells = Cells(self.shape, (self.places + first) / per_axis(self.step) + 0.5)
        return first + np.stack([cells.read(component) for component in then])

    def _pooled(self, images: np.ndarray, mean: bool) -> np.ndarray:
        sides = zip(images.shape[-len(self.cells) :], self.cells, strict=True)
        return separable([_pooling(side, cells, mean) for side, cells in sides], images)
