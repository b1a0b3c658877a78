"""Fitting the template of one part to one case."""

from dataclasses import dataclass

import numpy as np

from ...geometry.mesh import (
    Surface,
    averaging,
    components,
    dot,
    farthest_points,
    lengths,
    normals,
    radius_of,
    search_tree,
    smooth_normals,
    squared_distances,
    unit,
)
from ...geometry.procrustes import Pose
from .targets import Target

# Lengths are in radii of a sphere with the part's area.
SAMPLES = 500  # matches in each direction
NODES, MODES = 250, 60
SCALES = ((1.5, 0.2), (0.6, 0.07), (0.3, 0.03))  # reach and size of the smooth deformations
AFFINE_SIZE = 1.0
NOISE = (0.25, 0.12)  # of each match, by stage
STEPS = 3  # in each stage
SLIDING = 0.02  # how much the distance along the surface counts, beside that across it
OUTLIER = 3.0  # times the median distance
LEAST_OUTLIER = 0.03
RAY_STEPS, RAY_REACH = 10, 0.8


@dataclass(frozen=True, eq=False)
class Template:
    surface: Surface
    radius: float
    samples: np.ndarray  # indices of evenly spread points
    basis: np.ndarray  # (p, k): smooth functions, scaled so that their coefficients have unit variance

    @classmethod
    def of(cls, surface: Surface) -> "Template":
        radius = radius_of(surface)
        points = (surface.points - surface.points.mean(axis=0)) / radius
        samples = farthest_points(points, SAMPLES)
        nodes = samples[:NODES]
        piece = components(surface.triangles, len(points))
        apart = squared_distances(points, points[nodes]).astype(np.float32)
        kernel = sum(size**2 * np.exp(np.maximum(apart / (-2 * reach**2), -40)) for reach, size in SCALES)
        kernel = (kernel + AFFINE_SIZE**2 * (1 + points @ points[nodes].T)) * (piece[:, None] == piece[nodes])
        values, vectors = np.linalg.eigh(kernel[nodes])
        kept = values > max(values[-min(MODES, len(values))], 1e-8 * values[-1])
        return cls(surface, radius, samples, (kernel @ (vectors[:, kept] / np.sqrt(values[kept]))).astype(np.float32))


def fit(template: Template, target: Target, pose: Pose, start: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """The template, smoothly deformed from a start onto the target. Only trusted points (a mask) pull.

    pose takes the target roughly onto the template.
    """
    target, radius = target.moved(pose), template.radius
    mean, triangles, samples = template.surface.points, template.surface.triangles, template.samples
    basis, back = template.basis[samples].astype(float), target.thinned(SAMPLES)
    offset = (pose(start) - mean)[samples] / radius
    weights = np.linalg.solve(basis.T @ basis + NOISE[-1] ** 2 * np.eye(basis.shape[1]), basis.T @ offset)
    for noise in NOISE:
        facing = normals(mean + radius * template.basis @ weights, triangles)[samples]
        for _ in range(STEPS):
            points = mean[samples] + radius * basis @ weights
            way, normal = target.nearest(points)
            nearest = search_tree(points).query(back.points)[1]
            index = np.r_[np.arange(len(samples)), nearest]
            way, normal = np.r_[way, back.points - points[nearest]] / radius, np.r_[normal, back.normals]
            pull = trusted[samples][index] * np.maximum(dot(normal, facing[index]), 0)
            normal = unit(normal + facing[index])
            across = dot(way, normal)
            pull /= 1 + (across / max(OUTLIER * float(np.median(np.abs(across))), LEAST_OUTLIER)) ** 2
            weights = weights + _step(basis[index], normal, way, pull, weights, noise)
    return pose.inverse()(mean + radius * template.basis @ weights)


def _step(
    basis: np.ndarray, normal: np.ndarray, way: np.ndarray, pull: np.ndarray, weights: np.ndarray, noise: float
) -> np.ndarray:
    """One Gauss-Newton step towards the most probable deformation."""
    from scipy.linalg import block_diag, solve

    rooted = basis * np.sqrt(pull)[:, None]
    single = rooted.astype(np.float32)
    slopes = (normal.astype(np.float32)[:, :, None] * single[:, None, :]).reshape(len(basis), -1)
    curvature = slopes.T @ slopes + block_diag(*[SLIDING * rooted.T @ rooted + noise**2 * np.eye(len(weights))] * 3)
    force = basis.T @ (pull[:, None] * (dot(way, normal)[:, None] * normal + SLIDING * way)) - noise**2 * weights
    return solve(curvature, force.T.ravel(), assume_a="pos", check_finite=False).reshape(3, -1).T


def cast(surface: Surface, target: Target) -> np.ndarray:
    """Where each point's normal meets the target, so that a leak lifts the points under it and moves no others."""
    average = averaging(surface.triangles, len(surface.points))
    direction = smooth_normals(surface, average) * np.sign(surface.volume_mm3)
    spacing = np.sqrt(target.area / len(target.points))
    travel, active = np.zeros(len(direction)), np.arange(len(direction))
    for _ in range(RAY_STEPS):
        way, normal = target.nearest(surface.points[active] + travel[active, None] * direction[active])
        across, slope = dot(way, normal), dot(direction[active], normal)
        # A step no longer than the distance to the surface cannot pass through it.
        step = np.sign(across) * np.minimum(np.abs(across) / np.maximum(slope, 1e-3), lengths(way) + spacing)
        travel[active] += step
        active = active[(np.abs(step) > spacing) & (np.abs(travel[active]) < RAY_REACH * target.radius)]
    travel[np.abs(travel) >= RAY_REACH * target.radius] = 0  # it missed
    return target.project(surface.points + travel[:, None] * direction)
