"""One resolution of the registration: what is compared there, and Gauss-Newton steps that make it match."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations_with_replacement

import numpy as np

from ...geometry.sampling import Cells, inside
from ...geometry.separable import Shape, blur, resized
from ..splines import Knots, per_axis
from .roughness import Penalty, Roughness, dot

KNOT_VOXELS = 4  # between knots, at every level; along thick slices each has its own
SHRINK_SMOOTHING = 0.7  # in a level's voxels; with less, aliasing leads large motions astray
STIFFENING = 1.3  # from each level to the next coarser one
# The share of local brightness that is kept, and the contrast, in the image's own, under which none is amplified.
OUTLINE = (0.3, 2.0)  # at coarse levels, since brightness guides a large motion
DETAIL = (0.0, 0.5)  # at the finest, since it drifts
STEEPEST = 3.0  # times the mean squared slope; a steeper edge counts for little more
LARGEST_ERROR = 1.0  # in units of local contrast; a larger one is tissue that appeared, and pulls no harder
USUAL_MISFIT = 1.0  # of the image's own variance; a place that misfits so much counts half
UNSEEN_MISFIT = 0.5  # between a match and none, so that leaving the view is no way to fit


@dataclass(frozen=True, eq=False)
class PyramidLevel:
    depth: int  # 0 for the finest
    size: float  # of its voxels, but for axes whose own are larger
    shape: Shape
    knots: Knots
    weight: np.ndarray  # how much each voxel counts

    @cached_property
    def spacing(self) -> np.ndarray:
        return np.divide(self.knots.extent, np.subtract(self.shape, 1))

    @cached_property
    def roughness(self) -> Callable[[Penalty], Roughness]:
        return cache(
            lambda penalty: Roughness(self.knots, KNOT_VOXELS * self.size, penalty.times(STIFFENING**self.depth))
        )

    def widened(self, at_knots: np.ndarray, knots: float) -> np.ndarray:
        """Smoothed over the same distance along every axis."""
        return blur(at_knots, knots * KNOT_VOXELS * self.size / self.knots.step)

    def mean(self, images: np.ndarray) -> np.ndarray:
        """Of each image, by weight, in the shape of a stack. Never 0."""
        means = images.reshape(len(images), -1) @ self._shares + np.float32(1e-12)
        return means.reshape(-1, *[1] * len(self.shape))

    @cached_property
    def _shares(self) -> np.ndarray:
        return (self.weight / self.weight.sum()).ravel()


class Target:
    """The images that others are moved onto, with even contrast: one for all frames, or one for each."""

    def __init__(self, level: PyramidLevel, images: np.ndarray) -> None:
        self.level, images = level, resized(images, level.shape, SHRINK_SMOOTHING)
        self._brightness, flat = OUTLINE if level.depth else DETAIL
        detail = self.detail(images)
        power = np.square(detail)
        floor = flat**2 * level.mean(power)
        self.gain = level.knots.evaluate((level.knots.average(power) + floor) ** -0.5, level.shape)
        self.images = detail * self.gain
        self.variance = level.mean(np.square(self.images))
        self.slopes = self._slopes(self.images)
        self.steepness = level.mean(_squared(self.slopes))

    def detail(self, images: np.ndarray) -> np.ndarray:
        """Without most of their local brightness."""
        knots = self.level.knots
        return images - knots.evaluate((1 - self._brightness) * knots.average(images), self.level.shape)

    @cached_property
    def bends(self) -> list[np.ndarray]:
        """Half the second difference along each axis."""
        ends = [
            (axis, self.images.take([0], axis), self.images.take([-1], axis)) for axis in range(1, self.images.ndim)
        ]
        return [np.diff(self.images, 2, axis, first, last) / 2 for axis, first, last in ends]

    @cached_property
    def power(self) -> np.ndarray:
        """At each knot, in shares of the variance."""
        return self.level.knots.average(np.square(self.images) * self.level.weight) / self.variance

    @cached_property
    def own_pull(self) -> tuple[list[np.ndarray], np.ndarray]:
        return self._pull(self.slopes)

    def shared_pull(self, change: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """With the slopes of an image on the way to the moved one, which see further."""
        return self._pull(self._slopes(self.images + change))

    def _pull(self, slopes: list[np.ndarray]) -> tuple[list[np.ndarray], np.ndarray]:
        """The force of an error at each voxel along each axis, and the curvature that this gives each knot."""
        knots, axes = self.level.knots, range(len(slopes))
        weight = self.level.weight / (self.steepness + _squared(slopes) * (1 / STEEPEST))
        forces = [slope * weight for slope in slopes]
        tensors = np.empty((len(weight), len(axes), len(axes), *knots.shape), np.float32)
        for one, other in combinations_with_replacement(axes, 2):
            tensors[:, one, other] = tensors[:, other, one] = knots.gather(forces[one] * slopes[other])
        return forces, tensors

    def _slopes(self, images: np.ndarray) -> list[np.ndarray]:
        return [np.gradient(images, step, axis=axis) for axis, step in enumerate(self.level.spacing.tolist(), 1)]


class Match:
    """Frames on their way onto a target."""

    def __init__(self, target: Target, images: np.ndarray) -> None:
        self.target, self.level = target, target.level
        self.images = np.ascontiguousarray(resized(images, self.level.shape, SHRINK_SMOOTHING))
        self.gain = target.gain

    def compare(self, coefficients: np.ndarray) -> "Comparison":
        level, knots = self.level, self.level.knots
        places = coefficients + knots.places
        positions = knots.evaluate(places / per_axis(level.spacing), level.shape).swapaxes(0, 1)
        frames = np.arange(len(places)).reshape(-1, *[1] * len(level.shape))
        cells = Cells(level.shape, positions, frames)
        moved = self.target.detail(cells.read(self.images))
        moved *= self.gain
        moved *= np.sqrt(self.target.variance / level.mean(np.square(moved)))
        moved -= self.target.images
        if not level.depth:
            # Interpolation blurs by how far a position lies between voxels, so the target is blurred to match.
            for share, bend in zip(cells.shares, self.target.bends, strict=True):
                moved -= (share - share * share) * bend
        moved *= inside(level.shape, positions)
        # How far each knot has gone beyond the view, or beyond where it started.
        middle = per_axis(knots.extent) / 2
        beyond = (np.abs(places - middle) - np.maximum(np.abs(knots.places - middle), middle)) / per_axis(knots.step)
        return Comparison(self.target, moved, (1 - beyond).clip(0, 1).prod(axis=1))

    def invert_where(self, polarity: np.ndarray, knots: Knots) -> bool:
        """polarity, at knots of any level, runs from 1 to -1 where contrast is inverted. Returns whether any is."""
        if inverted := bool(polarity.min() < 1):
            self.gain = self.target.gain * knots.evaluate(polarity, self.level.shape)
        return inverted

    def step(
        self, coefficients: np.ndarray, seen: "Comparison", penalty: Penalty, reach: float, rounds: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """What to add to a motion, and each frame's relative gain. reach is the moved image's share in the slopes."""
        knots, roughness = self.level.knots, self.level.roughness(penalty)
        forces, tensors = self.target.shared_pull(reach * seen.error) if reach else self.target.own_pull
        error = seen.error.clip(-LARGEST_ERROR, LARGEST_ERROR)
        trust = (seen.in_view / (1 + seen.misfit * (1 / USUAL_MISFIT)))[:, None]
        gradient = np.stack([knots.gather(force * error) for force in forces], axis=1) * trust
        gradient += roughness.gradient(coefficients)
        step = roughness.solve(tensors * trust[:, None], gradient, rounds)
        # The decrease that the step promises, over the misfit that there is, both in the data term's units.
        misfit = seen.misfit.reshape(len(step), -1).sum(axis=1) * (self.target.variance / self.target.steepness).ravel()
        return -step, dot(step, gradient).ravel() / (misfit + 1e-12)


@dataclass(frozen=True, eq=False)
class Comparison:
    target: Target
    error: np.ndarray  # of each frame, moved onto the target
    in_view: np.ndarray  # at each knot, from 0 to 1

    @cached_property
    def misfit(self) -> np.ndarray:
        """The mean squared error at each knot, in shares of the variance: about 2 between unrelated textures."""
        return self.target.level.knots.average(np.square(self.error) * self.target.level.weight) / self.target.variance

    def local_misfit(self, knots: float) -> np.ndarray:
        return self.target.level.widened(UNSEEN_MISFIT + self.in_view * (self.misfit - UNSEEN_MISFIT), knots)

    def correlation(self, knots: float, floor: float) -> np.ndarray:
        """Of the moved frames with the target, round each knot. Both are taken to share a variance of floor."""
        target, level = self.target, self.target.level
        powers = (
            level.knots.average(np.square(self.error + target.images) * level.weight) / target.variance + target.power
        )
        return 1 - level.widened(self.misfit, knots) / (level.widened(powers, knots) + floor)


def _squared(vectors: list[np.ndarray]) -> np.ndarray:
    first, *others = map(np.square, vectors)
    return sum(others, first)
