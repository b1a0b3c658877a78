"""Where the search looks, and in which orientations."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError
from ...geometry import Volume
from ...geometry.mesh import lengths, squared_distances
from ...geometry.procrustes import Pose, nearest_rotation
from ...geometry.reslicing import corners
from ..appearance.levels import Appearance, OrganFrame
from .search import MIRROR, tilted

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

POINT_SLACK = 0.25  # radii by which a point may miss the organ's bounding box
TWIN_DISTANCE = 0.3  # radii within which a mirrored part counts as lying on another part
# With their mirror images, these are all the ways in which a file that lost its geometry can have its axes reversed.
HALF_TURNS = np.array([np.diag(signs) for signs in 2 * np.eye(3) - 1])


@dataclass(frozen=True, eq=False)
class Start:
    box: np.ndarray  # (2, 3), the least and greatest LPS of the organ's centre
    point: np.ndarray | None

    @classmethod
    def of(cls, image: Volume, point_lps: ArrayLike | None, box_lps: ArrayLike | None) -> Start:
        if image.voxels.ndim != 3 or min(image.voxels.shape) < 2:
            raise InputError("the image is not a volume", "Give a 3D scan with one value in each voxel")
        box, slack = _bounds(corners(image.grid)), image.grid.spacing_mm.max()
        if box_lps is not None:
            given = _bounds(_coordinates(box_lps, "box"))
            if (given[0] > box[1] + slack).any() or (given[1] < box[0] - slack).any():
                raise InputError("the box lies outside the image", "Give its corners in LPS millimetres")
            box = np.clip(given, *box)
        if point_lps is None:
            return cls(box, None)
        point = _coordinates(point_lps, "point").mean(axis=0)
        if not _holds(box, point, slack):
            where = "image" if box_lps is None else "box"
            raise InputError(f"the point lies outside the {where}", "Give it in LPS millimetres")
        return cls(box, point)

    def bounds(self, frame: OrganFrame) -> np.ndarray:
        """Of the organ's centre."""
        if self.point is None:
            return self.box
        reach = lengths(frame.mean.points).max()
        return np.clip([self.point - reach, self.point + reach], *self.box)

    def admits(self, points: np.ndarray, frame: OrganFrame) -> bool:
        """Whether a fitted shape is still where the user pointed."""
        slack = POINT_SLACK * frame.radius_mm
        held = self.point is None or _holds(_bounds(points), self.point, slack)
        return held and _holds(self.box, points.mean(axis=0), slack)


def orientation_rounds(appearance: Appearance, side: str) -> list[np.ndarray]:
    """Stacks of orientations, the likeliest first: as in training, the other side, each tilted, and turned over."""
    seen = appearance.orientations
    over = seen[0] @ HALF_TURNS
    rounds = [seen, seen @ MIRROR, tilted(seen[0]), tilted(seen[0] @ MIRROR), np.concatenate([over, over @ MIRROR])]
    if side == "auto" and not has_twins(appearance):
        return rounds
    mirrored = np.linalg.det(seen[0]) < 0 if side == "auto" else side == "mirrored"
    chosen = [turns[(np.linalg.det(turns) < 0) == mirrored] for turns in rounds]
    return [turns for turns in chosen if len(turns)]


def turned_over(appearance: Appearance, pose: Pose) -> bool:
    """Whether a pose is over a right angle from all training poses, of either side."""
    seen, turn = appearance.orientations, nearest_rotation(pose.matrix, None)
    seen = np.where(np.linalg.det(seen @ turn)[:, None, None] > 0, seen, seen @ MIRROR)
    return bool((seen * turn).sum(axis=(1, 2)).max() < 1)  # the trace is 1 + 2 cos(angle)


def has_twins(appearance: Appearance) -> bool:
    """Whether the model has a left and a right part. Its mirror image would fit as well, with their labels swapped."""
    frame = appearance.frame
    centres = np.array([frame.mean.points[part].mean(axis=0) for part in frame.parts]) @ appearance.orientations[0]
    centres -= centres.mean(axis=0)
    gaps = np.sqrt(squared_distances(centres @ MIRROR, centres))
    swapped = (gaps.argmin(axis=1) != np.arange(len(gaps))).any()
    return bool(swapped and gaps.min(axis=1).max() < TWIN_DISTANCE * frame.radius_mm)


def _coordinates(given: ArrayLike, what: str) -> np.ndarray:
    points = np.atleast_2d(np.asarray(given, float))
    if points.shape[1:] != (3,) or not points.size or not np.isfinite(points).all():
        raise InputError(f"the {what} needs three finite coordinates for each position", "Give LPS millimetres")
    return points


def _bounds(points: np.ndarray) -> np.ndarray:
    return np.array([points.min(axis=0), points.max(axis=0)])


def _holds(box: np.ndarray, point: np.ndarray, slack: float) -> bool:
    return bool((abs(np.clip(point, *box) - point) <= slack).all())
