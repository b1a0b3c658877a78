"""The holes in a mesh. Their edges show that surface is missing, so no statistical test has to find them."""

from collections.abc import Sequence

import numpy as np

from ...geometry.mesh import Surface, components, lengths, radius_of, search_tree

# Lengths are in radii of a sphere with the part's area.
LEAST_REACH = 0.15  # from a hole's middle to its edge; the smooth fit spans a smaller one by itself
ON_RIM = 0.1  # two steps between a target's samples, which is as near as a point over a hole lands to its edge


def rim_points(surface: Surface) -> np.ndarray:
    """Points (r, 3) all along the edges of the larger holes, in a mesh without repeated points."""
    count, radius = len(surface.points), radius_of(surface)
    edges = np.sort(surface.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1).astype(np.int64)
    keys, uses = np.unique(edges[:, 0] * count + edges[:, 1], return_counts=True)
    edges = np.column_stack(np.divmod(keys[uses == 1], count))
    hole = components(edges[:, [0, 1, 1]], count)[edges[:, 0]]
    rims = [np.empty((0, 3))]
    for number in np.unique(hole):
        starts, ends = surface.points[edges[hole == number].T]
        if lengths(starts - starts.mean(axis=0)).max() > LEAST_REACH * radius:
            steps = 2 + int(lengths(ends - starts).max() / (ON_RIM * radius / 2))
            rims.append(np.linspace(starts, ends, steps).reshape(-1, 3))
    return np.concatenate(rims)


def over_holes(points: np.ndarray, rims: Sequence[np.ndarray], radii: Sequence[float]) -> np.ndarray:
    """(n, p): of one part's fitted points in each case, those that found no surface, and so came to lie on a rim.

    A part that is open in half of the cases or more, such as a vessel or a cut shaft, is meant to be.
    A case that lacks the part has radius 0.
    """
    found = np.zeros(points.shape[:2], bool)
    opened = [case for case, rim in enumerate(rims) if len(rim)]
    for case in opened if 2 * len(opened) < np.count_nonzero(radii) else ():
        found[case] = search_tree(rims[case]).query(points[case])[0] < ON_RIM * radii[case]
    return found
