"""Whether a fitted surface looks like the organ. One measure asks the network, the other brightness alone."""

import numpy as np

from ...geometry import Grid, Volume
from ..mesh import normals
from ..procrustes import Pose
from .appearance import PROFILE_STEPS, Appearance, Frame
from .examples import Subject
from .looking import Look
from .sampling import inside, linear, point_positions

LEAST_AGREEMENT = 0.05  # keeps the ratio finite for a part that the coarsest network never learnt
CLEAR_LIKENESS = 0.6  # an organ with fainter edges than this varies more from scan to scan, and is judged more mildly
LEAST_PRESENCE = 0.2  # under this, a part counts as not there
COMPLETENESS_POWER = 0.5  # one kidney of two is still a good fit, but one bone of nine is not


def learn_profiles(frame: Frame, subjects: list[Subject], shapes: np.ndarray, grid: Grid) -> tuple[np.ndarray, float]:
    """The mean profiles, and how well a typical case agrees with the mean of the others."""
    each = np.stack(
        [_profiles(frame, grid, own.scans[-1], own.pose, points) for own, points in zip(subjects, shapes, strict=True)]
    )
    total = each.sum(axis=0)
    return total / len(each), float(np.median([_correlation(own, total - own) for own in each]))


def likeness(appearance: Appearance, scan: Volume, pose: Pose, points: np.ndarray, seen: np.ndarray) -> float:
    """1 where the brightness across the parts that are seen is as like the mean as in a typical training scan."""
    own = _profiles(appearance.frame, appearance.levels[-1].grid, scan, pose, points)
    counted = seen[appearance.frame.part_of_point] & inside(scan.grid.shape, point_positions(scan.grid, points))
    shortfall = appearance.likeness - _correlation(own[:, counted], appearance.profiles[:, counted])
    return float(np.clip(1 - shortfall / max(appearance.likeness, CLEAR_LIKENESS), 0, 1))


def agreement(frame: Frame, look: Look, points: np.ndarray) -> np.ndarray:
    """For each part, the soft Dice of a shape with what the network sees, within the scan."""
    masks, chances = frame.masks(points, look.grid) & look.known, look.chances[1:] * look.known
    axes = (1, 2, 3)
    return 2 * (masks * chances).sum(axes) / np.maximum(masks.sum(axes) + (chances**2).sum(axes), 1)


def presence(appearance: Appearance, look: Look, points: np.ndarray) -> np.ndarray:
    """For each part, 1 where the coarsest network sees it as clearly as in a typical training scan."""
    return np.minimum(agreement(appearance.frame, look, points) / np.maximum(appearance.agreement, LEAST_AGREEMENT), 1)


def overall(presences: np.ndarray) -> float:
    """The presence of the organ as a whole."""
    seen = presences >= LEAST_PRESENCE
    return float(presences[seen].mean() * seen.mean() ** COMPLETENESS_POWER if seen.any() else presences.mean())


def _profiles(frame: Frame, grid: Grid, scan: Volume, pose: Pose, points: np.ndarray) -> np.ndarray:
    points = pose.inverse()(points)
    steps = PROFILE_STEPS[:, None, None] * np.cbrt(grid.voxel_mm3) * normals(points, frame.mean.triangles)
    return frame.window_at(scan, pose)(linear(scan.voxels, point_positions(scan.grid, pose(points + steps))))


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Of the changes along each profile; its mean says little about an edge."""
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) or 1))
