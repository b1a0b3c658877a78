"""One resolution of the registration: Gauss-Newton steps on images with their local brightness taken out."""

import numpy as np

from ...parallel import batches
from .knot_solver import KnotSolver, Roughness
from .sampling import Sampler, blur, blur_matrix, separable
from .spline import REACH, SplineGrid

# Penalties, against a data term that gives a textured pixel a weight of 1. They are light, because a clip's other
# frames take out noise better than smoothness does.
BENDING = 0.8
STRETCHING = 0.05
DAMPING = 0.01  # keeps the system definite where an image is blank
WINDOW_PIXELS = 4.0  # brightness and contrast are measured between knots this far apart
STIFF_STRETCHING, STIFF_WINDOW_PIXELS = 100.0, 10.0
FLAT = 0.4  # contrast under this share of the image's own is noise, and is not amplified
LARGEST_ERROR = 2.0  # in units of local contrast; a larger one is tissue that appeared, and pulls no harder
SMOOTHING = 0.5  # in this level's pixels; more would bias the fit, as blur does not deform with the tissue
SHRINK_SMOOTHING = 0.7  # likewise at the coarser levels, where aliasing would lead large motions astray
REST_MISFIT = (0.8, 1.2)  # at rest over in motion: below the first, motion is dropped; above the second, kept
LEAST_MISFIT = 0.02  # noise, in units of squared local contrast
UNSEEN_MISFIT = 0.5  # between a match and none, so that leaving the view is no way to fit
BATCH_PIXELS = 60_000  # arrays of this size stay in the processor's cache


class PyramidLevel:
    """The steps use the reference frame's gradient, so that one factorisation serves every frame."""

    def __init__(self, reference: np.ndarray, weight: np.ndarray, grid: SplineGrid, stiff: bool = False) -> None:
        """A stiff level looks at the whole picture for little more than a shift, and so finds a large one."""
        self.grid = grid
        self.shrink = [
            blur_matrix(old, new, (SMOOTHING if old == new else SHRINK_SMOOTHING) * (old - 1) / (new - 1))
            for old, new in zip(reference.shape, grid.shape, strict=True)
        ]
        self.windows = SplineGrid.spanning(grid.shape, (STIFF_WINDOW_PIXELS if stiff else WINDOW_PIXELS,) * 2)
        self.identity = grid.positions()
        self.weight = self.resized(weight)
        detail = self._detail(self.resized(reference))
        power = self.windows.average(detail**2)
        floor = FLAT**2 * float(np.average(detail**2, weights=self.weight)) + 1e-12
        self.gain = self.windows.evaluate((power + floor) ** -0.5)
        self.target = detail * self.gain
        self.target_power = (self.weight * self.target**2).ravel()
        slope = np.stack(np.gradient(self.target)[::-1])
        textured = self.weight * self.windows.evaluate(power / (power + floor))
        self.texture = grid.average(textured)  # at each knot: from 0 where the image says nothing, up to 1
        self.force = slope * self.weight * (textured.sum() / (np.sum(slope**2 * self.weight) + 1e-12))
        self.roughness = Roughness(grid, BENDING, STIFF_STRETCHING if stiff else STRETCHING)
        overlaps = grid.weighted_overlaps(self.force[:, None] * slope)
        stiffness = self.roughness.overlaps()
        stiffness[REACH, :, REACH] += DAMPING
        overlaps[[0, 1], [0, 1]] += stiffness
        self.solver = KnotSolver(overlaps)

    def resized(self, images: np.ndarray) -> np.ndarray:
        return separable(self.shrink[0], images, self.shrink[1])

    def sampler(self, frames: np.ndarray) -> Sampler:
        """At full size, interpolation blurs the frames about as much as resized blurs the reference."""
        return Sampler(frames if frames.shape[1:] == self.grid.shape else self.resized(frames))

    def improve(
        self, sampler: Sampler, coefficients: np.ndarray, steps: int, granted: np.ndarray | float = 0
    ) -> np.ndarray:
        """granted is motion that the penalty leaves alone, and so does not flatten."""
        for _ in range(steps):
            gradient = self.roughness.gradient(coefficients - granted)
            for some in self._batches(len(coefficients)):
                error, _ = self._error(sampler, coefficients[some], some)
                gradient[some] += self.grid.gather(error[:, None] * self.force)
            coefficients = coefficients - self.solver.solve(gradient)
        return coefficients

    def released(self, sampler: Sampler, coefficients: np.ndarray) -> np.ndarray:
        """The motion, less that of tissue which matches better at rest.

        A coarser level drags the chest wall along with the organ that slides past it, too far for steps to undo.
        """
        kept = np.empty((len(coefficients), 1, *self.grid.knots), np.float32)
        for some in self._batches(len(coefficients)):
            errors = [self._error(sampler, each, some) for each in (coefficients[some], 0 * coefficients[some])]
            misfits = np.stack([np.where(inside, error * error, UNSEEN_MISFIT) for error, inside in errors])
            moving, resting = blur(self.grid.average(misfits * self.weight), 0.8) + LEAST_MISFIT
            kept[some, 0] = np.clip((resting / moving - REST_MISFIT[0]) / np.ptp(REST_MISFIT), 0, 1)
        return coefficients * blur(kept, 0.7)

    def _batches(self, count: int) -> list[slice]:
        return batches(count, BATCH_PIXELS // self.target.size)

    def _error(self, sampler: Sampler, coefficients: np.ndarray, frames: slice) -> tuple[np.ndarray, np.ndarray]:
        """How frames moved onto the reference differ from it, 0 where tissue has left the view; and what is in view."""
        position = self.grid.evaluate(coefficients + self.identity)
        warped, inside = sampler.at(position[:, 1], position[:, 0], frames)
        seen = inside.astype(np.float32)
        error = self._detail(warped)
        error *= self.gain
        error *= seen
        flat = error.reshape(len(error), -1)
        wanted, found = seen.reshape(flat.shape) @ self.target_power, np.square(flat) @ self.weight.ravel()
        error *= np.sqrt((wanted + 1e-6) / (found + 1e-6))[:, None, None]
        seen *= self.target
        error -= seen
        return error.clip(-LARGEST_ERROR, LARGEST_ERROR, out=error), inside

    def _detail(self, images: np.ndarray) -> np.ndarray:
        return images - self.windows.evaluate(self.windows.average(images))
