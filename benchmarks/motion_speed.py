"""Each step of a decomposition, and the whole, beside the tools that do the same."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from robustanatomy import lowrank, motion
from robustanatomy.motion.beltrami.coefficient import bounded

from . import motion_peers as peers
from .harness import Row, Timing, timed
from .motion_data import real_clip, sunnybrook

SAMPLED_FRAMES = 24  # a peer that treats each frame alone is timed on this many, and its time scaled up


def run(data: Path) -> Iterator[Row]:
    heart = real_clip(data, "heart_free_breathing")
    square = heart[30:461, 17:117, 17:117]
    clips = {
        "heart": square,
        "liver": real_clip(data, "liver_regular"),
        "lung": real_clip(data, "lung")[:, 7:263, 7:263],
    }
    for name, frames in {**clips, "gated heart": sunnybrook(data)[0][:, 5]}.items():
        ours = timed(lambda frames=frames: motion.register(frames, reference=0), 3)
        for peer in (peers.dis_flow, peers.demons):
            theirs = _scaled(lambda some, peer=peer: peer(some, 0), frames)
            folds = [motion.count_folds(field[:SAMPLED_FRAMES], (1, 1)) for field in (ours.result, theirs.result)]
            yield Row(
                f"register {name} {frames.shape}", f"folds {folds[0]} and {folds[1]}", ours, theirs, peer.__name__
            )

    mu = motion.descriptor(motion.register(square), (1, 1))
    ours, theirs = timed(lambda: motion.rebuild(bounded(mu), (1, 1)), 3), _scaled(peers.beltrami_by_splu, bounded(mu))
    difference = np.abs(ours.result[:SAMPLED_FRAMES] - theirs.result).max()
    yield Row("Beltrami solve, 100 x 100", f"within {difference:.1g} px", ours, theirs, "splu")

    matrix = np.ascontiguousarray(mu.reshape(len(mu), -1).T)
    ours, theirs = (
        timed(lambda: lowrank.robust_pca(matrix), 2),
        timed(lambda: peers.pyrpca(matrix.astype(complex), 1e-5)),
    )
    low_rank, sparse = (
        np.linalg.norm(mine - other) / np.linalg.norm(other)
        for mine, other in zip((ours.result.low_rank, ours.result.sparse), theirs.result, strict=True)
    )
    yield Row(f"robust PCA {matrix.shape}", f"parts within {low_rank:.1g} and {sparse:.1g}", ours, theirs, "pyrpca")

    chain = _peer_chain(heart)
    for method in ("robust", "paper"):
        ours = timed(lambda method=method: motion.decompose(heart, method=method), 2)
        yield Row(
            f"decompose {heart.shape}, {method}", f"folds {ours.result.folds}", ours, chain, "demons + pyrpca + splu"
        )


def _scaled(job, frames: np.ndarray) -> Timing:
    some = frames[:SAMPLED_FRAMES]
    timing = timed(lambda: job(some), 2)
    return replace(timing, seconds=timing.seconds * len(frames) / len(some))


def _peer_chain(frames: np.ndarray) -> Timing:
    def chain() -> list[np.ndarray]:
        mu = motion.descriptor(peers.demons(frames, len(frames) // 2), (1, 1))
        parts = peers.pyrpca(mu.reshape(len(mu), -1).T, 1e-4)
        return [peers.beltrami_by_splu(bounded(part.T.reshape(mu.shape))) for part in parts]

    return timed(chain)
