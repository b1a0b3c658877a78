"""The cohorts that the shape benchmarks share, and simulated damage for them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import dijkstra

from robustanatomy import io, shape
from robustanatomy.geometry import Volume
from robustanatomy.geometry.mesh import components, edge_lengths, lengths, normals
from robustanatomy.geometry.procrustes import align

PATCHES = 15  # as in section 4.4 of Ma et al.


def read(data: Path, folder: str, count: int = 30) -> list[shape.Case]:
    return io.read_cohort(sorted((data / "shapes" / folder).iterdir())[:count])


def kidneys(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """30 aligned pairs of 4,000 corresponding points, and their triangles."""
    with np.load(data / "shapes/kidneys/corresponded.npz") as stored:
        points = stored["points"][:30].astype(float)
        return align(points)(points), stored["triangles"]


def without_points(shapes: np.ndarray, share: float) -> np.ndarray:
    """Every shape with a random share of its points at the origin."""
    ranks = np.random.default_rng(0).random(shapes.shape[:2]).argsort(axis=1)
    return shapes * (ranks >= share * shapes.shape[1])[..., None]


def without_patches(shapes: np.ndarray, triangles: np.ndarray, share: float) -> np.ndarray:
    """Every shape with a share of its points, in patches, at the origin."""
    rng, result = np.random.default_rng(0), shapes.copy()
    for points in result:
        centres = rng.choice(len(points), PATCHES, replace=False)
        distance = dijkstra(edge_lengths(shape.Surface(points, triangles)), indices=centres, min_only=True)
        points[distance.argsort()[: int(share * len(points))]] = 0
    return result


def with_balls(cases: list[shape.Case], leak: bool) -> list[shape.Case]:
    """In every third case, a ball on the surface of the first part is added to it, or taken out of it."""
    rng, result = np.random.default_rng(0), list(cases)
    for index, case in list(enumerate(cases))[::3]:
        grid, voxels, mask = case.labels[0].grid, case.labels[0].voxels.copy(), case.mask(case.parts[0])
        radius = 0.8 * np.cbrt(3 * mask.sum() * grid.voxel_mm3 / (4 * np.pi))
        centre = grid.to_kji(rng.choice(shape.mask_surface(Volume(mask, grid)).points))
        axes = zip(np.indices(grid.shape, sparse=True), centre, grid.spacing_mm, strict=True)
        ball = sum(((along - at) * step) ** 2 for along, at, step in axes) < radius**2
        voxels[ball & (voxels == 0 if leak else mask)] = case.parts[0].value if leak else 0
        result[index] = replace(case, labels=(Volume(voxels, grid),))
    return result


def point_error(result: np.ndarray, truth: np.ndarray) -> str:
    return f"{lengths(result - truth).mean():.2f} mm"


def recoveries(triangles: np.ndarray) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
    """The seven methods, and two baselines that any method should beat."""
    methods = {name: lambda given, name=name: shape.recover(given, triangles, name) for name in shape.METHODS}
    return methods | {"untouched": np.copy, "mean": lambda given: np.broadcast_to(given.mean(axis=0), given.shape)}


def swelling(mean: np.ndarray, triangles: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian bump of 15 mm width at a random point: its heights (p,), up to 1, and its shifts (p, 3)."""
    centre, pieces = rng.integers(len(mean)), components(triangles, len(mean))
    height = (pieces == pieces[centre]) * np.exp(-((lengths(mean - mean[centre]) / 15) ** 2) / 2)
    return height, height[:, None] * normals(mean, triangles)[centre]
