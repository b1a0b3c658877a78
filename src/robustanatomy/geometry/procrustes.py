"""Bringing corresponding points into one pose."""

from dataclasses import dataclass

import numpy as np

from .mesh import dot

ROUNDS = 3  # the mean has settled to a thousandth by then


@dataclass(frozen=True, eq=False)
class Pose:
    """The map points @ matrix + shift, or a stack of such maps."""

    matrix: np.ndarray  # (..., 3, 3)
    shift: np.ndarray  # (..., 1, 3)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return points @ self.matrix + self.shift

    def __getitem__(self, index: int | np.ndarray) -> "Pose":
        return Pose(self.matrix[index], self.shift[index])

    def inverse(self) -> "Pose":
        matrix = np.linalg.inv(self.matrix)
        return Pose(matrix, -self.shift @ matrix)

    def then(self, other: "Pose") -> "Pose":
        return Pose(self.matrix @ other.matrix, other(self.shift))


def nearest_rotation(matrix: np.ndarray, mirrored: np.ndarray | bool | None = False) -> np.ndarray:
    """With a reflection where mirrored; None leaves that to the fit."""
    left, _, right = np.linalg.svd(matrix)
    if mirrored is not None:
        left[..., 2] *= (np.sign(np.linalg.det(left @ right)) * np.where(mirrored, -1, 1))[..., None]
    return left @ right


def fit_pose(
    moving: np.ndarray,
    fixed: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    mirrored: np.ndarray | bool | None = False,
    scale: bool = False,
) -> Pose:
    """The rigid map, or the similarity, that takes moving (..., p, 3) closest to fixed."""
    weights = np.ones(moving.shape[-2]) if weights is None else weights
    share = (weights / weights.sum(axis=-1, keepdims=True))[..., None, :]
    start, end = share @ moving, share @ fixed
    moving = moving - start
    covariance = (moving.swapaxes(-1, -2) * share) @ fixed
    matrix = nearest_rotation(covariance, mirrored)
    if scale:
        matrix *= ((matrix * covariance).sum(axis=(-1, -2)) / dot(share[..., 0, :], dot(moving, moving)))[
            ..., None, None
        ]
    return Pose(matrix, end - start @ matrix)


def align(shapes: np.ndarray, mirrored: np.ndarray | bool = False) -> Pose:
    """The rigid maps that centre shapes (n, p, 3) and turn them onto their mean, which keeps their average pose."""
    mirrored = np.broadcast_to(mirrored, len(shapes))
    mean = shapes[mirrored.argmin()] - shapes[mirrored.argmin()].mean(axis=0)
    for _ in range(ROUNDS):
        poses = fit_pose(shapes, mean, mirrored=mirrored)
        mean = poses(shapes).mean(axis=0)
    usual = nearest_rotation(poses.matrix[~mirrored].sum(axis=0).T)
    return poses.then(Pose(usual, np.zeros((1, 3))))
