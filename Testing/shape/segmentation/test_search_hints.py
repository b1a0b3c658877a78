from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robustanatomy.geometry.procrustes import Pose
from robustanatomy.shape import Surface
from robustanatomy.shape.appearance.levels import OrganFrame
from robustanatomy.shape.segmentation.search import MIRROR, learn_orientations
from robustanatomy.shape.segmentation.search_hints import orientation_rounds


@pytest.mark.parametrize(("second_centre", "mirrors"), [((-40, 0, 5), False), ((30, 0, 60), True)])
def test_a_left_and_right_pair_is_never_mirrored_since_that_would_swap_its_labels(second_centre, mirrors):
    cloud = np.random.default_rng(0).normal(0, 8, (50, 3))
    points = np.concatenate([cloud + np.array(centre) for centre in ((40, 0, 0), second_centre)])
    frame = OrganFrame(Surface(points - points.mean(axis=0), np.zeros((1, 3), int)), np.repeat([0, 1], 50), None)
    rounds = orientation_rounds(SimpleNamespace(frame=frame, orientations=np.eye(3)[None]), "auto")
    assert (np.linalg.det(np.concatenate(rounds)) < 0).any() == mirrors


def test_each_way_that_patients_lay_gives_one_orientation():
    turns = Rotation.from_rotvec(np.random.default_rng(0).normal(0, 0.05, (9, 3))).as_matrix()
    ways = [np.eye(3), MIRROR, np.diag([-1.0, -1.0, 1.0])]
    matrices = turns @ np.repeat(ways, [4, 3, 2], axis=0)
    assert learn_orientations(Pose(1.1 * matrices, np.zeros((9, 1, 3)))) == pytest.approx(np.array(ways), abs=0.1)
