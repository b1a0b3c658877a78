"""Masks that may overlap, as layers of labels. Slicer stores its segments in the same way."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...geometry import Grid, Volume
from ...geometry.parts import Part
from ...limits import VOXELS

Labels = tuple[tuple[Volume, ...], tuple[Part, ...]]


def layered(masks: Iterable[tuple[Part, np.ndarray]], grid: Grid) -> Labels:
    """Each part goes to the first layer that has room for it."""
    layers, parts = [np.zeros(grid.shape, np.uint8)], []
    for part, mask in masks:
        number = next((number for number, layer in enumerate(layers) if not layer[mask].any()), len(layers))
        if number == len(layers):
            VOXELS.check((number + 1) * mask.size)
            layers.append(np.zeros_like(layers[0]))
        if part.value > np.iinfo(layers[0].dtype).max:
            layers = [layer.astype(np.int32) for layer in layers]
        layers[number][mask] = part.value
        parts.append(replace(part, layer=number))
    return tuple(Volume(layer, grid) for layer in layers), tuple(parts)
