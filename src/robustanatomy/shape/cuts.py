"""Telling a shaft that was cut higher or lower than the others from damage."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .mesh import Surface, components, lengths, normals, unit

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# The least share of a region's displacement that goes one way, and the most cosine between that way and the normals
# around the region. A leak around a pole overhangs, so less of it goes one way; one on a flank has no wall around it.
PISTON, FLAT_PISTON = (0.8, 0.45), (0.55, 0.62)  # the second, where the end is flat both before and after
FLAT_COSINE, FLAT_SHARE = 0.98, 0.15


def cut_ends(mended: Surface, given: np.ndarray, flagged: np.ndarray, average: csr_matrix) -> np.ndarray:
    """The mask of the flagged regions that only slide along the wall around them, like a piston."""
    region = np.full(len(flagged), -1)
    region[flagged] = components(mended.subset(flagged).triangles, flagged.sum())
    facings, ends = np.array([normals(own, mended.triangles) for own in (mended.points, given)]), np.zeros_like(flagged)
    for number in range(region.max() + 1):
        own = region == number
        ways, around = (given - mended.points)[own], (average @ own > 0) & ~own
        cosines = np.abs(facings @ unit(ways.sum(axis=0)))
        flat = (cosines[:, own] > FLAT_COSINE).mean(axis=1).min() > FLAT_SHARE
        along, wall = FLAT_PISTON if flat else PISTON
        if (
            around.any()
            and lengths(ways.sum(axis=0)) > along * lengths(ways).sum()
            and cosines[0, around].mean() < wall
        ):
            ends |= own
    return ends
