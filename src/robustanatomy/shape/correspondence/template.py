"""The first template: the surface around what most aligned cases enclose, evenly meshed."""

from collections.abc import Sequence

import numpy as np

from ...geometry import Grid, Volume
from ...geometry.masks import contour
from ...geometry.mesh import Surface, area_vectors, averaging, edge_lengths, joined, lengths, search_tree, sums
from .targets import Target, main_pieces

VOTE_VOXELS = 64**3
VOTE_BLUR = 1.0  # voxels; closes the gaps between samples
VOTE_MARGIN = 6  # voxels, against the wrap-around of the Fourier transform
CELL_POINTS = 8  # fine points for each point of an even mesh, so that each cell touches all its neighbours
LLOYD_ROUNDS = 8


def vote(targets: Sequence[Target]) -> Surface:
    """The surface around the voxels that most targets enclose, with their mean volume.

    The normals of a closed surface are the gradient of its mask (Kazhdan 2005), so one Poisson equation gives
    the mean of all masks, and holes in a mesh do not matter.
    """
    from scipy import fft

    points = np.concatenate([target.points for target in targets])
    flux = np.concatenate([target.normals * target.area / len(target.points) for target in targets])
    centre = points.mean(axis=0)
    axes = np.linalg.eigh(np.cov(points.T))[1]
    points, flux = (points - centre) @ axes, flux @ axes
    axes, points, flux = (values * np.copysign(1, (points**3).sum(axis=0)) for values in (axes, points, flux))
    low, high = np.quantile(points[:: len(targets)], [0.001, 0.999], axis=0)
    step = np.cbrt(np.maximum(high - low, (high - low).max() / 20).prod() / VOTE_VOXELS)
    shape = tuple(fft.next_fast_len(int(size) + 2 * VOTE_MARGIN, True) for size in (high - low) / step)
    low -= VOTE_MARGIN * step
    cells = np.ravel_multi_index(tuple(np.rint((points - low) / step).astype(int).T), shape, mode="clip")
    gradient = sums(cells, flux, np.prod(shape)).T.reshape(3, *shape).astype(np.float32)
    waves = np.meshgrid(
        fft.fftfreq(shape[0]), fft.fftfreq(shape[1]), fft.rfftfreq(shape[2]), indexing="ij", sparse=True
    )
    squares = sum(wave**2 for wave in waves)
    divergence = sum(1j * wave * fft.rfftn(part) for wave, part in zip(waves, gradient, strict=True))
    share = fft.irfftn(divergence * np.exp(-2 * (np.pi * VOTE_BLUR) ** 2 * squares) / np.maximum(squares, 1e-12), shape)
    share -= share.min()
    volume = np.median([target.volume for target in targets])
    level = np.quantile(share, 1 - np.clip(volume / step**3 / share.size, 0.005, 0.9))
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = step * axes[:, ::-1], centre + axes @ low
    pieces = main_pieces(contour(Volume(share, Grid(shape, matrix)), float(level)))
    return joined(pieces)


def remesh(surface: Surface, count: int) -> Surface:
    """A mesh of count evenly spread points: the dual of a centroidal Voronoi diagram on the surface."""
    from scipy.sparse.csgraph import dijkstra

    while len(surface.points) < CELL_POINTS * count:
        surface = _subdivided(surface)
    points, graph = surface.points, edge_lengths(surface)
    areas = lengths(area_vectors(points, surface.triangles)) + 1e-12 * graph.data.mean() ** 2
    seeds = _spread(points, areas, count)
    for _ in range(LLOYD_ROUNDS):
        number = np.zeros(len(points), int)
        number[seeds] = np.arange(count)
        cell = number[dijkstra(graph, indices=seeds, min_only=True, return_predecessors=True)[2]]
        centres = sums(cell, points * areas[:, None]) / np.bincount(cell, areas)[:, None]
        order = np.argsort(cell + np.tanh(lengths(points - centres[cell]) / graph.data.max()) / 2)
        seeds = order[np.searchsorted(cell[order], np.arange(count))]
    triangles = cell[surface.triangles]
    triangles = triangles[(triangles != triangles[:, [1, 2, 0]]).all(axis=1)]
    # Where three cells meet twice, the two triangles face each other and cancel.
    _, first, repeats = np.unique(np.sort(triangles), axis=0, return_index=True, return_counts=True)
    triangles = triangles[first[repeats % 2 == 1]]
    target, average = Target.of(surface, CELL_POINTS * count), averaging(triangles, count)
    for _ in range(3):
        centres = target.project(average @ centres)
    return Surface(centres, triangles)


def _spread(points: np.ndarray, areas: np.ndarray, count: int) -> np.ndarray:
    """Distinct points with equal areas between them, in the order of a k-d tree, which keeps neighbours close."""
    order = search_tree(points).indices
    share = np.cumsum(areas[order]) / areas.sum()
    places, ranks = np.searchsorted(share, (np.arange(count) + 0.5) / count), np.arange(count)
    return order[np.minimum(np.maximum.accumulate(places - ranks), len(points) - count) + ranks]


def _subdivided(surface: Surface) -> Surface:
    count, (a, b, c) = len(surface.points), surface.triangles.T
    ends = np.sort([np.r_[a, b, c], np.r_[b, c, a]], axis=0)
    edges, middle = np.unique(ends[0] * count + ends[1], return_inverse=True)
    ab, bc, ca = middle.reshape(3, -1) + count
    middles = (surface.points[edges // count] + surface.points[edges % count]) / 2
    triangles = np.hstack([[a, ab, ca], [b, bc, ab], [c, ca, bc], [ab, bc, ca]]).T
    return Surface(np.vstack([surface.points, middles]), triangles)
