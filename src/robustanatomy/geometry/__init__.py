"""Voxels and triangles in patient space go in; they come out placed, sampled, aligned or turned into each other."""

from .grids import Grid, Volume

__all__ = ["Grid", "Volume"]
