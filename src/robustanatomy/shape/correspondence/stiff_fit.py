"""A stiff first fit of a part that a large leak cannot draw away.

An ordinary fit settles halfway between the organ and its leak, and robust weights alone do not get it out of
there. So the fit is tried many times, each time blind to one side of the part, and the tightest result wins.
"""

import numpy as np

from ...geometry.mesh import dot, lengths, normals, squared_distances
from ...geometry.procrustes import Pose
from .smooth_fit import Template
from .targets import Target

# Lengths are in radii of a sphere with the part's area.
SAMPLES, TARGET_SAMPLES = 160, 2500
MODES = 16  # of the template's smooth functions: the affine ones, and a little bending
NOISE = 0.2
BLIND_SPOTS, BLIND_SHARE = 20, 0.48
BLIND_STEPS, ROBUST_STEPS, FINALISTS = 3, 8, 6
TIGHT = 0.05  # beyond this, the surface of a supposed leak or gap stops pulling
LENIENT = 0.11  # the same on the other side, so that a fit cannot claim a leak here and a gap there
LOOSE = 0.3  # the same while blind
GAP_MARGIN = 0.03  # leaks are commoner than gaps
STRETCH = 5.0  # the cost of unequal scaling, with which a fit can pass a gap off as a leak on another side
VOLUME_COST = 0.5  # of the squared logarithm of the fit's volume over the target's: most of a label is right
MARGIN = 0.05  # a fit that was blind must be this much tighter than the plain one, which sound cases rarely are
ASTRAY_EDGE, ASTRAY = 0.07, 0.13  # a region astray ends at the first distance, and counts beyond the second
# Damage begins with a step. A surface that drifts away, near and parallel, shows a wrong fit, and costs extra.
RAMP, PARALLEL, RAMP_COST = (0.06, 0.19), 0.75, 2.5
LEAST_VOLUME = 0.01  # of a region astray: its mean height over the whole surface


def anchor(template: Template, target: Target, pose: Pose) -> tuple[np.ndarray, np.ndarray]:
    """The stiffly fitted points, and the mask of those in a large region that the target does not follow."""
    target, radius, surface = target.moved(pose), template.radius, template.surface
    samples, coarse = template.samples[:SAMPLES], target.thinned(TARGET_SAMPLES)
    mean, facing = surface.points[samples], normals(surface.points, surface.triangles)[samples]
    basis = template.basis[samples, -MODES:].astype(float)
    apart = squared_distances(mean[:BLIND_SPOTS], mean)
    seen = np.r_[np.ones((1, len(mean))), apart > np.quantile(apart, BLIND_SHARE, axis=1, keepdims=True)]
    weights = np.zeros((len(seen), basis.shape[1] * 3, 1))
    gap = np.zeros(len(seen), bool)  # whether a fit takes its blind side for a gap, not a leak
    linear_part, share = np.linalg.pinv(mean - mean.mean(axis=0)), abs(surface.volume_mm3 / target.volume)
    stiffness = NOISE**2 * len(mean) / 1000
    for step in range(BLIND_STEPS + ROBUST_STEPS + 1):
        points = mean + radius * basis @ weights.reshape(len(weights), -1, 3)
        across, distance, normal = _gaps(points, coarse, radius)
        if step == BLIND_STEPS:
            gap = (across * (1 - seen)).sum(axis=1) < 0
        pull = 1 / (1 + (distance / np.where((across < 0) == gap[:, None], TIGHT, LENIENT)) ** 2)
        costs = (distance**2 * pull).mean(axis=1) + stiffness * (weights**2).sum(axis=(1, 2)) / len(mean)
        ramp = (distance > RAMP[0]) & (distance < RAMP[1]) & (dot(normal, facing) > PARALLEL)
        costs += RAMP_COST * TIGHT**2 * ramp.mean(axis=1)
        costs += VOLUME_COST * TIGHT**2 * np.log(np.abs(np.linalg.det(linear_part @ points)) * share + 1e-6) ** 2
        costs[1:] += (MARGIN + GAP_MARGIN * gap[1:]) * TIGHT**2
        if step == BLIND_STEPS + ROBUST_STEPS:
            break
        pull = seen / (1 + (across / LOOSE) ** 2) if step < BLIND_STEPS else pull**2
        slopes = (basis[:, :, None] * normal[:, :, None, :]).reshape(*across.shape, -1)
        weighted = (slopes * (pull * np.maximum(dot(normal, facing), 0))[..., None]).swapaxes(1, 2)
        curvature = weighted @ slopes + stiffness * np.eye(slopes.shape[2])
        weights = weights + np.linalg.solve(curvature, weighted @ across[..., None] - stiffness * weights)
        if step == BLIND_STEPS + 1:
            finalists = np.r_[0, 1 + np.argsort(costs[1:])[:FINALISTS]]
            weights, gap = weights[finalists], gap[finalists]
    best = np.array([np.where(gap == kind, costs, np.inf).argmin() for kind in np.unique(gap)])
    stretch = np.log(np.linalg.svd(linear_part @ points[best])[1] + 1e-6).var(axis=1)
    winner = best[(costs[best] + STRETCH * TIGHT**2 * stretch).argmin()]
    points = surface.points + radius * template.basis[:, -MODES:] @ weights[winner].reshape(-1, 3)
    return pose.inverse()(points), _astray(points, template, target)


def _gaps(points: np.ndarray, target: Target, radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """How far outside of each point the target lies, across its surface and in all; and its normal there."""
    way, normal = target.nearest(points)
    across = dot(way, normal) / radius
    spacing = np.sqrt(target.area / len(target.points))
    return across, np.maximum(np.abs(across), (lengths(way) - spacing) / radius), normal


def _astray(points: np.ndarray, template: Template, target: Target) -> np.ndarray:
    across, distance, _ = _gaps(points, target, template.radius)
    astray = np.zeros(len(points), bool)
    for side in (across > 0, across < 0):
        far = side & (distance > ASTRAY_EDGE)
        if (distance * far).mean() > LEAST_VOLUME:
            region = template.surface.regions(far)[far]
            volumes = np.bincount(region, (distance * (distance > ASTRAY))[far]) / len(points)
            astray[far] = volumes[region] > LEAST_VOLUME
    return astray
