"""Reading images between their pixels, and resizing them, many frames at a time."""

import numpy as np

from ...geometry.sampling import Cells

BORDER_PIXELS = 0.25  # still in view, or rounding would decide for the outermost pixels of a frame at rest


class Sampler:
    """Look-ups in a stack (frames, rows, cols)."""

    def __init__(self, images: np.ndarray) -> None:
        self.images = np.ascontiguousarray(images, np.float32)

    def at(
        self, row: np.ndarray, col: np.ndarray, frames: slice | np.ndarray = slice(None)
    ) -> tuple[np.ndarray, np.ndarray]:
        """Values at positions (frames, m, n), and whether each position is inside the image."""
        _, rows, cols = self.images.shape
        beyond = np.abs(row.clip(0, rows - 1) - row) + np.abs(col.clip(0, cols - 1) - col)
        return self.read(self.locate(row, col, frames)), beyond < BORDER_PIXELS

    def locate(self, row: np.ndarray, col: np.ndarray, frames: slice | np.ndarray = slice(None)) -> Cells:
        return Cells(self.images.shape[1:], np.stack([row, col]), np.arange(len(self.images))[frames, None, None])

    def read(self, cells: Cells) -> np.ndarray:
        return cells.read(self.images)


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
