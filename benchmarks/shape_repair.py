"""Repair of label maps: sound ones, and with a ball added to or taken from every third."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from robustanatomy import shape

from .harness import Row, timed
from .shape_data import read, with_balls

FOLDERS = ("hippocampus/train/labels", "kidneys/labels", "ankles/labels")


def run(data: Path) -> Iterator[Row]:
    for folder in FOLDERS:
        truths = read(data, folder)
        for kind, given in (
            ("sound", truths),
            ("leaks", with_balls(truths, True)),
            ("gaps", with_balls(truths, False)),
        ):
            ours = timed(lambda given=given: shape.repair(given))
            results = sorted(ours.result.cases, key=lambda case: case.index)
            before, after = (
                np.array([_dice(*pair) for pair in zip(own, truths, strict=True)]) for own in (given, results)
            )
            hit = before < 1
            accuracy = f"sound cases keep Dice {after[~hit].mean():.4f}"
            if hit.any():
                first = sum(hit[case.index] for case in ours.result.cases[: hit.sum()])
                accuracy += f"; damaged {before[hit].mean():.3f} to {after[hit].mean():.3f}"
                accuracy += f", {(after < before)[hit].sum()} worse"
                accuracy += f"; {first} of the {hit.sum()} most suspect are damaged"
            yield Row(f"Repair {len(truths)} of {folder.split('/')[0]}, {kind}", accuracy, ours)


def _dice(case: shape.Case | shape.RepairedCase, truth: shape.Case) -> float:
    a, b = case.labels[0].voxels > 0, truth.labels[0].voxels > 0
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))
