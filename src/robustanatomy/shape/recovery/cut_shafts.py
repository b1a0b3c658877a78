"""Telling a shaft that was cut higher or lower than the others from damage."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...geometry.mesh import Surface, lengths, normals, unit

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# The least share of a region's displacement that goes one way, and the most cosine between that way and the normals
# around the region. A leak around a pole overhangs, so less of it goes one way; one on a flank has no wall around it.
PISTON, FLAT_PISTON = (0.9, 0.3), (0.55, 0.62)  # the second, where much of the region is one plane
FLAT_COSINE, FLAT_SHARE, FLAT_SAMPLES = 0.995, 0.25, 300


def cut_ends(mended: Surface, given: np.ndarray, flagged: np.ndarray, average: csr_matrix) -> np.ndarray:
    """The mask of the flagged regions that only slide along the wall around them, like a piston."""
    region = mended.regions(flagged)
    facing, given_facing = normals(mended.points, mended.triangles), normals(given, mended.triangles)
    ends = np.zeros_like(flagged)
    for number in range(region.max() + 1):
        own = region == number
        ways, around = (given - mended.points)[own], (average @ own > 0) & ~own
        way, some = ways.sum(axis=0), given_facing[own][:: 1 + len(ways) // FLAT_SAMPLES]
        flat = (some @ some.T > FLAT_COSINE).mean(axis=1).max() > FLAT_SHARE
        along, wall = FLAT_PISTON if flat else PISTON
        if around.any() and lengths(way) > along * lengths(ways).sum():
            ends |= own & (np.abs(facing[around] @ unit(way)).mean() < wall)
    return ends
