"""How a motion deforms tissue: maps, and curves for regions.

Strain is measured from a frame of its own, the zero, which need not be the reference that the motion is given from.
"""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from ...geometry.separable import Shape, resized
from ...parallel import batches, run_all
from ..fields import Field, Motion, Spacing, as_motion, components, determinant, node_spacing
from ..results import RegionCurves, StrainMaps
from ..splines import per_axis
from .warping import pull_back

RING_SECTORS = 24
RING_COVER = 0.75  # of the sectors round its centre; the outflow tract opens the myocardium's ring near the base
BATCH_VOXELS = 100_000

Matrix = Sequence[Sequence[np.ndarray]]  # as columns, each entry an array


def strain_maps(field: np.ndarray, spacing: Spacing, zero: np.ndarray | None = None) -> StrainMaps:
    """The strain at each voxel of one frame's field or of many, from the frame whose field is zero if that is given."""
    shape = field.shape[-1 - len(spacing) : -1]
    gradient = _gradient(components(field.reshape(-1, *shape, len(shape))), spacing)
    if zero is not None:
        gradient = _product(gradient, _inverse(_gradient(components(zero[None]), spacing)))
    change, stretch, shortening, distortion = (each.reshape(field.shape[:-1]) for each in _strain(gradient))
    area_change, volume_change = (change, None) if len(shape) == 2 else (None, change)
    return StrainMaps(area_change, volume_change, stretch, shortening, distortion)


def size_ratio(motion: Motion, nodes: Shape) -> np.ndarray:
    """(frames, *nodes): the area or volume of tissue over what it has in the reference frame."""
    return determinant(_gradient(motion.at(nodes), node_spacing(nodes, motion.shape, motion.spacing)))


def region_curves(
    labels: np.ndarray, frame: int, field: Field, spacing: Spacing, zero: int | None = None
) -> list[RegionCurves]:
    """The curves of each label of a map that was drawn on one frame, which is the zero unless another is given."""
    motion = as_motion(field, spacing, labels.shape)
    shares = shares_of(labels, frame, motion)
    return [curves_of(share, motion, frame if zero is None else zero, label) for label, share in shares.items()]


def shares_of(labels: np.ndarray, frame: int, motion: Motion) -> dict[int, np.ndarray]:
    """How much of the reference frame's tissue round each of the motion's fine nodes belongs to each label."""
    values = [int(value) for value in np.unique(labels) if value]
    pulled = (pull_back((labels == value)[None], motion[[frame]], motion.spacing)[0] for value in values)
    shares = {value: resized(share, motion.fine_nodes) for value, share in zip(values, pulled, strict=True)}
    return {value: share for value, share in shares.items() if share.any()}


