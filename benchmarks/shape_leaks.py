"""Repair of cohorts in which every label of every case has leaked into the background."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import distance_transform_edt

from robustanatomy import shape
from robustanatomy.geometry import Volume
from robustanatomy.geometry.masks import bounding_box
from robustanatomy.geometry.mesh import lengths

from .harness import Row
from .shape_data import read

FOLDERS = ("hippocampus/train/labels", "kidneys/labels", "ankles/labels", "head_neck/train/labels")
THICKNESS, REACH = (0.3, 0.6), 0.85  # of a leak, in radii of a ball with the part's volume


def run(data: Path) -> Iterator[Row]:
    for folder in FOLDERS:
        truths, rng = read(data, folder), np.random.default_rng(0)
        leaky = [_with_leaks(case, rng) for case in truths]
        before = _dice([case.labels[0] for case in leaky], truths)
        after, sound = (_dice(_repaired(cases), truths) for cases in (leaky, truths))
        removed = (after.mean() - before.mean()) / (1 - before.mean())
        accuracy = f"{removed:.0%} of the error removed, {(after < before).sum()} cases worse"
        yield Row(
            f"Repair {len(truths)} of {folder.split('/')[0]}", f"{accuracy}; sound labels keep Dice {sound.mean():.3f}"
        )


def _with_leaks(case: shape.Case, rng: np.random.Generator) -> shape.Case:
    """Each part grows a slab over the patch of its surface around a random point."""
    grid, voxels = case.labels[0].grid, case.labels[0].voxels.copy()
    for part in case.parts:
        mask = case.mask(part)
        radius = np.cbrt(3 * mask.sum() * grid.voxel_mm3 / (4 * np.pi))
        box = bounding_box(mask, margin=1 + int(THICKNESS[1] * radius / grid.spacing_mm.min()))
        height, feet = distance_transform_edt(~mask[box], grid.spacing_mm, return_indices=True)
        slab = (voxels[box] == 0) & (height < rng.uniform(*THICKNESS) * radius)
        feet_mm = feet[:, slab].T * grid.spacing_mm
        if len(feet_mm):
            slab[slab.nonzero()] = lengths(feet_mm - rng.choice(feet_mm)) < REACH * radius
            voxels[box][slab] = part.value
    return replace(case, labels=(Volume(voxels, grid),))


def _repaired(cases: list[shape.Case]) -> list[Volume]:
    return [case.labels[0] for case in sorted(shape.repair(cases).cases, key=lambda case: case.index)]


def _dice(results: list[Volume], truths: list[shape.Case]) -> np.ndarray:
    """For each case, the mean over its labels."""
    pairs = zip(results, truths, strict=True)
    return np.array([np.mean([one.dice for one in shape.overlap(own, truth.labels[0])]) for own, truth in pairs])
