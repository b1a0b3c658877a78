"""How a motion deforms tissue: maps, and curves for regions."""

import numpy as np

from ...parallel import batches, run_all
from ..fields import Spacing, as_complex
from ..results import RegionCurves, StrainMaps
from .warping import pull_back

RING_SECTORS = 24
RING_COVER = 0.75  # of the sectors round its centre; the outflow tract opens the myocardium's ring near the base
BATCH_PIXELS = 100_000


def strain_maps(field: np.ndarray, spacing: Spacing) -> StrainMaps:
    """The strain at each pixel of a field (..., rows, cols, 2)."""
    return _strain(*_derivatives(field, spacing))


def region_curves(
    labels: np.ndarray, frame: int, field: np.ndarray, spacing: Spacing, slice: int = 0
) -> list[RegionCurves]:
    """The curves of each label of a map (rows, cols) that was drawn on one frame."""
    shares = {int(value): pull_back(labels == value, field[frame], spacing) for value in np.unique(labels) if value}
    return [curves_of(share, field, spacing, slice, value) for value, share in shares.items() if share.any()]


def curves_of(share: np.ndarray, field: np.ndarray, spacing: Spacing, slice_index: int, label: int) -> RegionCurves:
    """share (rows, cols) is how much of each pixel of the reference frame belongs to the region."""
    box = tuple(slice(max(0, each.min() - 1), each.max() + 2) for each in np.nonzero(share))
    share, field = share[box], field[:, *box]
    weight = (share / share.sum()).astype(np.float32).ravel()
    outward = _outward(share > 0.5, spacing)

    def measure(some: slice) -> np.ndarray:
        conformal, shearing = _derivatives(field[some], spacing)
        maps = list(vars(_strain(conformal, shearing)).values())
        if outward is not None:
            turned = shearing * outward.conj() ** 2
            maps += [np.abs(conformal + turned) - 1, np.abs(conformal - turned) - 1]
        return np.stack([each.reshape(len(each), -1) @ weight for each in maps])

    means = np.hstack(run_all(measure, batches(len(field), BATCH_PIXELS // share.size))).astype(float)
    area = (1 + means[0]) * share.sum() * spacing[0] * spacing[1]
    radial, circumferential = (None, None) if outward is None else means[4:]
    return RegionCurves(slice_index, label, area, means[0], means[1], means[2], means[3], radial, circumferential)


def _derivatives(field: np.ndarray, spacing: Spacing) -> tuple[np.ndarray, np.ndarray]:
    """The map's derivatives by z and by its conjugate (Law et al., equation 2)."""
    along_x, along_y = (as_complex(np.gradient(field, axis=axis)) for axis in (-2, -3))
    along_x *= 0.5 / float(spacing[1])
    along_y *= 0.5j / float(spacing[0])
    return 1 + along_x - along_y, along_x + along_y


def _strain(conformal: np.ndarray, shearing: np.ndarray) -> StrainMaps:
    mean, half_difference = np.abs(conformal), np.abs(shearing)
    longest, shortest = mean + half_difference, mean - half_difference
    return StrainMaps(longest * shortest - 1, longest - 1, shortest - 1, half_difference / mean)


def _outward(mask: np.ndarray, spacing: Spacing) -> np.ndarray | None:
    """Unit vectors, x + iy, away from the centre of a ring. None if the mask is no ring."""
    z = np.add.outer(1j * spacing[0] * np.arange(mask.shape[0]), spacing[1] * np.arange(mask.shape[1]))
    points = z[mask]
    if len(points) < RING_SECTORS:
        return None
    # The circle that fits best, whose centre a gap or a thick wall does not move as it does the centroid.
    fit = np.linalg.lstsq(np.c_[2 * points.real, 2 * points.imag, np.ones(len(points))], np.abs(points) ** 2)[0]
    z -= complex(*fit[:2])
    radius = np.abs(z[mask])
    sectors = np.unique(np.floor(np.angle(z[mask]) / (2 * np.pi) * RING_SECTORS))
    if radius.min() < max(*spacing, 0.25 * np.median(radius)) or len(sectors) < RING_COVER * RING_SECTORS:
        return None
    return np.exp(1j * np.angle(z)).astype(np.complex64)
