"""Where the kernel gains: single organs, a mixed cohort, and a joint that moves."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from robustanatomy import shape
from robustanatomy.geometry.procrustes import align
from robustanatomy.shape.model.cross_validation import choose_width, held_out_distance
from robustanatomy.shape.model.kernel import Span

from .harness import Row
from .shape_data import read

SETTINGS = shape.CorrespondenceSettings(points=1500)
MODES = 10


def run(data: Path) -> Iterator[Row]:
    for name, folder in (("Kidneys", "kidneys/labels"), ("Hippocampi", "hippocampus/train/labels")):
        yield _row(name, shape.correspond(read(data, folder), SETTINGS))
    ankles = shape.correspond(read(data, "ankles/labels"), SETTINGS)
    yield _row("Ankles", ankles)
    sound = replace(ankles, mirrored=np.zeros(len(ankles.names), bool))
    points = align(ankles.repaired, ankles.mirrored)(ankles.repaired)
    talus, fibula = ankles.part_of_point == 2, ankles.part_of_point == 1
    for degrees in (30, 70):
        moved = points.copy()
        for own, angle in zip(moved, np.linspace(-degrees, degrees, len(moved)), strict=True):
            pivot = own[talus].mean(axis=0)
            own[talus] = Rotation.from_euler("x", angle, degrees=True).apply(own[talus] - pivot) + pivot
        yield _row(f"Ankles, the talus turned by up to {degrees} degrees", replace(sound, points=moved, repaired=moved))
    moved = points.copy()
    moved[0::3, fibula] += [0, 20, 0]
    moved[1::3, talus] += [0, 0, -20]
    yield _row("Ankles of three kinds: sound, or one bone 20 mm out", replace(sound, points=moved, repaired=moved))


def _row(name: str, cohort: shape.Cohort) -> Row:
    chosen = shape.model_of(cohort)
    coordinates = Span.of(chosen.shapes).coordinates
    width, cells = choose_width(coordinates, allow_linear=False), []
    for own in (np.inf, width):
        plain = replace(chosen, method="kpca", kernel_width=own, mode_count=MODES)
        (result,) = shape.evaluate(plain, shape.EvaluationSettings(modes=MODES)).methods
        cells.append((held_out_distance(coordinates, own), result.specificity_mm[-1], result.generalisation_mm[-1]))
    measures = zip(("unseen shape to nearest sample", "specificity", "generalisation"), *cells, strict=True)
    figures = "; ".join(f"{what} {linear:.2f} / {kernel:.2f}" for what, linear, kernel in measures)
    choice = "linear" if np.isinf(chosen.kernel_width) else "the kernel"
    return Row(name, f"linear / kernel of width {width:g}, mm: {figures}; robust takes {choice}")
