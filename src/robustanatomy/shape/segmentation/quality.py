"""Whether a fitted surface looks like the organ. Presence asks the network; the others rest on brightness."""

import numpy as np

from ...geometry import Grid, Volume
from ...geometry.mesh import normals
from ...geometry.procrustes import Pose
from ...geometry.reslicing import point_positions
from ...geometry.sampling import inside, linear
from ..appearance.augmentation import Subject
from ..appearance.levels import PROFILE_STEPS, Appearance, OrganFrame
from ..appearance.probability_maps import Look

LEAST_TYPICAL = 0.05  # keeps a ratio finite where even the training scans score nothing
USUAL_CONTEXT = 0.75  # surroundings vary more than the organ, so this share of the typical match is enough
CLEAR_LIKENESS = 0.6  # an organ with fainter edges than this varies more from scan to scan, and is judged more mildly
LEAST_PRESENCE = 0.2  # under this, a part counts as not there
# A smooth blob can fill three quarters of any shape. So the better the training scans fit, the less a fit may lack:
# this much, and so many times what they lack.
LEAST_TOLERANCE, TOLERANCE = 0.3, 6.0
COMPLETENESS_POWER = 0.5  # one kidney of two is still a good fit, but one bone of nine is not


def learn_profiles(
    frame: OrganFrame, subjects: list[Subject], shapes: np.ndarray, grid: Grid
) -> tuple[np.ndarray, float]:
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


def learn_context(template: np.ndarray, looks: list[Look]) -> float:
    """How well a typical case's coarsest view agrees with the mean of the others."""
    return float(np.median([_match(look, len(looks) * template[0] - look.view, template[1]) for look in looks]))


def context(appearance: Appearance, look: Look) -> float:
    """1 where the coarsest view is like the mean training scan. A chance likeness of the organ fails here."""
    usual = USUAL_CONTEXT * max(appearance.context, LEAST_TYPICAL)
    return float(np.clip(_match(look, *appearance.template) / usual, 0, 1))


def agreement(frame: OrganFrame, look: Look, points: np.ndarray) -> np.ndarray:
    """For each part, the soft Dice of a shape with what the network sees, within the scan."""
    masks, chances = frame.masks(points, look.grid) & look.known, look.chances[1:] * look.known
    axes = (1, 2, 3)
    return 2 * (masks * chances).sum(axes) / np.maximum(masks.sum(axes) + (chances**2).sum(axes), 1)


def presence(appearance: Appearance, look: Look, points: np.ndarray) -> np.ndarray:
    """For each part, 1 where a look shows it as clearly as the coarsest does in a typical training scan."""
    return np.minimum(agreement(appearance.frame, look, points) / np.maximum(appearance.agreement, LEAST_TYPICAL), 1)


def overall(presences: np.ndarray, familiar: bool) -> float:
    """The presence of the organ as a whole. Missing parts are partly forgiven, but only in a familiar orientation."""
    seen = presences >= LEAST_PRESENCE
    return float(
        presences[seen].mean() * seen.mean() ** COMPLETENESS_POWER if familiar and seen.any() else presences.mean()
    )


def combined(appearance: Appearance, presences: np.ndarray, familiar: bool, alike: float) -> float:
    """The presence of the parts that are seen counts twice: any blob of the right brightness has some likeness."""
    seen = presences >= LEAST_PRESENCE
    if not seen.any():
        return 0.0
    tolerance = np.minimum(LEAST_TOLERANCE + TOLERANCE * (1 - appearance.agreement), 1)
    clearness = np.maximum(1 - (1 - presences) / tolerance, 0)[seen].mean()
    completeness = overall(presences, familiar) / presences[seen].mean()
    return float(clearness * np.sqrt(completeness * alike))


def _profiles(frame: OrganFrame, grid: Grid, scan: Volume, pose: Pose, points: np.ndarray) -> np.ndarray:
    points = pose.inverse()(points)
    steps = PROFILE_STEPS[:, None, None] * np.cbrt(grid.voxel_mm3) * normals(points, frame.mean.triangles)
    return frame.window_at(scan, pose)(linear(scan.voxels, point_positions(scan.grid, pose(points + steps))))


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Of the changes along each profile; its mean says little about an edge."""
    return _cosine(a - a.mean(axis=0), b - b.mean(axis=0))


def _match(look: Look, template: np.ndarray, weight: np.ndarray) -> float:
    """The weighted correlation of a view with a template, within the scan."""
    weight = weight * look.known
    weight /= weight.sum() or 1
    return _cosine(*((each - np.vdot(weight, each)) * np.sqrt(weight) for each in (look.view, template)))


def _cosine(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) or 1))
