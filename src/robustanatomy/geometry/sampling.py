"""Reading arrays of any number of axes between their voxels. Positions are float32 (axes, ...), in array order.

scipy's map_coordinates gives the same values, but takes several times as long (the benchmark motion_speed).
"""

import math

import numpy as np


class Cells:
    """Positions, located once for any number of images. Beyond the edge, the edge's value holds."""

    def __init__(self, shape: tuple[int, ...], positions: np.ndarray, frames: np.ndarray | int = 0) -> None:
        """In a stack of images of this shape, frames says which of them each position reads."""
        size = math.prod(shape)
        first = np.zeros(positions.shape[1:], np.float32 if size <= 2**24 else np.float64)  # exact for whole numbers
        self._axes = []
        for axis, (at, side) in enumerate(zip(positions, shape, strict=True)):
            share = at.clip(0, side - 1)
            below = np.floor(share.clip(0, max(side - 2, 0)))
            share -= below
            first *= side
            first += below
            self._axes.append((share, math.prod(shape[axis + 1 :]) if side > 1 else 0))
        self._first = first.astype(np.intp)
        self._first += frames * size

    @property
    def shares(self) -> list[np.ndarray]:
        """How far each position is from one voxel to the next, along each axis."""
        return [share for share, _ in self._axes]

    def read(self, images: np.ndarray) -> np.ndarray:
        return self._blend(images.ravel(), 0)

    def _blend(self, flat: np.ndarray, axis: int) -> np.ndarray:
        if axis == len(self._axes):
            return flat.take(self._first, mode="clip").astype(np.float32, copy=False)
        share, step = self._axes[axis]
        low, high = self._blend(flat, axis + 1), self._blend(flat[step:], axis + 1)
        high -= low
        high *= share
        high += low
        return high


def linear(voxels: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The values of one image, or of each in a stack, at the same positions."""
    cells = Cells(voxels.shape[-len(positions) :], positions)
    return cells.read(voxels) if voxels.ndim == len(positions) else np.stack([cells.read(each) for each in voxels])


def nearest(voxels: np.ndarray, positions: np.ndarray) -> np.ndarray:
    first = np.zeros(positions.shape[1:], np.intp)
    for at, side in zip(positions, voxels.shape, strict=True):
        first *= side
        first += np.clip(at + 0.5, 0, side - 1).astype(np.int32)
    return voxels.ravel().take(first)


def inside(shape: tuple[int, ...], positions: np.ndarray) -> np.ndarray:
    return np.logical_and.reduce(
        [abs(at - (size - 1) / 2) <= size / 2 for at, size in zip(positions, shape, strict=True)]
    )
