"""How often a test of real kidneys finds a difference where there is none. The stated rate is 5%."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull

from robustanatomy import shape
from robustanatomy.geometry.mesh import farthest_points, unit
from robustanatomy.shape.statistics.superimposition import superimposed

from .harness import Row
from .shape_data import kidneys, swelling

TRIALS, POINTS = 1000, 300  # a rate of 5% is then known to 0.7%
Trial = tuple[np.ndarray, dict[str, np.ndarray], np.ndarray | None]  # points, covariates with x to test, subjects


def run(data: Path) -> Iterator[Row]:
    points, triangles = kidneys(data)
    rng, some = np.random.default_rng(0), farthest_points(points.mean(axis=0), POINTS)
    bumps = [swelling(points.mean(axis=0), triangles, rng)[1][some] for _ in range(50)]
    points = superimposed(points[:, some], None, keep_size=False)
    any_triangles = ConvexHull(unit(points.mean(axis=0))).simplices  # no p depends on them
    for name, draw in _designs(points, bumps, rng).items():
        found = []
        for seed in range(TRIALS):
            drawn, covariates, subjects = draw()
            # The shapes are at one size already. Scaling a group that varies more would shrink its mean, for real.
            settings = shape.RegressionSettings(
                size="keep" if "varies" in name else "remove", permutations=199, seed=seed
            )
            test = shape.regress(drawn, any_triangles, covariates, "x", settings, subjects=subjects)
            contrasts = min(one.point_p.min() for one in test.contrasts)
            found.append(np.array([test.p, test.point_p.min(), contrasts, test.overall_p]) <= 0.05)
        rates = zip(("whole shape", "any point", "any contrast's map", "answer"), np.mean(found, 0), strict=True)
        yield Row(name, ", ".join(f"{what} {rate:.1%}" for what, rate in rates))


def _designs(points: np.ndarray, bumps: list[np.ndarray], rng: np.random.Generator) -> dict[str, Callable[[], Trial]]:
    mean = points.mean(axis=0)

    def varied(count: int) -> np.ndarray:
        """Deviations of real cases, either way, so that their true mean is zero."""
        return (points - mean)[rng.choice(len(points), count, count > len(points))] * rng.choice([-1, 1], (count, 1, 1))

    def groups(*sizes: int, spread: float = 1) -> Trial:
        x = np.repeat(list("abc")[: len(sizes)], sizes)
        if spread == 1:
            return rng.permutation(points)[: len(x)], {"x": x}, None
        return mean + varied(len(x)) * np.where(x == x[-1], spread, 1)[:, None, None], {"x": x}, None

    def bystander() -> Trial:
        group = np.arange(len(points)) % 2
        drawn = rng.permutation(points) + group[:, None, None] * 15 * bumps[rng.integers(len(bumps))]
        return drawn, {"x": group + rng.normal(0, 0.4, len(group)), "group": group}, None

    def repeated(scans: np.ndarray, within: bool) -> Trial:
        subjects = np.repeat(np.arange(len(scans)), scans)
        drawn = rng.permutation(points)[subjects] + 0.3 * varied(len(subjects))
        visits = np.concatenate(list(map(np.arange, scans)))
        return drawn, {"x": visits if within else subjects % 2}, subjects

    return {
        "15 against 15": lambda: groups(15, 15),
        "5 against 5": lambda: groups(5, 5),
        "24 against 6": lambda: groups(24, 6),
        "Three groups of 15, 10 and 5": lambda: groups(15, 10, 5),
        "A skewed covariate, adjusted for another": lambda: (
            points,
            {"x": rng.lognormal(size=len(points)), "z": rng.lognormal(size=len(points))},
            None,
        ),
        "A bystander of a true difference, adjusted": bystander,
        "12 pairs": lambda: repeated(np.full(12, 2), within=True),
        "2 to 4 visits of 10 subjects": lambda: repeated(rng.integers(2, 5, 10), within=True),
        "Groups of 8 subjects with 1 to 3 scans": lambda: repeated(rng.integers(1, 4, 16), within=False),
        "22 against 8 whose shape varies twice as much": lambda: groups(22, 8, spread=2),
        "15 against 15 whose shape varies twice as much": lambda: groups(15, 15, spread=2),
        "22 against 8 whose shape varies half as much": lambda: groups(22, 8, spread=0.5),
    }
