"""Reading images between their pixels, and resizing them, many frames at a time."""

from typing import NamedTuple

import numpy as np

BORDER_PIXELS = 0.25  # still in view, or rounding would decide for the outermost pixels of a frame at rest


class Cells(NamedTuple):
    """Positions as the pixel above and to the left of each, and the way on from there."""

    corner: np.ndarray
    down: np.ndarray
    across: np.ndarray
    inside: np.ndarray


class Sampler:
    """Bilinear look-ups in a stack (frames, rows, cols). Beyond the border, the border's value holds."""

    def __init__(self, images: np.ndarray) -> None:
        count, self.rows, self.cols = images.shape
        # A spare row, so that the last pixel has neighbours to give no weight to.
        self.flat = np.zeros(images.size + self.cols + 1, np.float32)
        self.flat[: images.size] = images.ravel()
        self.starts = (np.arange(count) * self.rows * self.cols).reshape(-1, 1, 1)

    def at(
        self, row: np.ndarray, col: np.ndarray, frames: slice | np.ndarray = slice(None)
    ) -> tuple[np.ndarray, np.ndarray]:
        """Values at positions (frames, m, n), and whether each position is inside the image."""
        cells = self.locate(row, col, frames)
        return self.read(cells), cells.inside

    def locate(self, row: np.ndarray, col: np.ndarray, frames: slice | np.ndarray = slice(None)) -> Cells:
        down, across = row.clip(0, self.rows - 1), col.clip(0, self.cols - 1)
        inside = np.abs(down - row) + np.abs(across - col) < BORDER_PIXELS
        top, left = np.floor(down), np.floor(across)
        down -= top
        across -= left
        top *= self.cols
        top += left
        index = top.astype(np.intp)
        index += self.starts[frames]
        return Cells(index, down, across, inside)

    def read(self, cells: Cells) -> np.ndarray:
        upper, lower = (self._along_row(cells.corner, cells.across, offset) for offset in (0, self.cols))
        lower -= upper
        lower *= cells.down
        lower += upper
        return lower

    def _along_row(self, index: np.ndarray, across: np.ndarray, offset: int) -> np.ndarray:
        left = self.flat[offset:].take(index, mode="clip")
        right = self.flat[offset + 1 :].take(index, mode="clip")
        right -= left
        right *= across
        right += left
        return right


def blur_matrix(old: int, new: int, sigma: float) -> np.ndarray:
    """(new, old): Gaussian weights that resample an axis from end to end. sigma is in old samples."""
    offset = np.linspace(0, old - 1, new)[:, None] - np.arange(old)
    weights = np.exp(-0.5 * (offset / sigma) ** 2) * (np.abs(offset) < 4 * sigma + 0.5)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def separable(down: np.ndarray, images: np.ndarray, across: np.ndarray) -> np.ndarray:
    """down @ image @ across.T for each image of (..., rows, cols), in the cheaper order."""
    if across.shape[0] > across.shape[1]:
        images = down @ images
        return (images.reshape(-1, images.shape[-1]) @ across.T).reshape(*images.shape[:-1], -1)
    return down @ (images.reshape(-1, images.shape[-1]) @ across.T).reshape(*images.shape[:-1], -1)


def blur(images: np.ndarray, sigma: float) -> np.ndarray:
    rows, cols = images.shape[-2:]
    return separable(blur_matrix(rows, rows, sigma), images, blur_matrix(cols, cols, sigma))
