"""Table 6 of Ma et al. on the hippocampi: one appearance, constrained by each of the seven shape models."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import ttest_rel

from robustanatomy import shape
from robustanatomy.parallel import thread_map

from .harness import Row
from .segmentation_data import read_split, whole


def run(data: Path) -> Iterator[Row]:
    training, unseen = read_split(data, "hippocampus", "train"), read_split(data, "hippocampus", "test")
    cohort, default = shape.correspond(training), shape.build_model(training)
    scores = {}
    for method in shape.METHODS:
        model = replace(shape.model_of(cohort, shape.ModelSettings(method=method)), appearance=default.appearance)
        scores[method] = _scores(model, unseen, refine=False)
    scores["robust, refined"] = _scores(default, unseen, refine=True)
    for name, own in scores.items():
        cells = [
            f"{measure} {values.mean():.3f} ± {values.std():.3f} ({values.min():.3f} to {values.max():.3f})"
            for measure, values in zip(("Dice", "Hausdorff mm", "volumetric similarity"), own.T, strict=True)
        ]
        if name != "robust":
            cells.append(f"p = {ttest_rel(own[:, 0], scores['robust'][:, 0]).pvalue:.1g} against robust's Dice")
        yield Row(f"Segment {len(unseen)} hippocampi: {name}", "; ".join(cells))


def _scores(model: shape.ShapeModel, cases: list[shape.Case], refine: bool) -> np.ndarray:
    settings = shape.SegmentationSettings(refine=refine, least_quality=0)

    def score(case: shape.Case) -> tuple[float, float, float]:
        (both,) = shape.overlap(whole(shape.segment(model, case.image, settings).labels), whole(case.labels[0]))
        return both.dice, both.hausdorff_mm, both.volumetric_similarity

    return np.array(list(thread_map(score, cases)))
