"""Displacement fields as arrays."""

import numpy as np

Spacing = tuple[float, float]  # between rows, between columns


def as_complex(field: np.ndarray) -> np.ndarray:
    """(..., 2) to x + iy."""
    real = np.result_type(field, np.float32)
    return np.ascontiguousarray(field, real).view(np.result_type(real, np.complex64))[..., 0]


def as_field(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values)[..., None].view(values.real.dtype)
