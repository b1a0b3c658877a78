"""A few frames that stand for a clip: the way from the reference to each, and how they make up all the others.

The way leads through frames that look alike, whenever they were taken. So it stays short in a clip of many cycles,
and errors cannot add up over time.
"""

from dataclasses import dataclass

import numpy as np

FEWEST_KEYS, MOST_KEYS, FRAMES_PER_KEY = 10, 48, 25
FAR = 0.12  # of the farthest frame's squared distance; a frame that is so far from every key becomes one
DETOUR = 8.0  # a link costs its distance to this power, which prefers several short links to a long one
RIDGE = 0.01  # the share of a frame's looks that is taken for noise


@dataclass(frozen=True, eq=False)
class KeyFrames:
    frames: np.ndarray  # the reference first, and each after its parent
    parents: np.ndarray  # for each, an index into frames
    links: np.ndarray  # for each, the number of links from the reference
    shares: np.ndarray  # (all frames, keys): the mix of key frames that looks like each frame

    @classmethod
    def of(cls, thumbnails: np.ndarray, reference: int) -> "KeyFrames":
        count = len(thumbnails)
        centred = (thumbnails - thumbnails.mean(axis=0)).astype(float)
        norms = np.vecdot(centred, centred)
        rows: list[np.ndarray] = []
        keys, nearest = [reference], np.full(count, np.inf)
        for number in range(min(count, MOST_KEYS)):
            if number >= FEWEST_KEYS + count // FRAMES_PER_KEY and nearest.max() <= FAR * rows[0].max():
                break
            rows.append(np.maximum(norms + norms[keys[-1]] - 2 * centred @ centred[keys[-1]], 0))
            nearest = np.minimum(nearest, rows[-1])
            nearest[keys[-1]] = -1
            keys.append(int(np.argmax(nearest >= 0.999 * nearest.max())))  # rounding does not decide between twins
        frames, squares = np.array(keys[:-1]), np.array(rows)
        order, parents, links = _shortest_ways(squares[:, frames] ** (DETOUR / 2))
        frames, squares = frames[order], squares[order]
        likeness = np.exp(-squares / (2 * squares[:, frames].mean() + 1e-12))
        shares = np.linalg.solve(likeness[:, frames] + RIDGE * np.eye(len(frames)), likeness).T
        shares += (1 - shares.sum(axis=1, keepdims=True)) / len(frames)
        shares[frames] = np.eye(len(frames))
        return cls(frames, np.argsort(order)[parents[order]], links[order], shares.astype(np.float32))


def _shortest_ways(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From the first node: all nodes with parents before children, each one's parent, and its number of links."""
    total, (parents, links) = costs[0], np.zeros((2, len(costs)), int)
    for _ in costs:
        through = total[:, None] + costs
        shorter = through.min(axis=0) < total
        total, parents = through.min(axis=0), np.where(shorter, through.argmin(axis=0), parents)
    for _ in costs:
        links[1:] = links[parents[1:]] + 1
    return np.argsort(links, kind="stable"), parents, links
