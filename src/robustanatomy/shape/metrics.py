"""How well a result agrees with its reference."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from ..errors import InputError
from ..geometry import Volume
from ..geometry.masks import bounding_box, cropped, subgrid
from ..geometry.mesh import search_tree
from ..geometry.parts import Part, label_values
from ..limits import VOXELS
from .cases import Case
from .part_pairs import pair_parts
from .results import Overlap


def overlap(result: Volume, reference: Volume) -> tuple[Overlap, ...]:
    """Dice, Hausdorff distance and volumetric similarity, for each label of either map."""
    if not result.grid.matches(reference.grid):
        result, reference = _on_one_grid(result, reference)
    values = sorted({*label_values(result.voxels), *label_values(reference.voxels)})
    return tuple(_overlap(value, result, reference) for value in values)


def compare(result: Case, reference: Case) -> tuple[Overlap, ...]:
    """The overlap of each part of either case, under the result's name and value. One without a partner scores 0."""
    if not (result.labels and reference.labels):
        raise InputError("only label maps can be compared", "Give label maps, not meshes")
    return tuple(
        replace(score, value=part.value, name=part.name)
        for own, other in pair_parts(result.parts, reference.parts)
        if (part := own or other)
        for score in overlap(_alone(result, own), _alone(reference, other))
    )


def surface_distance(a: np.ndarray, b: np.ndarray) -> float:
    """The average symmetric distance between two sets of points (p, 3): the paper's measure in tables 2 and 5."""
    return float(search_tree(a).query(b)[0].mean() + search_tree(b).query(a)[0].mean()) / 2


def _alone(case: Case, part: Part | None) -> Volume:
    grid = case.labels[0].grid
    return Volume(case.mask(part).view(np.uint8) if part else np.zeros(grid.shape, np.uint8), grid)


def _on_one_grid(result: Volume, reference: Volume) -> tuple[Volume, Volume]:
    """The reference's, grown to hold the result: a segmentation is often stored cropped to its labels."""
    from scipy.ndimage import affine_transform

    if result.voxels.any():
        corners = product(*((side.start - 0.5, side.stop - 0.5) for side in bounding_box(result.voxels != 0)))
        kji = reference.grid.to_kji(result.grid.to_lps(np.array(list(corners))))
        low, high = np.floor(kji.min(axis=0)).astype(int) + 1, np.ceil(kji.max(axis=0)).astype(int)
        if (high <= 0).any() or (low >= reference.grid.shape).any():
            raise InputError("the labels lie outside the reference's grid", "Compare two label maps of the same scan")
        margins = np.column_stack([-low, high - reference.grid.shape]).clip(0)
        VOXELS.check(math.prod((margins.sum(axis=1) + reference.grid.shape).tolist()))
        grown = np.pad(reference.voxels, margins)
        reference = Volume(grown, subgrid(reference.grid, grown.shape, -margins[:, 0]))
    matrix = np.linalg.inv(result.grid.index_to_lps) @ reference.grid.index_to_lps
    voxels = affine_transform(
        result.voxels, matrix[2::-1, 2::-1], matrix[2::-1, 3], reference.grid.shape, order=0, mode="grid-constant"
    )
    return Volume(voxels, reference.grid), reference


def _overlap(value: int, result: Volume, reference: Volume) -> Overlap:
    from scipy.ndimage import binary_erosion

    masks = [volume.voxels == value for volume in (result, reference)]
    box = bounding_box(masks[0] | masks[1])
    a, b, grid = masks[0][box], masks[1][box], cropped(reference, box).grid
    sizes = np.count_nonzero(a), np.count_nonzero(b)
    hausdorff = np.inf
    if all(sizes):
        one, other = (grid.to_lps(np.argwhere(mask & ~binary_erosion(mask))) for mask in (a, b))
        hausdorff = max(search_tree(one).query(other)[0].max(), search_tree(other).query(one)[0].max())
    dice = 2 * np.count_nonzero(a & b) / sum(sizes)
    return Overlap(value, float(dice), float(hausdorff), float(1 - abs(sizes[0] - sizes[1]) / sum(sizes)))
