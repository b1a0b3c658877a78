"""The active shape model: look at the scan, move each point to the edge, and project back onto the shape model."""

from collections.abc import Callable

import numpy as np

from ...geometry.mesh import Surface, averaging, lengths, normals, unit
from ...geometry.procrustes import Pose, fit_pose
from ...geometry.reslicing import point_positions
from ...geometry.sampling import linear, nearest
from ..appearance.levels import OrganFrame
from ..appearance.probability_maps import Look

BackProjection = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from points and their weights to a valid shape

REACH_VOXELS = 4  # how far a point looks along its normal
NEARNESS = 0.02  # loss in edge strength for each voxel of the way, so that the nearer of two edges wins
LEAST_WEIGHT = 0.02  # a point that sees no edge holds its place weakly
MOST_MOVES = 4
POSE_POINTS = 500  # enough to fix a pose
SETTLED_VOXELS = 0.25  # mean movement under which a fit has converged
FREE_MOVES, FREE_SMOOTHING = 2, 2
LARGEST_SCALE = 1.6  # the organ may be this much larger or smaller than the mean
TINY = 1e-6


class Fitter:
    """The moves of a fit. Points are in the scan's LPS."""

    def __init__(self, frame: OrganFrame, back_project: BackProjection) -> None:
        self._frame, self._back_project = frame, back_project
        self._few = slice(None, None, max(1, len(frame.mean.points) // POSE_POINTS))
        self._mean_normals = normals(frame.mean.points, frame.mean.triangles)[self._few]

    def pose_of(self, points: np.ndarray, near: Pose) -> Pose:
        """The pose of a shape, on the same side as near."""
        return _pose(self._frame.mean.points, points, near)

    def plausible(self, points: np.ndarray) -> bool:
        """Whether a shape has a size that the organ can have. A model with free scale also fits a speck."""
        mean = self._frame.mean
        scale = np.cbrt(abs(Surface(points, mean.triangles).volume_mm3 / mean.volume_mm3))
        return bool(1 / LARGEST_SCALE <= scale <= LARGEST_SCALE)

    def aligned(self, look: Look) -> Pose:
        """The pose in which the mean shape best meets the edges."""
        pose, mean, parts = look.pose, self._frame.mean.points[self._few], self._frame.part_of_point[self._few]
        for _ in range(MOST_MOVES):
            points = pose(mean)
            targets = points + _edges(look, points, unit(self._mean_normals @ pose.matrix), parts)[0]
            # Moves along the normal show all of a change in size, but only about a third of a shift or a turn.
            pose = _pose(mean, fit_pose(points, targets)(targets), pose)
        return pose

    def constrained(self, look: Look, points: np.ndarray) -> np.ndarray:
        """The shape of the model that best meets the edges."""
        into_frame = look.pose.inverse()
        for _ in range(MOST_MOVES):
            moves, strength = self._edges(look, points)
            before, points = points, look.pose(self._back_project(into_frame(points + moves), strength))
            if _settled(before, points, look):
                break
        return points

    def freed(self, look: Look, points: np.ndarray) -> np.ndarray:
        """The surface on the edges, bound only to move smoothly."""
        average = averaging(self._frame.mean.triangles, len(points))
        for _ in range(FREE_MOVES):
            moves, strength = self._edges(look, points)
            pooled = np.column_stack([moves * strength[:, None], strength])
            for _ in range(FREE_SMOOTHING):
                pooled = average @ pooled
            points = points + pooled[:, :3] / pooled[:, 3:]
        return points

    def _edges(self, look: Look, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outwards = normals(points, self._frame.mean.triangles) * np.sign(np.linalg.det(look.pose.matrix))
        return _edges(look, points, outwards, self._frame.part_of_point)


def _pose(mean: np.ndarray, points: np.ndarray, near: Pose) -> Pose:
    matrix = fit_pose(mean, points, mirrored=np.linalg.det(near.matrix) < 0, scale=True).matrix
    scale = max(np.cbrt(abs(np.linalg.det(matrix))), TINY)
    matrix = matrix * np.clip(scale, 1 / LARGEST_SCALE, LARGEST_SCALE) / scale
    return Pose(matrix, (points.mean(axis=0) - mean.mean(axis=0) @ matrix)[None])


def _edges(look: Look, points: np.ndarray, outwards: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The move along each normal to where its part's probability falls most steeply, and by how much it falls."""
    start = point_positions(look.grid, points)
    direction = point_positions(look.grid, points + outwards) - start
    voxels_per_mm = np.maximum(lengths(direction.T), TINY)
    offsets = np.arange(-REACH_VOXELS - 1, REACH_VOXELS + 2, dtype=np.float32)
    positions = start[:, None] + offsets[:, None] * (direction / voxels_per_mm)[:, None]
    profiles = np.empty(positions.shape[1:], np.float32)
    for part, chances in enumerate(look.chances[1:]):
        own = np.flatnonzero(parts == part)
        profiles[:, own] = linear(chances, positions.take(own, axis=2))
    falls = np.maximum(profiles[:-2] - profiles[2:], 0) * nearest(look.known, start)
    offsets = offsets[1:-1, None]
    best = offsets[(falls - NEARNESS * np.abs(offsets)).argmax(axis=0), 0]
    falls *= np.abs(offsets - best) <= 1
    offset = (falls * offsets).sum(axis=0) / (falls.sum(axis=0) + LEAST_WEIGHT)
    return (offset / voxels_per_mm)[:, None] * outwards, np.maximum(falls.max(axis=0), LEAST_WEIGHT)


def _settled(before: np.ndarray, after: np.ndarray, look: Look) -> bool:
    return bool(lengths(after - before).mean() < SETTLED_VOXELS * np.cbrt(look.grid.voxel_mm3))
