import numpy as np
import pytest

from robustanatomy.shape.appearance import scales
from robustanatomy.shape.appearance.intensity import Window


def test_a_window_removes_gain_and_offset():
    values = np.random.default_rng(0).gamma(2, size=500)
    assert Window.of(900 * values + 7)(900 * values + 7) == pytest.approx(Window.of(values)(values), abs=1e-4)


@pytest.mark.parametrize("radius_mm", [3, 20, 150])
def test_levels_run_from_the_whole_organ_to_the_finest_affordable_voxels(radius_mm):
    shapes = radius_mm * np.array([[[-1, -1, -1], [1, 1, 1]]] * 3)
    grids = scales.level_grids(shapes, np.array([0.8, 0.8, 2.0]), radius_mm)
    sizes = np.cbrt([grid.voxel_mm3 for grid in grids])
    assert (sizes[:-1] / sizes[1:] <= scales.LARGEST_RATIO).all()
    assert np.prod(grids[0].shape) < 1.5 * scales.COARSE_VOXELS
    assert np.prod(grids[-1].shape) < 1.5 * scales.FINE_VOXELS
    assert np.allclose(grids[-1].spacing_mm, [2, 0.8, 0.8]) == (radius_mm < 100)
