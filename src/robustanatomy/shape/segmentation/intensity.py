"""Scans of any scanner on one scale of brightness."""

from dataclasses import dataclass

import numpy as np

# Only Hounsfield units go this far below zero (fat and air); MR is positive, or standardised to a few units.
HOUNSFIELD_BELOW = -100.0
LEAST_SPREAD = 0.25  # of the mean deviation, for scans in which over half of the voxels have one value


@dataclass(frozen=True)
class Window:
    centre: float
    width: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Window":
        centre = np.median(values)
        deviations = np.abs(values - centre)
        return cls(float(centre), float(max(np.median(deviations), LEAST_SPREAD * deviations.mean())) or 1.0)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Linear near the centre and logarithmic far from it, so soft tissue and bone both keep their contrast."""
        return np.arcsinh((values.astype(np.float32, copy=False) - self.centre) / self.width)
