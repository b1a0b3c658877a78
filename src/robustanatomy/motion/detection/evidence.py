"""Whether the pictures bear out an unusual motion.

Flow, and tissue that passes through the slice, change a frame without moving anything in it, yet a registration
answers with motion. If tissue really moved, undoing that motion makes the frame look as other cycles do.
"""

import numpy as np

from ..registration.pyramid import Registration
from ..registration.sampling import Sampler, blur, separable

WINDOW_KNOTS = 1.5  # the deviation of the Gaussian window
DETAIL_KNOTS = 0.15  # finer differences are noise; those wider than the window are brightness
GAINS = np.array([1, 1.5], np.float32)  # where texture is weak, the registration finds only part of a motion
MOST_MISFIT = 0.2  # of the usual picture's energy; with more left over, this is other tissue and not the same moved
LEAST_IN_VIEW = 0.68  # share of a whole window; at the picture's edge, tissue that comes and goes passes for motion


def evidence(registration: Registration, normal: np.ndarray, peers: np.ndarray, at: tuple[int, int, int]) -> float:
    """How many times smaller the measured motion makes the frame's difference from its peers than any usual one.

    peers are frames of other cycles; at is a frame, a knot row and a knot column.
    """
    frame, clip = at[0], registration.clip
    grid = registration.grid
    windows, bases = [], []
    for basis, knot, step in zip((grid.down, grid.across), at[1:], grid.step, strict=True):
        distance = np.abs(np.arange(len(basis)) / step - knot + 0.5) / WINDOW_KNOTS
        near = np.flatnonzero(distance < 2.5)
        windows.append((near, np.exp(-0.5 * distance[near] ** 2)))
        bases.append(basis[near])
    (rows, down), (cols, across) = windows
    others = registration.measured[peers]
    rare = normal[frame] + GAINS[:, None, None, None] * (registration.measured[frame] - normal[frame])
    # The peers as they moved; then this frame as it seems to have, as it should have, and as each peer did.
    coefficients = np.concatenate([others, rare, normal[frame, None], others])
    own = len(others)
    frames = np.r_[peers, np.full(len(coefficients) - own, frame)]
    shift = separable(bases[0], coefficients * registration.zoom, bases[1])
    row, col = shift[:, 1] + rows[:, None], shift[:, 0] + cols
    (top, bottom), (left, right) = (
        np.clip([np.floor(each.min()), np.ceil(each.max())], 0, side - 1).astype(int)
        for each, side in zip((row, col), clip.shape, strict=True)
    )
    crop = clip.standardised(frames, np.s_[top : bottom + 1, left : right + 1])
    patches, inside = Sampler(crop).at(row - top, col - left)
    weight = (
        np.outer(down, across)
        * clip.weight[rows[:, None], cols]
        * inside[own]
        * inside[own + len(rare)]
        * (inside[:own].mean(axis=0) > 0.5)
    )
    if weight.sum() < LEAST_IN_VIEW * 2 * np.pi * WINDOW_KNOTS**2 * grid.step.prod():
        return 0.0
    step = float(grid.step.mean())
    detail = blur(patches, DETAIL_KNOTS * step) - blur(patches, WINDOW_KNOTS * step)
    usual = np.median(detail[:own], axis=0)
    # Each at the contrast that suits it best, since contrast drifts tissue by tissue.
    tried = detail[own:]
    gain = (weight * tried * usual).sum(axis=(1, 2)) / ((weight * tried**2).sum(axis=(1, 2)) + 1e-12)
    misfit = (weight * (np.maximum(gain, 0)[:, None, None] * tried - usual) ** 2).sum(axis=(1, 2))
    with_event, without = misfit[: len(rare)].min(), misfit[len(rare) :].min()
    return float(without / (with_event + 1e-12)) if with_event < MOST_MISFIT * np.sum(weight * usual**2) else 0.0
