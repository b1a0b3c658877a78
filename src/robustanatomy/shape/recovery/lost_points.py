"""Gross errors among corresponding points: those collapsed onto one place, and those far off the surface."""

import numpy as np

from ...geometry.mesh import adjacency, averaging, dot, lengths
from .inpainting import rough_fit

CROWD = 4  # points in a cell that is much smaller than the spacing between them
CELL = 0.05  # of the spacing that a sphere of the same size would have
SPIKE = 2.5  # edge lengths between a point's residual and that of its surroundings
FAR = 6.0  # times a shape's median residual
ISOLATED = 4.0
ROUNDS = 3


def crowded(shapes: np.ndarray) -> np.ndarray:
    """(n, p): the points that share their place with several others, as lost points do."""
    count = shapes.shape[1]
    size = np.median(np.sqrt(shapes[:, :: max(1, count // 200)].var(axis=1).sum(axis=1))) or 1.0
    cells = np.rint(shapes / (CELL * size * np.sqrt(4 * np.pi / count))) @ np.array([1.0, 2.0**17, 2.0**34])
    ranked = np.sort(cells, axis=1)
    full = ranked[:, CROWD - 1 :] == ranked[:, : 1 - CROWD]
    found = np.array(
        [np.isin(own, np.unique(row[CROWD - 1 :][hit])) for own, row, hit in zip(cells, ranked, full, strict=True)]
    )
    return found & (found.mean(axis=0) < 0.95)  # what is crowded in all shapes is only finely meshed


def lost_points(shapes: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """(n, p): the crowded points, and those whose residual is far from their neighbours'."""
    known = crowded(shapes)
    count = shapes.shape[1]
    average, (starts, ends) = averaging(triangles, count), adjacency(triangles, count).nonzero()
    lost = known | _isolated(shapes, known, starts, ends)
    for _ in range(ROUNDS):
        mean, placed = rough_fit(shapes, lost)
        edge = np.median(lengths(mean[starts[::7]] - mean[ends[::7]]))
        residual = np.ascontiguousarray((shapes - placed).transpose(1, 0, 2), np.float32)
        squares = dot(residual, residual)
        usual = np.nanmedian(np.where(known.T, np.nan, squares)[:: max(1, count // 100)], axis=0) + 1e-12 * edge**2
        weights = (~lost.T / (1 + squares / (FAR * usual)) ** 2).astype(np.float32)
        around = average @ (average @ (residual * weights[..., None]).reshape(count, -1))
        residual -= around.reshape(residual.shape) / (average @ (average @ weights) + 1e-3)[..., None]
        before, lost = lost, known | ((dot(residual, residual) > (SPIKE * edge) ** 2) & (squares > usual)).T
        if (lost != before).mean() < 1e-3:
            break
    return lost


def _isolated(shapes: np.ndarray, known: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(n, p): a first guess that needs no pose: the points much farther than usual from all their neighbours."""
    points = np.where(known[..., None], np.nan, shapes).astype(np.float32).transpose(1, 2, 0).copy()
    shortest = np.full(known.T.shape, np.nan, np.float32)
    joined, first = np.unique(starts, return_index=True)
    shortest[joined] = np.fmin.reduceat(((points[starts] - points[ends]) ** 2).sum(axis=1), first)
    usual = np.sort(shortest)[np.arange(len(shortest)), np.isfinite(shortest).sum(axis=1) // 3]
    return (shortest > ISOLATED**2 * usual[:, None]).T
