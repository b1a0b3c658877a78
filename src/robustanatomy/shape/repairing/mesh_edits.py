"""Carrying a mended surface into a user's mesh, moving only its points in the flagged regions."""

from collections.abc import Sequence

import numpy as np

from ...geometry.mesh import Surface, adjacency, components, dot, joined, lengths, radius_of, search_tree
from ..correspondence.targets import Target
from ..results import Cohort

FOLLOWS = 0.05  # of the radius: a mesh that stays farther from the mended surface has too few points there
FOLDED = 0.05  # of the moved area: more means a tunnel or pocket, which cannot be laid flat
STRAYS = 0.05  # a piece with a smaller share of the points of a part only touches it
# The pull of the mended surface on a membrane, whose own stiffness is about 20. It tightens in steps, so nothing folds.
ATTRACTIONS = (100, 1000, 10_000)
ROUNDS = 4


def mended_meshes(surfaces: Sequence[Surface], cohort: Cohort, case: int) -> list[Surface]:
    """The case's own surfaces with their damage mended.

    A piece that cannot follow, such as one with a hole or a tunnel, takes the cohort's points instead.
    """
    present = np.array([part is not None for part in cohort.own_parts[case]])[cohort.part_of_point]
    welded = [_welded(surface) for surface in surfaces]
    whole = joined([mesh for mesh, _ in welded])
    piece = components(whole.triangles, len(whole.points))
    piece_of_point = piece[search_tree(whole.points).query(cohort.points[case])[1]]
    points, replaced = whole.points.copy(), np.zeros(len(whole.points), bool)
    substitutes: dict[int, Surface] = {}  # by a point of what each replaces
    for number in np.unique(cohort.part_of_point[cohort.flagged[case] & present]):
        own = cohort.part_of_point == number
        counts = np.bincount(piece_of_point[own])
        chosen = np.isin(piece, np.flatnonzero(counts > STRAYS * counts.max()))
        given, mended = (cohort.surface(case, repaired).subset(own) for repaired in (False, True))
        moved = _moved(whole.subset(chosen), given.points, mended, cohort.flagged[case, own])
        if moved is None:
            replaced |= chosen
            substitutes[int(chosen.argmax())] = mended
        else:
            points[chosen] = moved
    results, start = [], 0
    for surface, (mesh, place) in zip(surfaces, welded, strict=True):
        span = range(start, start + len(mesh.points))
        kept = Surface(points[start + place], surface.triangles).subset(~replaced[start + place])
        results.append(joined([kept, *(one for point, one in substitutes.items() if point in span)]))
        start = span.stop
    return results


def _welded(surface: Surface) -> tuple[Surface, np.ndarray]:
    """With each repeated point once, and which of those each given point is."""
    points, place = np.unique(surface.points, axis=0, return_inverse=True)
    return Surface(points, place.ravel()[surface.triangles]), place.ravel()


def _moved(mesh: Surface, given: np.ndarray, mended: Surface, flagged: np.ndarray) -> np.ndarray | None:
    """The loose points are spanned like a membrane between the sound ones, and drawn onto the mended surface."""
    from scipy.sparse import diags, identity
    from scipy.sparse.linalg import splu

    # The foot of a leak lies between flagged and sound points, and would be left standing as a ridge.
    around = adjacency(mended.triangles, len(given)) @ flagged > 0
    loose = np.flatnonzero((flagged | around)[search_tree(given).query(mesh.points)[1]])
    if not len(loose):
        return None
    ring = adjacency(mesh.triangles, len(mesh.points)).astype(float)[loose]
    springs = diags(np.diff(ring.indptr).astype(float)) - ring[:, loose]
    points, target = mesh.points.copy(), Target.of(mended)
    points[loose] = 0
    anchors, drawn_to = ring @ points, mesh.points[loose]
    for strength in ATTRACTIONS:
        weight = strength / len(loose)
        solve = splu((springs + weight * identity(len(loose))).tocsc()).solve
        for _ in range(ROUNDS):
            drawn_to = target.project(solve(anchors + weight * drawn_to))
    points[loose] = drawn_to
    goal = mended.points[flagged]
    missed = lengths(Target.of(Surface(points, mesh.triangles)).project(goal) - goal).max() / radius_of(mended)
    patch = Target.of(Surface(points, mesh.triangles[np.isin(mesh.triangles, loose).any(axis=1)]))
    opposed = np.mean(dot(patch.normals, target.nearest(patch.points)[1]) < 0)
    folded = min(opposed, 1 - opposed)  # a user's triangles may all face inwards
    return points if missed < FOLLOWS and folded < FOLDED else None
