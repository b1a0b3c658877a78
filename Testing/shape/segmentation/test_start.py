from types import SimpleNamespace

import numpy as np
import pytest

from robustanatomy.shape import Surface
from robustanatomy.shape.segmentation.appearance import Frame
from robustanatomy.shape.segmentation.start import orientation_rounds


@pytest.mark.parametrize(("second_centre", "mirrors"), [((-40, 0, 5), False), ((30, 0, 60), True)])
def test_a_left_and_right_pair_is_never_mirrored_since_that_would_swap_its_labels(second_centre, mirrors):
    cloud = np.random.default_rng(0).normal(0, 8, (50, 3))
    points = np.concatenate([cloud + np.array(centre) for centre in ((40, 0, 0), second_centre)])
    frame = Frame(Surface(points - points.mean(axis=0), np.zeros((1, 3), int)), np.repeat([0, 1], 50), None)
    rounds = orientation_rounds(SimpleNamespace(frame=frame, orientations=np.eye(3)[None]), "auto")
    assert (np.linalg.det(np.concatenate(rounds)) < 0).any() == mirrors
