"""Whether the pictures bear out an unusual motion.

Flow, and tissue that passes through the slice, change a frame without moving anything in it, yet a registration
answers with motion. If tissue really moved, undoing that motion makes the frame look as other cycles do.
"""

from functools import reduce

import numpy as np

from ...geometry.sampling import Cells
from ...geometry.separable import blur, separable
from ..registration.level import KNOT_VOXELS
from ..registration.tracking import Registration
from ..splines import basis, per_axis

WINDOW_KNOTS = 1.5  # the deviation of the Gaussian window
DETAIL_KNOTS = 0.15  # finer differences are noise; those wider than the window are brightness
GAINS = np.array([1, 1.5], np.float32)  # where texture is weak, the registration finds only part of a motion
MOST_MISFIT = 0.2  # of the usual picture's energy; with more left over, this is other tissue and not the same moved
LEAST_IN_VIEW = 0.68  # share of a whole window; at the picture's edge, tissue that comes and goes passes for motion


def evidence(registration: Registration, normal: np.ndarray, peers: np.ndarray, at: tuple[int, ...]) -> float:
    """How many times smaller the measured motion makes the frame's difference from its peers than any usual one.

    peers are frames of other cycles; at is a frame and a knot.
    """
    frame, clip, level = at[0], registration.clip, registration.level
    knot_voxels = KNOT_VOXELS * level.size / level.spacing
    voxels, windows, bases, whole = [], [], [], 1.0
    for side, cells, knot, width in zip(
        level.shape, level.knots.cells, at[1:], WINDOW_KNOTS * knot_voxels, strict=True
    ):
        distance = np.abs(np.arange(side) - (knot - 0.5) * (side - 1) / cells) / width
        voxels.append(near := np.flatnonzero(distance <= max(2.5, distance.min())))
        windows.append(np.exp(-0.5 * distance[near] ** 2))
        bases.append(basis(side, cells)[near])
        whole *= min(np.sqrt(2 * np.pi) * width, side)
    others = registration.measured[peers]
    rare = normal[frame] + np.multiply.outer(GAINS, registration.measured[frame] - normal[frame])
    # The peers as they moved; then this frame as it seems to have, as it should have, and as each peer did.
    coefficients = np.concatenate([others, rare, normal[frame, None], others])
    own = len(others)
    frames = np.r_[peers, np.full(len(coefficients) - own, frame)]
    places = separable(bases, (coefficients + level.knots.places) / per_axis(level.spacing)).swapaxes(0, 1)
    last = per_axis(np.subtract(level.shape, 1))[:, None]
    inside = (np.abs(places - last / 2) < last / 2 + 0.25).all(axis=0)
    flat = places.clip(0, last).reshape(len(places), -1)
    low, high = np.floor(flat.min(axis=1)).astype(int), np.ceil(flat.max(axis=1)).astype(int)
    crop = clip.standardised(frames, tuple(map(slice, low, high + 1)))
    each = np.arange(len(crop)).reshape(-1, *[1] * len(places))
    patches = Cells(crop.shape[1:], places - per_axis(low)[:, None], each).read(crop)
    weight = reduce(np.multiply.outer, windows) * clip.weight[np.ix_(*voxels)]
    weight *= inside[own] & inside[own + len(rare)] & (inside[:own].mean(axis=0) > 0.5)
    if weight.sum() < LEAST_IN_VIEW * whole:
        return 0.0
    detail = blur(patches, DETAIL_KNOTS * knot_voxels) - blur(patches, WINDOW_KNOTS * knot_voxels)
    detail, weight = detail.reshape(len(detail), -1), weight.ravel()
    usual = np.median(detail[:own], axis=0)
    # Each at the contrast that suits it best, since contrast drifts tissue by tissue.
    tried = detail[own:]
    gain = (weight * tried * usual).sum(axis=1) / ((weight * tried**2).sum(axis=1) + 1e-12)
    misfit = (weight * (np.maximum(gain, 0)[:, None] * tried - usual) ** 2).sum(axis=1)
    with_event, without = misfit[: len(rare)].min(), misfit[len(rare) :].min()
    return float(without / (with_event + 1e-12)) if with_event < MOST_MISFIT * np.sum(weight * usual**2) else 0.0
