"""The seven methods behind one interface."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...geometry.procrustes import fit_pose
from ..recovery.inpainting import mend, rough_mean
from ..recovery.lost_points import crowded, lost_points
from ..settings import check_method
from .cross_validation import choose_modes, choose_width
from .kernel import Space, Span, kernel, mean_distance
from .rkpca import robust_kernel_pca

LEAST_CASES = 3
GRAM_PRECISION = 1e-4  # smaller eigenvalues are what robust PCA leaves of zero


def _robust_pca(shapes: np.ndarray) -> np.ndarray:
    from ...lowrank import robust_pca

    return robust_pca(shapes.reshape(len(shapes), -1).T).low_rank.T.reshape(shapes.shape).astype(float)


def _low_rank_gram(shapes: np.ndarray, width: float) -> np.ndarray:
    from ...lowrank import robust_pca

    sigma = width * mean_distance(shapes)
    low_rank = robust_pca(kernel(shapes, shapes, sigma) / sigma**2 + 1).low_rank.astype(float)
    values, vectors = np.linalg.eigh((low_rank + low_rank.T) / 2)
    return sigma**2 * (vectors * np.where(values > GRAM_PRECISION * values[-1], values, 0)) @ vectors.T


@dataclass(frozen=True)
class Method:
    kernel: bool | None  # None: only where cross-validation shows a gain
    clean: Callable[[np.ndarray], np.ndarray] | None = None  # of aligned shapes, before they are modelled
    gram: Callable[[np.ndarray, float], np.ndarray] | None = None  # in place of the plain Gram matrix
    nguyen: bool = False

    def width(self, shapes: np.ndarray, given: float | None = None) -> float:
        if self.kernel is False:
            return np.inf
        return given or choose_width(shapes, allow_linear=self.kernel is None)

    def space(self, shapes: np.ndarray, width: float) -> Space:
        return Space.of(shapes, width, self.gram(shapes, width) if self.gram else None)

    def training_shapes(self, given: np.ndarray, mended: np.ndarray) -> np.ndarray:
        if self.kernel is None:
            return mended
        return self.clean(given) if self.clean else given


BY_NAME = {
    "robust": Method(kernel=None),
    "pca": Method(kernel=False),
    "rpca": Method(kernel=False, clean=_robust_pca),
    "kpca": Method(kernel=True),
    "nguyen": Method(kernel=True, nguyen=True),
    "krpca": Method(kernel=True, gram=_low_rank_gram),
    "rkpca": Method(kernel=True, clean=robust_kernel_pca),
}


def recover(points: np.ndarray, triangles: np.ndarray, method: str = "robust") -> np.ndarray:
    """Corresponding shapes (n, p, 3) without their damage, each in the pose that it came in.

    A point that is not a number counts as lost.
    """
    check_method(method)
    shapes, triangles = _checked(points, triangles)
    if method == "robust":
        return mend(shapes, triangles, lost_points(shapes, triangles)).points
    some = shapes[:, :: max(1, shapes.shape[1] // 500)]
    lost = crowded(some)
    mean = rough_mean(some, lost)[0]
    poses = fit_pose(some, mean - mean.mean(axis=0), 1.0 + 1e-9 - lost)
    return poses.inverse()(_recover_aligned(poses(shapes), BY_NAME[method]))


def _recover_aligned(shapes: np.ndarray, method: Method) -> np.ndarray:
    if method.clean:
        return method.clean(shapes)
    span = Span.of(shapes)
    space = method.space(span.coordinates, method.width(span.coordinates))
    count = choose_modes(space)
    if method.nguyen:
        return span.shapes(space.project(span.coordinates, count, nguyen=True))
    return span.shapes(space.preimage(space.own_scores[:, :count]))


def check_triangles(triangles: np.ndarray, points: int) -> None:
    if triangles.shape[1:] != (3,) or not len(triangles) or not 0 <= triangles.min() <= triangles.max() < points:
        raise InputError("the triangles do not fit the points", "Give rows of three point indices, counted from 0")


def _checked(points: np.ndarray, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shapes, triangles = np.asarray(points, float), np.asarray(triangles)
    if shapes.ndim != 3 or shapes.shape[2] != 3 or len(shapes) < LEAST_CASES:
        raise InputError(
            f"the points have shape {shapes.shape}", f"Give (shapes, points, 3), with {LEAST_CASES} or more shapes"
        )
    check_triangles(triangles, shapes.shape[1])
    if not np.isfinite(shapes.sum()):
        known = np.isfinite(shapes).all(axis=2, keepdims=True)
        centres = np.where(known, shapes, 0).sum(axis=1, keepdims=True) / np.maximum(
            known.sum(axis=1, keepdims=True), 1
        )
        shapes = np.where(known, shapes, centres)
    return shapes, triangles.astype(np.intp)
