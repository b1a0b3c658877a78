"""Permutation tests of one term, for whole responses and for each point.

The term is residualised on the other columns, shuffled, and residualised again (the scheme of Smith, in Winkler et al.
2014), so the shapes stay as they are and a batch of shuffles is one matrix product. Each statistic is the sum of
squares that the term explains, over what the same cases would give by chance. That studentising keeps the error rate
where a small group varies more than a large one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...geometry.mesh import dot
from ...parallel import batches, run_all
from ...progress import Progress, silent

SHUFFLE_BATCH, POINT_BATCH = 250, 256  # their products fit the processor's cache
TIE = 1 - 1e-4  # a shuffle that repeats the observed arrangement must count, however single precision rounds it
FLAT = 1e-6  # of the mean variance; keeps a direction in which a point never moves from being magnified


@dataclass(frozen=True, eq=False)
class Outcome:
    p: np.ndarray  # for each whole response
    overall_p: float  # for the first of them and the points together
    point_p: np.ndarray  # (p,), against the largest statistic of each shuffle
    pillai: np.ndarray  # (p,), Pillai's trace


@dataclass(frozen=True, eq=False)
class Shuffler:
    tested: np.ndarray  # (n, q)
    nuisance: np.ndarray  # (n, r), orthonormal
    blocks: np.ndarray | None  # (n,); with these, whole blocks change sign and nothing is permuted
    count: int
    seed: int

    def residual(self, values: np.ndarray) -> np.ndarray:
        return values - self.nuisance @ (self.nuisance.T @ values)

    def test(self, wholes: Sequence[np.ndarray], points: np.ndarray, progress: Progress = silent) -> Outcome:
        """Wholes are (n, any), and points (n, p, 3)."""
        grams = [rows @ rows.T for rows in map(self.residual, wholes)]
        pieces = _whitened(self.residual(points.reshape(len(points), -1)).reshape(points.shape))

        def largest(some: slice) -> np.ndarray:
            bases = self._bases(self._shuffled(some))
            peaks = np.max([_at_points(bases, *piece)[1].max(axis=1) for piece in pieces], axis=0)
            return np.array([*(_of_whole(bases, gram) for gram in grams), peaks])

        *nulls, peaks = np.hstack(run_all(largest, batches(self.count, SHUFFLE_BATCH), "Permuting", progress))
        basis = self._bases(self.residual(self.tested)[None])
        pillai, observed = np.hstack([np.vstack(_at_points(basis, *piece)) for piece in pieces])
        own = [_of_whole(basis, gram) for gram in grams]
        p = [_p(value, null)[0] for value, null in zip(own, nulls, strict=True)]
        overall_p = _combined(np.append(own[0], nulls[0]), np.append(observed.max(), peaks))
        return Outcome(np.array(p), overall_p, _p(observed, peaks), pillai)

    def _shuffled(self, some: slice) -> np.ndarray:
        rng, count = np.random.default_rng([self.seed, some.start]), some.stop - some.start
        tested = self.residual(self.tested)
        if self.blocks is None:
            return tested[rng.permuted(np.tile(np.arange(len(tested)), (count, 1)), axis=1)]
        return tested * rng.choice([-1, 1], (count, self.blocks.max() + 1))[:, self.blocks, None]

    def _bases(self, tested: np.ndarray) -> np.ndarray:
        """(b, q, n), orthonormal, from (b, n, q)."""
        return np.ascontiguousarray(np.linalg.qr(self.residual(tested))[0].swapaxes(1, 2))


def _whitened(points: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each batch of m points, its coordinates (n, 3 m) at a scatter of 1, and their squared lengths (n, m)."""
    rows = points.transpose(1, 2, 0)
    scatter = rows @ rows.swapaxes(1, 2)
    scatter += np.eye(3) * (FLAT * np.trace(scatter.mean(axis=0)) + 1e-18)
    white = (np.linalg.inv(np.linalg.cholesky(scatter)) @ rows).astype(np.float32).T
    pieces = (np.ascontiguousarray(white[..., some]) for some in batches(len(rows), POINT_BATCH))
    return [(piece.reshape(len(piece), -1), (piece**2).sum(axis=1) + 1e-12) for piece in pieces]


def _at_points(bases: np.ndarray, coordinates: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(b, m) each: Pillai's trace, and the same studentised."""
    bases = bases.astype(np.float32)
    products = (bases.reshape(-1, len(squares)) @ coordinates).reshape(len(bases), -1, squares.shape[1])
    explained = np.einsum("bkm,bkm->bm", products, products)
    return explained, explained / ((bases**2).sum(axis=1) @ squares)


def _of_whole(bases: np.ndarray, gram: np.ndarray) -> np.ndarray:
    products = (bases.reshape(-1, len(gram)) @ gram).reshape(bases.shape)
    return dot(products, bases).sum(axis=1) / ((bases**2).sum(axis=1) @ np.diag(gram) + 1e-300)


def _p(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    return (1 + len(null) - np.searchsorted(np.sort(null), TIE * observed)) / (1 + len(null))


def _combined(*statistics: np.ndarray) -> float:
    """Tippett's rule: how often the lesser p is as small as in the observed arrangement, which comes first."""
    least = np.min([len(own) - np.searchsorted(np.sort(own), TIE * own) for own in statistics], axis=0)
    return float(np.mean(least <= least[0]))
