import numpy as np
from scipy.spatial.transform import Rotation

from robustanatomy.geometry import Grid, reslicing
from robustanatomy.geometry.procrustes import Pose
from robustanatomy.shape.segmentation.labelling import decided, label_map, painted

OBLIQUE = Pose(Rotation.from_rotvec([0.3, -0.2, 0.5]).as_matrix(), np.array([[4.0, -2.0, 3.0]]))


def centres(grid):
    return grid.to_lps(np.moveaxis(np.indices(grid.shape), 0, -1))


def test_labels_on_a_fine_grid_follow_the_interpolated_scores():
    view = reslicing.placed(Grid.upright((12, 12, 12), (2.0, 2.0, 2.0)), OBLIQUE)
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
