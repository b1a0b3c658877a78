"""Ten times the cases, and ten times the points. A ratio above 0.067 means under 15 times as long."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from robustanatomy import shape

from .harness import Row, Timing, timed
from .shape_data import without_points


def run(data: Path) -> Iterator[Row]:
    cases = [replace(case, image=None) for case in shape.sample_cases(300)]
    small = _steps(cases[:30], 4000)
    for name, large in (("300 cases", _steps(cases, 4000)), ("40,000 points", _steps(cases[:30], 40_000))):
        for step in small:
            growth = f"{large[step].seconds / small[step].seconds:.1f} times as long"
            yield Row(f"{step}, {name}", growth, large[step], small[step], "30 cases of 4,000 points")


def _steps(cases: list[shape.Case], points: int) -> dict[str, Timing]:
    repair = timed(lambda: shape.repair(cases, shape.RepairSettings(points=points)))
    model = timed(lambda: shape.model_of(repair.result.cohort), repeats=2)
    given, triangles = without_points(model.result.given.astype(float), 0.3), model.result.triangles
    return {
        "Correspond and repair": repair,
        "Model": model,
        "Evaluate": timed(lambda: shape.evaluate(model.result), repeats=5),
        "Recover, robust": timed(lambda: shape.recover(given, triangles)),
        "Recover, rkpca": timed(lambda: shape.recover(given, triangles, "rkpca"), repeats=3),
        "Project": timed(lambda: shape.project(model.result, cases)),
        "100 shapes along the modes": timed(lambda: [model.result.shape_at(np.ones(3)) for _ in range(100)], repeats=2),
    }
