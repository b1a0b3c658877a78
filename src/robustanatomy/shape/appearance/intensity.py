"""Scans of any scanner on one scale of brightness."""

from dataclasses import dataclass

import numpy as np

# Only Hounsfield units go this far below zero (fat and air); MR is positive, or standardised to a few units.
HOUNSFIELD_BELOW = -100.0
OUTLIERS = 0.02  # share of the values at each end that are clipped: vessels, fat and artefacts
LEAST_SPREAD = 0.25  # of the mean deviation, for scans in which over half of the voxels have one value


@dataclass(frozen=True)
class Window:
    centre: float
    width: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Window":
        """For one scan. Unlike a median, the mean changes little when a fit takes in a little more of one tissue."""
        values = np.clip(values, *np.quantile(values, [OUTLIERS, 1 - OUTLIERS]))
        return cls(float(values.mean()), float(values.std()) or 1.0)

    @classmethod
    def of_ct(cls, values: np.ndarray) -> "Window":
        """For all CT scans alike: narrow, around the commonest tissue, whatever air or bone is near."""
        centre = np.median(values)
        deviations = np.abs(values - centre)
        return cls(float(centre), float(max(np.median(deviations), LEAST_SPREAD * deviations.mean())) or 1.0)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Linear near the centre and logarithmic far from it, so soft tissue and bone both keep their contrast."""
        return np.arcsinh((values.astype(np.float32, copy=False) - self.centre) / self.width)
