"""The shape model: its mean, its modes, and the nearest plausible shape to any other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...geometry.mesh import Surface
from ...geometry.parts import Part
from ...geometry.procrustes import Pose, fit_pose
from ..appearance.levels import Appearance
from .kernel import Space, Span
from .methods import BY_NAME
from .robust_projection import RobustProjector
from .sizes import size_factors

LINEAR_LIMIT = 3.0  # standard deviations


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """Shapes (n, p, 3) are aligned: centred, in the cases' average pose and at their own size, in LPS mm."""

    names: tuple[str, ...]
    parts: tuple[Part, ...]
    triangles: np.ndarray
    part_of_point: np.ndarray  # (p,), index into parts
    mirrored: np.ndarray  # (n,)
    given: np.ndarray  # the training shapes as they came
    mended: np.ndarray  # after the robust method
    shapes: np.ndarray  # after this model's method: what the modes describe
    method: str
    kernel_width: float  # in mean distances between shapes; infinite for a linear model
    mode_count: int
    notes: tuple[str, ...] = ()
    appearance: Appearance | None = None
    # Of the robust back-projection. A kernel reconstructs worse, so only a width that the user gave is used there.
    projection_width: float = np.inf
    size_removed: bool = False  # from the shapes that the modes describe; given and mended always have their own
    # A model of format 1 knows none of these.
    poses: Pose | None = None  # from each case's own coordinates to given and mended
    missing: np.ndarray | None = None  # (n, parts): what a case lacked, and so was predicted
    covariates: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # a cell for each case

    @property
    def size_factors(self) -> np.ndarray:
        """(n, 1, 1): by how much each case was scaled for the modes."""
        return size_factors(self.mended) if self.size_removed else np.ones((len(self.names), 1, 1))

    @property
    def mean(self) -> np.ndarray:
        return self._span.mean

    @property
    def scores(self) -> np.ndarray:
        """(n, modes): each training case's place along each mode, in standard deviations."""
        return (self._space.own_scores / np.sqrt(self._space.variances))[:, : self.mode_count]

    @property
    def variance_shares(self) -> np.ndarray:
        return self._space.variances[: self.mode_count] / self._space.variances.sum()

    @property
    def most_modes(self) -> int:
        """How many the training shapes have."""
        return len(self._space.variances)

    @property
    def mode_limit(self) -> float:
        """Each mode runs this many standard deviations either way, as in figure 8 of Ma et al."""
        return LINEAR_LIMIT if np.isinf(self.kernel_width) else float(np.sqrt(len(self.names)))

    @property
    def finding(self) -> str:
        kind = "linear" if np.isinf(self.kernel_width) else "kernel"
        return (
            f"Built a {kind} model of {len(self.names)} cases{' at one size' * self.size_removed} "
            f"by the {self.method} method; "
            f"{self.mode_count} modes hold {self.variance_shares.sum():.0%} of the variance."
        )

    def shape_at(self, weights: Sequence[float] | np.ndarray = ()) -> np.ndarray:
        """The shape (p, 3) at so many standard deviations along each of the first modes."""
        return self._span.shapes(self._space.sample(np.asarray(weights, float)[None, : self.mode_count]))[0]

    def surface(self, part: int, points: np.ndarray | None = None) -> Surface:
        """One part of a shape, or of the mean."""
        return Surface(self.mean if points is None else points, self.triangles).subset(self.part_of_point == part)

    def back_project(self, points: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The plausible shape nearest to points (p, 3) of any pose and size, in that pose.

        Weights (p,), from 0 to 1, say how far each point is trusted.
        """
        points = np.asarray(points, float)
        weights = np.ones(len(points)) if weights is None else np.asarray(weights, float) + 1e-9
        if self.method == "robust":
            return self._robust_projection(points, weights)
        pose = fit_pose(points, self.mean, weights, scale=self.size_removed)
        aligned, span = pose(points), self._span
        rows = span.axes * np.repeat(weights, 3)
        curvature = rows @ span.axes.T + 1e-6 * weights.sum() * np.eye(len(rows))
        place = np.linalg.solve(curvature, rows @ (aligned - self.mean).ravel())
        result = self._space.project(place[None], self.mode_count, BY_NAME[self.method].nguyen)
        return pose.inverse()(span.shapes(result)[0])

    def _robust_projection(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        result = np.empty_like(points)
        for own, projector in self._projectors:
            result[own] = projector.project(points[own], weights[own], np.array([self.mode_count]))[0]
        return result

    @cached_property
    def _projectors(self) -> list[tuple[np.ndarray, RobustProjector]]:
        owns = [np.flatnonzero(self.part_of_point == part) for part in range(len(self.parts))]
        return [
            (own, RobustProjector.learn(self.shapes[:, own], self.mode_count, self.projection_width)) for own in owns
        ]

    @cached_property
    def _span(self) -> Span:
        return Span.of(self.shapes)

    @cached_property
    def _space(self) -> Space:
        return BY_NAME[self.method].space(self._span.coordinates, self.kernel_width)
