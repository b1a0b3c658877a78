"""The size of shapes, and taking it out."""

import numpy as np


def sizes_mm(shapes: np.ndarray) -> np.ndarray:
    """(n,): the root mean square distance of each shape's points from its centre, which is centroid size per point."""
    return np.sqrt(shapes.var(axis=1, dtype=float).sum(axis=1))


def size_factors(shapes: np.ndarray) -> np.ndarray:
    """(n, 1, 1): what brings each shape to the mean size, so that distances stay in millimetres."""
    sizes = sizes_mm(shapes)
    return (sizes.mean() / sizes)[:, None, None]


def at_one_size(centred: np.ndarray) -> np.ndarray:
    return centred * size_factors(centred)