def curves_of(share: np.ndarray, motion: Motion, zero: int, label: int) -> RegionCurves:
    nodes, spacing = share.shape, node_spacing(share.shape, motion.shape, motion.spacing)
    box = tuple(slice(max(0, each.min() - 1), each.max() + 2) for each in np.nonzero(share))
    share = share[box]
    places = (np.indices(share.shape, np.float32) + per_axis([side.start for side in box])) * per_axis(spacing)
    at_zero = motion[[zero]].at(nodes, box)
    gradient = _gradient(at_zero, spacing)
    undone, mass = _inverse(gradient), share * determinant(gradient)[0]
    weight = (mass / mass.sum()).astype(np.float32).ravel()
    outward = _outward(share > 0.5, places + at_zero[0], min(spacing))
    ring = (mass * (outward != 0)).ravel()

    def measure(some: slice) -> np.ndarray:
        moved = motion[some].at(nodes, box)
        gradient = _product(_gradient(moved, spacing), undone)
        maps = [each.reshape(len(each), -1) for each in _strain(gradient)]
        means = [each @ weight for each in maps]
        centres = np.vecdot((places + moved).reshape(*moved.shape[:2], -1), ((1 + maps[0]) * weight)[:, None])
        means += list(centres.T / (1 + means[0]))
        for direction in () if outward is None else (outward, 1j * outward):
            down, across = gradient[-2:]
            square = sum((a * direction.imag + b * direction.real) ** 2 for a, b in zip(down, across, strict=True))
            means.append(np.sqrt(square).reshape(len(moved), -1) @ ring / np.sum(ring) - 1)
        return np.stack(means)

    means = np.hstack(run_all(measure, batches(len(motion), BATCH_VOXELS // share.size))).astype(float)
    size, flat = (1 + means[0]) * mass.sum() * math.prod(spacing), len(nodes) == 2
    radial, circumferential = (None, None) if outward is None else means[-2:]
    return RegionCurves(
        label=label,
        area=size if flat else None,
        area_change=means[0] if flat else None,
        volume=None if flat else size,
        volume_change=None if flat else means[0],
        stretch=means[1],
        shortening=means[2],
        distortion=means[3],
        radial=radial,
        circumferential=circumferential,
        centre=means[4 : 4 + len(nodes)].T / motion.spacing,
        doubtful=np.zeros(len(motion), bool),
    )


def _gradient(values: np.ndarray, spacing: Spacing) -> Matrix:
    """The deformation gradient of displacements (frames, axes, ...)."""
    columns = [np.gradient(values, float(step), axis=axis).swapaxes(0, 1) for axis, step in enumerate(spacing, 2)]
    for axis, column in enumerate(columns):
        column[axis] += 1
    return [list(column) for column in columns]


def _product(left: Matrix, right: Matrix) -> Matrix:
    rows = list(zip(*left, strict=True))
    return [[_dot(row, column) for row in rows] for column in right]


def _dot(one: Sequence[np.ndarray], other: Sequence[np.ndarray]) -> np.ndarray:
    first, *others = (a * b for a, b in zip(one, other, strict=True))
    return sum(others, first)


def _inverse(matrix: Matrix) -> Matrix:
    axes, volume = range(len(matrix)), np.maximum(determinant(matrix), 1e-3)
    units = np.eye(len(matrix), dtype=np.float32)
    return [[determinant([*matrix[:row], unit, *matrix[row + 1 :]]) / volume for row in axes] for unit in units]


def _strain(gradient: Matrix) -> list[np.ndarray]:
    """The change of size, the extreme principal strains, and the distortion, which in a slice is |mu|."""
    axes = range(len(gradient))
    upper = {(i, j): _dot(gradient[i], gradient[j]) for i, j in product(axes, axes) if i <= j}
    mean = sum(upper[axis, axis] for axis in axes) / np.float32(len(axes))
    # The extreme eigenvalues of the right Cauchy-Green tensor, from the part of it that has no trace.
    rest = [[upper[min(i, j), max(i, j)] - (mean if i == j else 0) for i in axes] for j in axes]
    square = sum(_dot(column, column) for column in rest)
    if len(axes) == 2:
        low = -(high := np.sqrt(square / 2))
    else:
        radius = np.sqrt(square / 6) + np.float32(1e-9)
        angle = np.arccos(np.clip(determinant(rest) / (2 * radius**3), -1, 1)) / 3
        high, low = 2 * radius * np.cos(angle), 2 * radius * np.cos(angle + np.float32(2 * np.pi / 3))
    longest, shortest = np.sqrt(mean + high), np.sqrt(np.maximum(mean + low, 0))
    return [determinant(gradient) - 1, longest - 1, shortest - 1, (longest - shortest) / (longest + shortest)]


def _outward(mask: np.ndarray, places: np.ndarray, pixel: float) -> np.ndarray | None:
    """Unit vectors, x + iy, away from the centre of each slice's ring, and 0 in slices without one.

    None unless rings make up half of the mask.
    """
    z = (places[-1] + 1j * places[-2]).reshape(-1, *mask.shape[-2:])
    masks, result = mask.reshape(z.shape), np.zeros(z.shape, np.complex64)
    for index, own in enumerate(masks):
        if (centre := ring_centre(z[index][own], pixel)) is not None:
            result[index] = np.exp(1j * np.angle(z[index] - centre))
    return result.reshape(mask.shape) if 2 * np.count_nonzero(result[masks]) > mask.sum() else None


def ring_centre(points: np.ndarray, pixel: float) -> complex | None:
    """Of points x + iy, or None if they form no ring."""
    if len(points) < RING_SECTORS:
        return None
    # The circle that fits best, whose centre a gap or a thick wall does not move as it does the centroid.
    points = points.astype(complex)
    fit = np.linalg.lstsq(np.c_[2 * points.real, 2 * points.imag, np.ones(len(points))], np.abs(points) ** 2)[0]
    centre = complex(*fit[:2])
    radius, sectors = (
        np.abs(points - centre),
        np.unique(np.floor(np.angle(points - centre) / (2 * np.pi) * RING_SECTORS)),
    )
    hollow = radius.min() >= max(pixel, 0.25 * np.median(radius))
    return centre if hollow and len(sectors) >= RING_COVER * RING_SECTORS else None
