"""Small generated shapes and cohorts for the shape tests. Each is made once in a process."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from robustanatomy import shape
from robustanatomy.geometry import Grid, Volume

SETTINGS = shape.RepairSettings(points=600)


@cache
def sphere(count=600):
    """A unit sphere with evenly spread points."""
    height, turn = 1 - (2 * np.arange(count) + 1) / count, np.pi * (1 + 5**0.5) * np.arange(count)
    points = np.c_[np.sqrt(1 - height**2)[:, None] * np.c_[np.cos(turn), np.sin(turn)], height]
    triangles = ConvexHull(points).simplices
    inwards = np.linalg.det(points[triangles]) < 0
    triangles[inwards] = triangles[inwards, ::-1]
    return shape.Surface(points, triangles)


def blobs(count=20, seed=0, kinds=1):
    """Corresponding, smoothly deformed ellipsoids (count, 600, 3), of one or several distinct kinds."""
    rng, unit = np.random.default_rng(seed), sphere().points
    waves = np.sin(unit @ rng.normal(0, 1.5, (3, 12)) + rng.uniform(0, 6, 12))
    weights = rng.normal(0, 0.04, (count, 12)) * 0.75 ** np.arange(12)
    if kinds > 1:
        weights[np.arange(count), np.arange(count) % kinds] += 0.4
    return (1 + weights @ waves.T)[..., None] * unit * [20, 28, 40]


def cohort_of(points):
    """Points that already correspond, as a Cohort of one part."""
    count, size = points.shape[:2]
    names, flags, part = tuple(f"s{i}" for i in range(count)), np.zeros((count, size), bool), shape.Part()
    return shape.Cohort(
        names, (part,), points, points, flags, np.zeros(count), sphere().triangles, np.zeros(size, int), flags[:, 0],
        ((part,),) * count, (),
    )  # fmt: skip


def turned(points, seed):
    """The points in a random pose."""
    return Rotation.random(random_state=seed).apply(points) + np.random.default_rng(seed).uniform(-200, 200, 3)


def mean_error(a, b):
    return np.linalg.norm(a - b, axis=-1).mean()


@cache
def cases(leaks=False, count=8):
    return [replace(case, image=None) for case in shape.sample_cases(count, leaks=leaks)]


@cache
def cohort():
    return shape.correspond(cases(), SETTINGS)


def with_voxels(case, voxels, **changes):
    return replace(case, labels=(Volume(voxels, case.labels[0].grid),), **changes)


def moved(case, matrix):
    """The same voxels, under another map (4 x 4) of patient space."""
    labels = case.labels[0]
    return replace(case, labels=(Volume(labels.voxels, Grid(labels.grid.shape, matrix @ labels.grid.index_to_lps)),))


def restacked(volume, seed):
    """The same anatomy, with the array's axes flipped and permuted."""
    rng = np.random.default_rng(seed)
    order, signs = rng.permutation(3), rng.choice([-1, 1], 3)
    voxels = volume.voxels[:: signs[0], :: signs[1], :: signs[2]].transpose(order)
    first = volume.grid.to_lps((signs < 0) * (np.array(volume.grid.shape) - 1))
    axes = (volume.grid.index_to_lps[:3, 2::-1] * signs)[:, order]
    return Volume(voxels, Grid(voxels.shape, np.r_[np.c_[axes[:, ::-1], first], [[0, 0, 0, 1]]]))


def part_surface(case, index=0):
    return shape.mask_surface(Volume(case.mask(case.parts[index]), case.labels[0].grid))


def dice(a, b):
    return 2 * (a & b).sum() / (a.sum() + b.sum())
