"""The Beltrami descriptor (Law et al., section 4.1).

Each cell of four pixels is cut into two triangles: 0 has its right angle at the top left, 1 at the bottom right.
"""

import numpy as np

from ..fields import Spacing, as_complex


def coefficient(along_x: np.ndarray, along_y: np.ndarray) -> np.ndarray:
    """mu from a complex map's two derivatives: equation 14. It is signed, so |mu| >= 1 is a fold."""
    return (along_x + 1j * along_y) / (along_x - 1j * along_y)


def descriptor(field: np.ndarray, spacing: Spacing) -> np.ndarray:
    """mu on every triangle: (..., rows, cols, 2) to (..., 2, rows - 1, cols - 1)."""
    moved = as_complex(field)
    along_x, along_y = 1 + np.diff(moved, axis=-1) / spacing[1], 1j + np.diff(moved, axis=-2) / spacing[0]
    upper = coefficient(along_x[..., :-1, :], along_y[..., :-1])
    return np.stack([upper, coefficient(along_x[..., 1:, :], along_y[..., 1:])], axis=-3)


def bounded(mu: np.ndarray, most: float = 0.95) -> np.ndarray:
    """mu held inside the unit disc. Theorem 7 would ensure this, but its constant cannot be computed."""
    return mu * (most / np.maximum(np.abs(mu), most))
