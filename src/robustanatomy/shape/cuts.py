"""Telling a shaft that was cut higher or lower than the others from damage."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .mesh import Surface, components, lengths, normals

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

ALONG = 0.8  # the share of a region's displacement that goes one way; a leak around a pole overhangs, and has less
WALL = 0.45  # the cosine between that way and the normals around the region: small along a shaft


def cut_ends(mended: Surface, given: np.ndarray, flagged: np.ndarray, average: csr_matrix) -> np.ndarray:
    """The mask of the flagged regions that only slide along the wall around them, like a piston."""
    region = np.full(len(flagged), -1)
    region[flagged] = components(mended.subset(flagged).triangles, flagged.sum())
    facing, ends = normals(mended.points, mended.triangles), np.zeros_like(flagged)
    for number in range(region.max() + 1):
        own = region == number
        ways, around = (given - mended.points)[own], (average @ own > 0) & ~own
        way = ways.sum(axis=0)
        if around.any() and lengths(way) > ALONG * lengths(ways).sum():
            ends |= own & (np.abs(facing[around] @ way).mean() < WALL * lengths(way))
    return ends
