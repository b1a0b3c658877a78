"""The labelled scans that the segmentation benchmarks share."""

from pathlib import Path

import numpy as np

from robustanatomy import io, shape
from robustanatomy.geometry import Volume


def read_split(data: Path, organ: str, split: str) -> list[shape.Case]:
    folder = data / "shapes" / organ / split
    return list(io.read_cohort(sorted((folder / "labels").iterdir()), folder / "images"))


def whole(labels: Volume) -> Volume:
    return Volume((labels.voxels > 0).astype(np.uint8), labels.grid)


def dice_summary(results: list[Volume], truths: list[Volume]) -> str:
    pairs = list(zip(results, truths, strict=True))
    merged = np.mean([shape.overlap(whole(result), whole(truth))[0].dice for result, truth in pairs])
    apart = np.mean([label.dice for pair in pairs for label in shape.overlap(*pair)])
    return f"Dice {merged:.3f} whole, {apart:.3f} per label"
