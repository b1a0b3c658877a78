"""Triangle meshes, and the little geometry that everything else needs of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


@dataclass(frozen=True, eq=False)
class Surface:
    points: np.ndarray  # (p, 3), LPS mm
    triangles: np.ndarray  # (t, 3), anticlockwise seen from outside

    def subset(self, chosen: np.ndarray) -> Surface:
        """The chosen points (a mask), and the triangles among them."""
        triangles = self.triangles[chosen[self.triangles].all(axis=1)]
        return Surface(self.points[chosen], (np.cumsum(chosen) - 1)[triangles])

    def regions(self, chosen: np.ndarray) -> np.ndarray:
        """For each point, the number of its connected region of chosen points (a mask); -1 where it is not chosen."""
        numbers = np.full(len(chosen), -1)
        numbers[chosen] = components(self.subset(chosen).triangles, chosen.sum())
        return numbers

    @property
    def volume_mm3(self) -> float:
        """Negative where the triangles face inwards."""
        return float(np.vdot(self.points - self.points.mean(axis=0), area_vectors(self.points, self.triangles)) / 3)


def joined(surfaces: list[Surface]) -> Surface:
    starts = np.cumsum([0, *(len(surface.points) for surface in surfaces)])
    triangles = [surface.triangles + start for surface, start in zip(surfaces, starts, strict=False)]
    return Surface(np.concatenate([surface.points for surface in surfaces]), np.concatenate(triangles))


def lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", a, b)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(lengths(vectors), np.finfo(vectors.dtype).tiny)[..., None]


def sums(groups: np.ndarray, values: np.ndarray, count: int = 0) -> np.ndarray:
    """The sum of the rows of values (m, d) in each group."""
    return np.column_stack([np.bincount(groups, column, count) for column in values.T])


def area_vectors(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Each point's outward normal times its share of the area."""
    a, b, c = (points.take(corner, axis=0) for corner in triangles.T)
    faces = np.cross(b - a, c - a) / 6
    return sum(sums(corner, faces, len(points)) for corner in triangles.T)  # type: ignore[return-value]


def radius_of(surface: Surface) -> float:
    """Of a sphere with the same area."""
    return float(np.sqrt(lengths(area_vectors(surface.points, surface.triangles)).sum() / (4 * np.pi)))


def normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    return unit(area_vectors(points, triangles))


def smooth_normals(surface: Surface, average: csr_matrix) -> np.ndarray:
    """Normals averaged over a few rings, which cross less in a groove. average comes from averaging()."""
    return unit(average @ (average @ (average @ normals(surface.points, surface.triangles))))


def adjacency(triangles: np.ndarray, count: int) -> csr_matrix:
    """(count, count), 1 where an edge joins two points."""
    from scipy.sparse import csr_matrix

    start, end = triangles.ravel(), triangles[:, [1, 2, 0]].ravel()
    edges = csr_matrix((np.ones(len(start), np.float32), (start, end)), shape=(count, count))
    return (edges + edges.T).sign()


def averaging(triangles: np.ndarray, count: int) -> csr_matrix:
    """The matrix that replaces each point's value with the mean of its own and its neighbours'."""
    from scipy.sparse import identity

    ring = adjacency(triangles, count) + identity(count, np.float32, "csr")
    sizes = np.diff(ring.indptr)
    ring.data = np.repeat(1 / sizes, sizes)
    return ring


def edge_lengths(surface: Surface) -> csr_matrix:
    """The graph whose shortest paths stand for distances along the surface."""
    graph = adjacency(surface.triangles, len(surface.points)).astype(float)
    starts = np.repeat(surface.points, np.diff(graph.indptr), axis=0)
    graph.data = lengths(starts - surface.points.take(graph.indices, axis=0))
    return graph


def components(triangles: np.ndarray, count: int) -> np.ndarray:
    """The number of the connected piece that each point is in."""
    from scipy.sparse.csgraph import connected_components

    return connected_components(adjacency(triangles, count), directed=False)[1]


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Indices of evenly spread points. Any first few of them are evenly spread too."""
    centred = np.ascontiguousarray((points - points.mean(axis=0)).T)
    squares = (centred**2).sum(axis=0)
    chosen, gap = [int(squares.argmax())], np.full(len(points), np.inf)
    for _ in range(min(count, len(points)) - 1):
        np.minimum(gap, squares + squares[chosen[-1]] - 2 * centred[:, chosen[-1]] @ centred, out=gap)
        gap[chosen[-1]] = -np.inf
        chosen.append(int(gap.argmax()))
    return np.array(chosen)


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between each row of a (..., m, d) and each row of b (..., n, d)."""
    return np.maximum(dot(a, a)[..., None] + dot(b, b)[..., None, :] - 2 * a @ b.swapaxes(-1, -2), 0)


def search_tree(points: np.ndarray) -> Any:
    from scipy.spatial import cKDTree

    return cKDTree(points, balanced_tree=False)
