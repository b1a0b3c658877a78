"""The linear Beltrami solver (Law et al., section 4.2): a map from its coefficient and its border."""

import numpy as np

from ...errors import InputError
from ...parallel import batches, run_all
from ..fields import Spacing

BATCH_PIXELS = 40_000  # arrays of this size stay in the processor's cache
MOST_STEPS = 500  # |mu| = 0.95 takes about 200


def rebuild(mu: np.ndarray, spacing: Spacing, border: np.ndarray | None = None, tolerance: float = 1e-3) -> np.ndarray:
    """The field (frames, rows, cols, 2) whose descriptor is mu (frames, 2, rows - 1, cols - 1).

    It takes its outermost pixels from the field border; by default they stay still, as in the paper. The solve ends
    when no step changes a frame by more than tolerance pixels, as a root mean square.
    """
    rows, cols = mu.shape[-2] + 1, mu.shape[-1] + 1
    poisson = _Poisson(rows, cols, spacing, mu.real.dtype)
    result = np.zeros((len(mu), rows, cols, 2), mu.real.dtype)

    def solve(some: slice) -> None:
        field = np.zeros((some.stop - some.start, 2, rows, cols), result.dtype)
        if border is not None:
            field[:] = np.moveaxis(border[some], -1, 1)
            field[..., 1:-1, 1:-1] = 0
        _solve(_Stiffness(mu[some], spacing), poisson, field, spacing, tolerance * min(spacing))
        result[some, ..., 0], result[some, ..., 1] = field[:, 0], field[:, 1]

    run_all(solve, batches(len(mu), BATCH_PIXELS // (rows * cols)))
    return result


class _Stiffness:
    """Equation 18 with the linear finite-element gradient, as a weight on each edge of the triangulation.

    Images are flat, so that each neighbour is a plain shift.
    """

    def __init__(self, mu: np.ndarray, spacing: Spacing) -> None:
        count, _, rows, cols = mu.shape
        rho, tau = np.zeros((2, 2, count, 1, rows + 1, cols + 1), mu.real.dtype)
        rho[..., 0, :-1, :-1], tau[..., 0, :-1, :-1] = mu.real.swapaxes(0, 1), mu.imag.swapaxes(0, 1)
        rho, tau = rho.reshape(2, count, 1, -1), tau.reshape(2, count, 1, -1)
        size = rho * rho + tau * tau
        if not size.max() < 1:
            raise InputError("a Beltrami coefficient of 1 or more describes a fold", "Keep |mu| below 1")
        scale = 1 / (1 - size)
        mean, skew, shear = scale - 0.5, rho * scale, tau * scale
        across = (mean - skew) * (spacing[0] / spacing[1]) - shear
        down = (mean + skew) * (spacing[1] / spacing[0]) - shear
        self.cols = width = cols + 1
        across[0, ..., width:] += across[1, ..., :-width]
        down[0, ..., 1:] += down[1, ..., :-1]
        self.across, self.down, self.diagonal = across[0], down[0], shear[0] + shear[1]

    def apply(self, flat: np.ndarray) -> np.ndarray:
        """The force at each pixel; it means nothing at the outermost ones."""
        width, result = self.cols, np.zeros_like(flat)
        for weight, start, end in ((self.across, 0, 1), (self.down, 0, width), (self.diagonal, 1, width)):
            flux = flat[..., end:] - flat[..., start : start - end]
            flux *= weight[..., :-end]
            result[..., end:] += flux
            result[..., start : start - end] -= flux
        return result

    def of_identity(self, spacing: Spacing) -> np.ndarray:
        """apply for the pixels' own coordinates, without the rounding of their differences."""
        width, result = self.cols, np.zeros((len(self.across), 2, self.across.shape[-1]), self.across.dtype)
        across, down, diagonal = self.across[:, 0], self.down[:, 0], self.diagonal[:, 0]
        slant = diagonal[:, :-width] - diagonal[:, width - 1 : -1]
        result[:, 0, width:] = (across[:, width - 1 : -1] - across[:, width:] - slant) * spacing[1]
        result[:, 1, width:] = (down[:, :-width] - down[:, width:] + slant) * spacing[0]
        return result


class _Poisson:
    """The exact solver for mu = 0, by sine transforms. It ignores the outermost pixels and leaves them 0."""

    def __init__(self, rows: int, cols: int, spacing: Spacing, dtype: np.dtype) -> None:
        angles = [np.pi * np.arange(1, n - 1) / (n - 1) for n in (rows, cols)]
        self.down, self.across = (
            np.pad(np.sin(np.outer(np.arange(1, len(a) + 1), a)) * np.sqrt(2 / (len(a) + 1)), ((1, 1), (0, 0))).astype(
                dtype
            )
            for a in angles
        )
        ratio = spacing[1] / spacing[0]
        self.gain = (0.5 / np.add.outer((1 - np.cos(angles[0])) * ratio, (1 - np.cos(angles[1])) / ratio)).astype(dtype)

    def solve(self, flat: np.ndarray) -> np.ndarray:
        rows, cols = len(self.down), len(self.across)
        waves = self.down.T @ (flat.reshape(-1, cols) @ self.across).reshape(-1, rows, cols - 2)
        waves *= self.gain
        return ((self.down @ waves).reshape(-1, cols - 2) @ self.across.T).reshape(flat.shape)


def _solve(stiffness: _Stiffness, poisson: _Poisson, field: np.ndarray, spacing: Spacing, tolerance: float) -> None:
    """Preconditioned conjugate gradients, in place, for all frames at once."""
    flat = field.reshape(len(field), 2, -1)
    residual = -stiffness.of_identity(spacing)
    if flat.any():
        residual -= stiffness.apply(flat)
    tiny = np.finfo(flat.dtype).tiny
    direction = poisson.solve(residual)
    energy = np.vecdot(residual, direction)
    for _ in range(MOST_STEPS):
        force = stiffness.apply(direction)
        length = (energy / (np.vecdot(direction, force) + tiny))[..., None]
        step = length * direction
        flat += step
        if np.vecdot(step, step).max() <= tolerance**2 * flat.shape[-1]:
            return
        residual -= length * force
        smoothed = poisson.solve(residual)
        energy, before = np.vecdot(residual, smoothed), energy
        direction *= (energy / (before + tiny))[..., None]
        direction += smoothed
