"""A generated study: bones, of which the patients' have a swelling at the back of the shaft."""

from dataclasses import replace

import numpy as np

from ...geometry import Volume
from ...geometry.mesh import lengths
from ..cases import Case
from ..phantoms import sample_cases

PLACE_MM = (0.0, 9.0, 0.0)  # from the bone's centre
HEIGHT_MM, WIDTH_MM = 4.0, 7.0


def sample_study(count: int = 24, seed: int = 0) -> tuple[list[Case], dict[str, list[object]]]:
    """The cases and their covariates. Every second case is a patient; age has no effect."""
    cases = [replace(case, image=None) for case in sample_cases(count, seed, leaks=False)]
    cases[1::2] = map(_swollen, cases[1::2])
    groups: list[object] = [("control", "patient")[number % 2] for number in range(count)]
    return cases, {"group": groups, "age": np.random.default_rng(seed).integers(30, 80, count).tolist()}


def _swollen(case: Case) -> Case:
    from scipy.ndimage import distance_transform_edt

    grid, voxels = case.labels[0].grid, case.labels[0].voxels
    lps = grid.to_lps(np.moveaxis(np.indices(grid.shape), 0, -1))
    height = HEIGHT_MM * np.exp(-((lengths(lps - lps[voxels == 1].mean(axis=0) - PLACE_MM) / WIDTH_MM) ** 2) / 2)
    grown = (distance_transform_edt(voxels != 1, grid.spacing_mm) < height + grid.spacing_mm.min() / 2) & (voxels == 0)
    return replace(case, labels=(Volume(voxels + grown.astype(voxels.dtype), grid),))
