import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from robustanatomy.geometry import Grid, Volume
from robustanatomy.shape.procrustes import Pose
from robustanatomy.shape.segmentation import sampling, scales
from robustanatomy.shape.segmentation.intensity import Window
from robustanatomy.shape.segmentation.labelling import decided, label_map, painted
from robustanatomy.shape.segmentation.search import MIRROR, learn_orientations

OBLIQUE = Pose(Rotation.from_rotvec([0.3, -0.2, 0.5]).as_matrix(), np.array([[4.0, -2.0, 3.0]]))


def centres(grid):
    return grid.to_lps(np.moveaxis(np.indices(grid.shape), 0, -1))


@pytest.mark.parametrize("shape", [(5, 6, 7), (1, 6, 2), (4, 1, 1)])
@pytest.mark.parametrize(("sample", "order"), [(sampling.linear, 1), (sampling.nearest, 0)])
def test_sampling_equals_scipys_inside_and_beyond_the_edge(shape, sample, order):
    rng = np.random.default_rng(0)
    voxels, positions = rng.integers(0, 255, shape, np.uint8), rng.uniform(-2, 9, (3, 500)).astype(np.float32)
    expected = ndimage.map_coordinates(voxels, positions, float, order, "nearest")
    assert sample(voxels, positions) == pytest.approx(expected, abs=1e-3)


def test_merging_voxels_keeps_a_ramp_in_its_place():
    grid = sampling.placed(Grid.upright((31, 40, 50), (2.0, 1.0, 0.5)), OBLIQUE)
    view = sampling.placed(Grid.upright((8, 8, 8), (2.0, 2.0, 2.0)), OBLIQUE)
    merged = sampling.reduced(Volume(centres(grid) @ [1, 2, 3], grid), view)
    assert merged.grid.spacing_mm == pytest.approx([2, 2, 2])
    assert merged.voxels == pytest.approx(centres(merged.grid) @ [1, 2, 3], abs=1e-3)


def test_a_window_removes_gain_and_offset():
    values = np.random.default_rng(0).gamma(2, size=500)
    assert Window.of(900 * values + 7)(900 * values + 7) == pytest.approx(Window.of(values)(values), abs=1e-4)


def test_labels_on_a_fine_grid_follow_the_interpolated_scores():
    view = sampling.placed(Grid.upright((12, 12, 12), (2.0, 2.0, 2.0)), OBLIQUE)
    middle, grid = centres(view).mean(axis=(0, 1, 2)), Grid.upright((60, 60, 60), (0.5, 0.5, 0.5))
    depth = 7 - np.linalg.norm(centres(view) - middle, axis=-1)
    classes = decided(np.stack([20 - depth, 20 + depth], dtype=np.float32), view, grid)
    distance = np.linalg.norm(centres(grid) - middle, axis=-1)
    assert classes[distance < 6.8].all()
    assert not classes[distance > 7].any()


def test_a_part_inside_another_keeps_its_voxels_and_a_large_label_its_value():
    inner, outer = np.zeros((2, 3, 3, 3), bool)
    inner[1, 1, 1], outer[1] = True, True
    labels = label_map(painted([inner, outer]), Grid.upright((3, 3, 3)), [1000, 7]).voxels
    assert (labels[1, 1, 1], labels[1, 0, 0], labels[0, 0, 0]) == (1000, 7, 0)


@pytest.mark.parametrize("radius_mm", [3, 20, 150])
def test_levels_run_from_the_whole_organ_to_the_finest_affordable_voxels(radius_mm):
    shapes = radius_mm * np.array([[[-1, -1, -1], [1, 1, 1]]] * 3)
    grids = scales.level_grids(shapes, np.array([0.8, 0.8, 2.0]), radius_mm)
    sizes = np.cbrt([grid.voxel_mm3 for grid in grids])
    assert (sizes[:-1] / sizes[1:] <= scales.LARGEST_RATIO).all()
    assert np.prod(grids[0].shape) < 1.5 * scales.COARSE_VOXELS
    assert np.prod(grids[-1].shape) < 1.5 * scales.FINE_VOXELS
    assert np.allclose(grids[-1].spacing_mm, [2, 0.8, 0.8]) == (radius_mm < 100)


def test_each_way_that_patients_lay_gives_one_orientation():
    turns = Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.05, (9, 3))).as_matrix()
    ways = [np.eye(3), MIRROR, np.diag([-1.0, -1.0, 1.0])]
    matrices = turns @ np.repeat(ways, [4, 3, 2], axis=0)
    assert learn_orientations(Pose(1.1 * matrices, np.zeros((9, 1, 3)))) == pytest.approx(np.array(ways), abs=0.1)
