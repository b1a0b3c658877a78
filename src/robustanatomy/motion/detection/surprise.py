"""How unusual a residual is, for its place and for its phase of the cycle."""

import numpy as np

from ...parallel import batches
from ..registration.sampling import blur

PEERS = 12  # frames of other cycles that stand for "the same phase"
PEER_CYCLES = 20  # either way, so that the search is linear in the length of the clip
POOLING_KNOTS = 1.0  # real motion is shared by neighbouring knots and frames; much noise is not
LEAST_NOISE_PIXELS = 0.02  # interpolation alone errs this much
ORDINARY = 6.0  # times a place's median power: anything above counts as no more towards its noise
PEER_CAP = 25.0  # likewise for one peer, so that an event does not hide another at the same phase
ROUNDNESS = 0.1  # share of a place's noise assumed in every direction


def find_peers(scores: np.ndarray, period: float) -> np.ndarray:
    """For each frame, the frames of other cycles whose motion is most like its own: (frames, peers)."""
    count, norms = len(scores), (scores**2).sum(axis=1)
    wanted, reach = max(2, min(PEERS, count // 8)), int(PEER_CYCLES * period)
    peers = []
    for some in batches(count, 256):
        near = np.arange(max(0, some.start - reach), min(count, some.stop + reach))
        distance = norms[near] - 2 * scores[some] @ scores[near].T
        distance[np.abs(np.arange(count)[some, None] - near) <= period / 2] = np.inf
        peers.append(near[np.argpartition(distance, wanted, axis=1)[:, :wanted]])
    return np.concatenate(peers)


def pooled(residual: np.ndarray) -> np.ndarray:
    smooth = blur(residual, POOLING_KNOTS)
    result = 2 * smooth
    result[1:] += smooth[:-1]
    result[:-1] += smooth[1:]
    result *= 0.25
    return result


def surprise(residual: np.ndarray, peers: np.ndarray) -> np.ndarray:
    """A pooled residual (frames, 2, knot rows, knot cols) in deviations: (frames, knot rows, knot cols)."""
    from scipy import sparse

    x, y = residual[:, 0], residual[:, 1]
    xx, xy, yy = x * x, x * y, y * y
    power = xx + yy
    ordinary = ORDINARY * (np.median(power[:: 1 + len(power) // 100], axis=0) + LEAST_NOISE_PIXELS**2)
    share = ordinary / np.maximum(power, ordinary) / len(power)
    # Along an edge, motion is far less certain than across it.
    noise_xx, noise_xy, noise_yy = (np.einsum("t...,t...->...", share, each) for each in (xx, xy, yy))
    extra = ROUNDNESS * (noise_xx + noise_yy) + LEAST_NOISE_PIXELS**2
    noise_xx, noise_yy = noise_xx + extra, noise_yy + extra
    squared = (noise_yy * xx - 2 * noise_xy * xy + noise_xx * yy) / (noise_xx * noise_yy - noise_xy**2)
    # Registration errors repeat with the cycle.
    count, wanted = peers.shape
    average = sparse.csr_array(
        (np.full(peers.size, 0.5 / wanted, np.float32), peers.ravel(), np.arange(count + 1) * wanted), (count, count)
    )
    at_this_phase = (average @ np.minimum(squared, PEER_CAP).reshape(count, -1)).reshape(squared.shape)
    return np.sqrt(np.maximum(squared, 0) / np.maximum(blur(at_this_phase, POOLING_KNOTS), 1))
