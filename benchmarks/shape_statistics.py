"""Permutation tests beside nilearn's permuted_ols, and at full size."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from nilearn.mass_univariate import permuted_ols
from scipy.spatial import ConvexHull

from robustanatomy import shape
from robustanatomy.geometry.mesh import unit
from robustanatomy.shape.statistics.superimposition import superimposed

from .harness import Row, timed
from .shape_data import kidneys, swelling

PERMUTATIONS = 2000


def run(data: Path) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    ball = unit(rng.normal(size=(10_000, 3)))
    points, triangles = 30 * ball + rng.normal(size=(300, *ball.shape)), ConvexHull(ball).simplices
    covariates, settings = {"group": np.arange(300) % 2, "age": rng.random(300)}, {"permutations": 10_000}
    large = timed(lambda: shape.regress(points, triangles, covariates, "group", shape.RegressionSettings(**settings)))
    yield Row("300 cases of 10,000 points, 10,000 permutations", ours=large)

    points, triangles = kidneys(data)
    group, age = np.arange(len(points)) % 2, rng.random(len(points))
    height, shift = swelling(points.mean(axis=0), triangles, rng)
    points = superimposed(points + group[:, None, None] * 20 * shift, None, keep_size=False)
    settings = shape.RegressionSettings(permutations=PERMUTATIONS)
    ours = timed(lambda: shape.regress(points, triangles, {"group": group, "age": age}, "group", settings), repeats=3)
    given = (group[:, None], points.reshape(len(points), -1), age[:, None])
    peers = [
        timed(lambda jobs=jobs: permuted_ols(*given, n_perm=PERMUTATIONS, random_state=0, n_jobs=jobs), repeats=2)
        for jobs in (1, 2)
    ]
    peer = min(peers, key=lambda one: one.seconds)
    found = [ours.result.point_p <= 0.05, 10 ** -peer.result["logp_max_t"].reshape(-1, 3).max(axis=1) <= 0.05]
    counts = [f"{own.sum()} points, {(height[own] > 0.02).sum()} in the swelling" for own in found]
    accuracy = f"{counts[0]}; peer {counts[1]}; {(found[0] & found[1]).sum()} shared"
    yield Row(f"Test 30 kidney pairs, {PERMUTATIONS:,} permutations", accuracy, ours, peer, "nilearn")
