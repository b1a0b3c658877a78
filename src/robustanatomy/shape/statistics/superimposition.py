"""Taking pose, side and size out of corresponding shapes."""

import numpy as np

from ...errors import InputError
from ...geometry.mesh import Surface, normals
from ...geometry.procrustes import align, fit_pose
from ..model.methods import check_triangles
from ..model.sizes import at_one_size, sizes_mm

ROUNDS = 4
STEADINESS = 3  # a point of twice the median variance counts an eighth; higher powers locate swellings no better


def superimposed(points: np.ndarray, mirrored: np.ndarray | None, keep_size: bool) -> np.ndarray:
    """Generalised Procrustes analysis. Unless it is given, the side of each case is found from its fit to the first."""
    if mirrored is None:
        mirrored = np.linalg.det(fit_pose(points, points[0], mirrored=None).matrix) < 0
        mirrored ^= 2 * mirrored.sum() > len(points)
    shapes = align(points, mirrored & ~mirrored.all())(points)
    return shapes if keep_size else at_one_size(shapes)


def steadied(shapes: np.ndarray, keep_size: bool) -> np.ndarray:
    """Superimposed shapes, fitted again where they vary least.

    Least squares spreads a large swelling over the whole surface, where a map would then find it. The weights know
    nothing of the covariates, so permutations stay valid.
    """
    size = sizes_mm(shapes.mean(axis=0)[None])
    for _ in range(ROUNDS):
        mean = shapes.mean(axis=0)
        variances = shapes.var(axis=0).sum(axis=1) + 1e-18
        weights = np.minimum(np.median(variances) / variances, 1) ** STEADINESS
        shapes = fit_pose(shapes, mean, weights, scale=not keep_size)(shapes)
    # Each fit of a scale shrinks them a little.
    return shapes if keep_size else shapes * (size / sizes_mm(shapes.mean(axis=0)[None]))


def outward_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """On an open sheet, outwards is its convex side."""
    return normals(points, triangles) * (-1 if Surface(points, triangles).volume_mm3 < 0 else 1)


def checked(points: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    points, triangles = np.asarray(points, float), np.asarray(triangles)
    if points.ndim != 3 or points.shape[2] != 3 or not points.size:
        raise InputError(f"the points have shape {points.shape}", "Give (cases, points, 3)")
    if not np.isfinite(points).all() or not np.ptp(points, axis=1).any(axis=1).all():
        raise InputError("a case has points that are no numbers, or all in one place", "Leave it out, or recover it")
    check_triangles(triangles, points.shape[1])
    return points, triangles.astype(np.intp)
