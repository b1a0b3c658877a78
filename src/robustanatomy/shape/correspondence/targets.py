"""A part's surface as what a template is fitted to: evenly spread points with normals."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...errors import InputError
from ...geometry import Volume
from ...geometry.masks import bounding_box, cropped, mask_surface
from ...geometry.mesh import Surface, area_vectors, components, dot, joined, lengths, search_tree, unit
from ...geometry.parts import Part
from ...geometry.procrustes import Pose
from ..cases import Case
from .holes import rim_points

ISLAND_SHARE = 0.05  # of the largest piece's area; the smallest bone of an ankle has twice this
LEAST_SAMPLES = 6000  # a tangent plane then stands for the surface to within a thousandth of its size
SEARCH_SLACK = 0.3  # a sample this much farther than the nearest will do, which halves the time far from the surface
COMPACT_AREA = 6.0  # area over volume^(2/3), of a cube or a kidney
PLASTIC_NUMBER = 1.324717957244746  # its powers step through a square more evenly than random numbers


@dataclass(frozen=True, eq=False)
class Target:
    points: np.ndarray  # (s, 3), each standing for the same area
    normals: np.ndarray
    area: float
    rim: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # points along the edges of a mesh's holes

    @classmethod
    def of(cls, surface: Surface, count: int = LEAST_SAMPLES) -> "Target":
        a, b, c = (surface.points.take(corner, axis=0) for corner in surface.triangles.T)
        faces = np.cross(b - a, c - a)
        areas = np.cumsum(lengths(faces)) / 2
        steps = np.arange(count) + 0.5
        face = np.searchsorted(areas, steps / count * areas[-1])
        within = steps[:, None] / PLASTIC_NUMBER ** np.array([1, 2]) % 1
        within = np.where(within.sum(axis=1, keepdims=True) > 1, 1 - within, within)
        a, b, c = a[face], b[face], c[face]
        return cls(a + within[:, :1] * (b - a) + within[:, 1:] * (c - a), unit(faces[face]), float(areas[-1]))

    @cached_property
    def tree(self) -> Any:
        return search_tree(self.points)

    @property
    def radius(self) -> float:
        """Of a sphere with the same area: the unit of length for all that concerns this part."""
        return float(np.sqrt(self.area / (4 * np.pi)))

    @property
    def volume(self) -> float:
        return float(dot(self.points - self.centre, self.normals).mean() * self.area / 3)

    @property
    def centre(self) -> np.ndarray:
        return self.points.mean(axis=0)

    @property
    def extents(self) -> np.ndarray:
        """Standard deviations along the principal axes, smallest first."""
        return np.sqrt(np.maximum(np.linalg.eigvalsh(np.cov(self.points.T)), 1e-6 * self.area))

    def thinned(self, count: int) -> "Target":
        chosen = np.linspace(0, len(self.points) - 1, min(count, len(self.points))).astype(int)
        return Target(self.points[chosen], self.normals[chosen], self.area, self.rim)

    def moved(self, similarity: Pose) -> "Target":
        scale = np.cbrt(abs(np.linalg.det(similarity.matrix)))
        normals = self.normals @ similarity.matrix / scale
        return Target(similarity(self.points), normals, self.area * scale**2, similarity(self.rim))

    def nearest(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The way from each point to the nearest sample, and that sample's normal."""
        index = self.tree.query(points, eps=SEARCH_SLACK)[1]
        return self.points.take(index, axis=0) - points, self.normals.take(index, axis=0)

    def project(self, points: np.ndarray) -> np.ndarray:
        way, normal = self.nearest(points)
        across = dot(way, normal)[:, None] * normal
        # The tangent plane holds only as far as the next samples, and not across a hole in a mesh.
        far = lengths(way - across) > 2 * np.sqrt(self.area / len(self.points))
        return points + np.where(far[:, None], way, across)


def case_targets(case: Case, points: int) -> dict[Part, Target]:
    """The Target of each part that is not empty, fine enough for a shape of so many points."""
    count = max(LEAST_SAMPLES, 3 * points // max(len(case.parts), 1))
    surfaces = {part: _surface(case, index, count) for index, part in enumerate(case.parts)}
    pieces = {part: joined(main_pieces(surface)) for part, surface in surfaces.items() if surface}
    targets = {part: Target.of(surface, count) for part, surface in pieces.items()}
    if case.surfaces:
        return {part: replace(target, rim=rim_points(pieces[part])) for part, target in targets.items()}
    return targets


def _surface(case: Case, index: int, count: int) -> Surface | None:
    if case.surfaces:
        return tidied(case.surfaces[index], case.name)
    mask = Volume(case.mask(case.parts[index]), case.labels[0].grid)
    if not mask.voxels.any():
        return None
    mask = cropped(mask, bounding_box(mask.voxels))
    area = COMPACT_AREA * (np.count_nonzero(mask.voxels) * mask.grid.voxel_mm3) ** (2 / 3)
    return mask_surface(mask, finest_mm=np.sqrt(area / count))


def main_pieces(surface: Surface) -> list[Surface]:
    """The connected pieces, largest first, without stray islands and small cavities."""
    piece = components(surface.triangles, len(surface.points))
    if not piece.any():
        return [surface]
    areas = np.bincount(piece, lengths(area_vectors(surface.points, surface.triangles)))
    return [
        surface.subset(piece == index) for index in np.argsort(-areas) if areas[index] >= ISLAND_SHARE * areas.max()
    ]


def tidied(surface: Surface, source: str = "") -> Surface | None:
    """A user's mesh with repeated points merged and its triangles facing outwards. None if it has no area."""
    from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
    from vtkmodules.vtkCommonCore import vtkPoints
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
    from vtkmodules.vtkFiltersCore import vtkOrientPolyData

    if not np.isfinite(surface.points).all():
        raise InputError("some points of the mesh are not numbers", "Export the mesh again", source)
    points, merged = np.unique(surface.points.astype(float), axis=0, return_inverse=True)
    triangles = merged.ravel()[surface.triangles].astype(np.int64)
    triangles = triangles[(triangles != triangles[:, [1, 2, 0]]).all(axis=1)]
    if not area_vectors(points, triangles).any():
        return None
    mesh, cells, positions = vtkPolyData(), vtkCellArray(), vtkPoints()
    positions.SetData(numpy_to_vtk(points))
    cells.SetData(3, numpy_to_vtkIdTypeArray(triangles.ravel(), deep=True))
    mesh.SetPoints(positions)
    mesh.SetPolys(cells)
    orient = vtkOrientPolyData()
    orient.SetInputData(mesh)
    orient.ConsistencyOn()
    orient.Update()
    triangles = vtk_to_numpy(orient.GetOutput().GetPolys().GetConnectivityArray()).reshape(-1, 3).astype(np.intp)
    pieces = main_pieces(Surface(points, triangles))
    return joined(
        [piece if piece.volume_mm3 > 0 else Surface(piece.points, piece.triangles[:, ::-1]) for piece in pieces]
    )
