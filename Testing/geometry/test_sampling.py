import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from robustanatomy.geometry import Grid, Volume, reslicing, sampling
from robustanatomy.geometry.procrustes import Pose

OBLIQUE = Pose(Rotation.from_rotvec([0.3, -0.2, 0.5]).as_matrix(), np.array([[4.0, -2.0, 3.0]]))


def centres(grid):
    return grid.to_lps(np.moveaxis(np.indices(grid.shape), 0, -1))


@pytest.mark.parametrize("shape", [(5, 6, 7), (1, 6, 2), (4, 1, 1), (6, 7)])
@pytest.mark.parametrize(("sample", "order"), [(sampling.linear, 1), (sampling.nearest, 0)])
def test_sampling_equals_scipys_inside_and_beyond_the_edge(shape, sample, order):
    rng = np.random.default_rng(0)
    voxels, positions = rng.integers(0, 255, shape, np.uint8), rng.uniform(-2, 9, (len(shape), 500)).astype(np.float32)
    expected = ndimage.map_coordinates(voxels, positions, float, order, "nearest")
    assert sample(voxels, positions) == pytest.approx(expected, abs=1e-3)


def test_merging_voxels_keeps_a_ramp_in_its_place():
    grid = reslicing.placed(Grid.upright((31, 40, 50), (2.0, 1.0, 0.5)), OBLIQUE)
    view = reslicing.placed(Grid.upright((8, 8, 8), (2.0, 2.0, 2.0)), OBLIQUE)
    merged = reslicing.reduced(Volume(centres(grid) @ [1, 2, 3], grid), view)
    assert merged.grid.spacing_mm == pytest.approx([2, 2, 2])
    assert merged.voxels == pytest.approx(centres(merged.grid) @ [1, 2, 3], abs=1e-3)
