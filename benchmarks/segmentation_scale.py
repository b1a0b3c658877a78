"""Finding organs in a 512 x 512 x 300 CT, and in one of a tenth the size."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

from robustanatomy import shape
from robustanatomy.geometry import Grid, Volume

from .harness import Row, timed
from .segmentation_data import dice_summary, read_split

FIELD_MM = np.array([375.0, 500.0, 500.0])
SMALL, LARGE = (139, 238, 238), (300, 512, 512)
AIR = -1024


def run(data: Path) -> Iterator[Row]:
    training, case = read_split(data, "head_neck", "train"), read_split(data, "head_neck", "test")[0]
    built = timed(lambda: shape.build_model(training))
    yield Row(f"Build a model with appearance from {len(training)} head and neck scans", ours=built)
    shape.segment(built.result, case.image)  # loads scipy
    small, large = (timed(partial(shape.segment, built.result, _enlarged(case.image, size))) for size in (SMALL, LARGE))
    accuracy = dice_summary([large.result.labels], [case.labels[0]])
    yield Row("Find four organs in 512 x 512 x 300 voxels", accuracy, large, small, "a tenth of the voxels")
    empty = Volume(np.random.default_rng(0).integers(-100, 100, LARGE, np.int16), large.result.labels.grid)
    absent = timed(lambda: shape.segment(built.result, empty))
    yield Row("Search as many voxels of noise", absent.result.finding, absent)


def _enlarged(image: Volume, size: tuple[int, ...]) -> Volume:
    """The scan off centre in a clinical field of view, at that many voxels."""
    step = FIELD_MM / size / image.grid.spacing_mm
    first = -0.3 * (FIELD_MM / image.grid.spacing_mm - image.grid.shape)
    voxels = ndimage.affine_transform(image.voxels, step, first, size, order=1, cval=AIR)
    matrix = image.grid.index_to_lps * [*step[::-1], 1]
    matrix[:3, 3] = image.grid.to_lps(first)
    return Volume(voxels, Grid(size, matrix))
