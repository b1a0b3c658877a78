"""Tables 2 and 5 of Ma et al.: the symmetric surface distance, in mm, after recovery from lost points.

A star marks a difference from rkpca at the 0.01 level, by a paired t-test.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import ttest_rel

from robustanatomy import shape
from robustanatomy.geometry.procrustes import align
from robustanatomy.parallel import thread_map

from .harness import Row
from .shape_data import kidneys, read, recoveries, without_patches, without_points

SHARES = (0, 0.1, 0.2, 0.3, 0.4, 0.5)
ANKLE_POINTS = 5148  # as in the paper


def run(data: Path) -> Iterator[Row]:
    truth, triangles = kidneys(data)
    yield from _table("Table 2, kidneys", truth, triangles, [without_points(truth, share) for share in SHARES])
    cohort = shape.correspond(read(data, "ankles/labels"), shape.CorrespondenceSettings(points=ANKLE_POINTS))
    truth, triangles = align(cohort.points, cohort.mirrored)(cohort.points), cohort.triangles
    yield from _table("Table 5, ankles", truth, triangles, [without_patches(truth, triangles, s) for s in SHARES])


def _table(title: str, truth: np.ndarray, triangles: np.ndarray, damaged: list[np.ndarray]) -> Iterator[Row]:
    def distances(result: np.ndarray) -> np.ndarray:
        return np.array(list(thread_map(lambda pair: shape.surface_distance(*pair), zip(result, truth, strict=True))))

    errors = {name: [distances(method(given)) for given in damaged] for name, method in recoveries(triangles).items()}
    yield Row(title, " | ".join(f"{share:.0%}" for share in SHARES))
    for name, row in errors.items():
        stars = [name != "rkpca" and ttest_rel(*pair).pvalue < 0.01 for pair in zip(row, errors["rkpca"], strict=True)]
        yield Row(
            name, " | ".join(f"{e.mean():.2f} ± {e.std():.2f}{'*' * int(s)}" for e, s in zip(row, stars, strict=True))
        )
