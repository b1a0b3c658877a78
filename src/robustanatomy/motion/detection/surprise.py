"""How unusual a residual is, for its place and for its phase of the cycle."""

import math
from dataclasses import dataclass

import numpy as np

from ...parallel import batches
from ..registration.level import KNOT_VOXELS, PyramidLevel

PEERS = 12  # frames of other cycles that stand for "the same phase"
PEER_CYCLES = 20  # either way, so that the search is linear in the length of the clip
# An event is sought at this size and length, as deviations in shares of the view and of the cycle.
VIEW_SHARE, CYCLE_SHARE = 1 / 34, 1 / 24
LEAST_NOISE_VOXELS = 0.02  # interpolation alone errs this much
ORDINARY = 6.0  # times a place's median power: anything above counts as no more towards its noise
PEER_CAP = 25.0  # likewise for one peer, so that an event does not hide another at the same phase
ROUNDNESS = 0.25  # share of a place's noise assumed in every direction


@dataclass(frozen=True, eq=False)
class Scale:
    """The extent of an event, which enlarging a clip or adding frames to it leaves as it is."""

    level: PyramidLevel
    period: float

    @property
    def knots(self) -> float:
        view = math.sqrt(np.prod(np.sort(self.level.knots.extent)[-2:]))
        return max(VIEW_SHARE * view / (KNOT_VOXELS * self.level.size), 1.0)

    @property
    def frames(self) -> float:
        return max(CYCLE_SHARE * self.period, 0.7)

    def pooled(self, residual: np.ndarray) -> np.ndarray:
        """Real motion is shared by neighbouring knots and frames; much noise is not."""
        from scipy import ndimage

        return ndimage.gaussian_filter1d(
            self.level.widened(residual, self.knots), self.frames, 0, mode="constant", truncate=2.5
        )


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


def surprise(residual: np.ndarray, peers: np.ndarray, scale: Scale) -> tuple[np.ndarray, np.ndarray]:
    """A pooled residual (frames, axes, *knots) in deviations, (frames, *knots); and each knot's noise, as a length."""
    from scipy import sparse

    axes, least = residual.shape[1], (LEAST_NOISE_VOXELS * scale.level.size) ** 2
    power = np.einsum("fa...,fa...->f...", residual, residual)
    ordinary = ORDINARY * (np.median(power[:: 1 + len(power) // 100], axis=0) + least)
    share = ordinary / np.maximum(power, ordinary) / len(power)
    # Along an edge, motion is far less certain than across it.
    noise = np.einsum("fa...,fb...->...ab", residual * share[:, None], residual)
    total = np.trace(noise, axis1=-2, axis2=-1)
    noise += (ROUNDNESS * total + least)[..., None, None] * np.eye(axes, dtype=np.float32)
    whitening = np.ascontiguousarray(np.moveaxis(np.linalg.inv(np.linalg.cholesky(noise)), (-2, -1), (0, 1)))
    white = np.einsum("ab...,fb...->fa...", whitening, residual)
    squared = np.einsum("fa...,fa...->f...", white, white)
    # Registration errors repeat with the cycle.
    count, wanted = peers.shape
    shares = np.full(peers.size, 1 / axes / wanted, np.float32)
    average = sparse.csr_array((shares, peers.ravel(), np.arange(count + 1) * wanted), (count, count))
    at_this_phase = (average @ np.minimum(squared, PEER_CAP).reshape(count, -1)).reshape(squared.shape)
    scores = np.sqrt(squared / np.maximum(scale.level.widened(at_this_phase, scale.knots), 1))
    return scores, np.sqrt(total / axes + least)
