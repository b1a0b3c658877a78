import numpy as np
import pytest

from robustanatomy import motion
from robustanatomy.errors import InputError

SPACING = (1.4, 0.9)


def field_of(function, shape=(20, 25)):
    row, col = np.indices(shape)
    z = col * SPACING[1] + 1j * row * SPACING[0]
    shift = function(z) - z
    return np.stack([shift.real, shift.imag], axis=-1)[None]


def test_mu_of_a_similarity_is_zero():
    assert np.abs(motion.descriptor(field_of(lambda z: (1.2 + 0.7j) * z + 3 - 2j), SPACING)).max() < 1e-12


def test_mu_of_a_stretch_is_its_coefficient():
    mu = motion.descriptor(field_of(lambda z: 1.1j * (z + (0.2 - 0.3j) * z.conj())), SPACING)
    assert np.allclose(mu, 0.2 - 0.3j)


def test_the_descriptor_has_a_row_for_each_triangle():
    assert motion.descriptor(np.zeros((100, 100, 2)), (1, 1)).size == 19_602


def test_folds_are_the_cells_where_mu_reaches_one(smooth_field):
    field = smooth_field(0, size=14)
    mirrored = motion.descriptor(field[:, ::-1] * [1, -1], SPACING)[:, :, ::-1]  # the other two corners of each cell
    folded = np.abs(np.concatenate([motion.descriptor(field, SPACING), mirrored], axis=1)) >= 1
    assert motion.count_folds(field, SPACING) == folded.any(axis=1).sum() > 0


@pytest.mark.parametrize("seed", range(4))
def test_a_map_rebuilt_from_its_own_coefficient_and_border_is_that_map(seed, smooth_field):
    field = smooth_field(seed, size=2.5)
    border = field.copy()
    border[:, 1:-1, 1:-1] = 99
    assert np.abs(motion.rebuild(motion.descriptor(field, SPACING), SPACING, border, 1e-8) - field).max() < 1e-6


def test_no_distortion_and_a_still_border_give_no_motion():
    assert not motion.rebuild(np.zeros((2, 2, 9, 12), np.complex64), SPACING).any()


def test_the_solver_refuses_a_fold():
    with pytest.raises(InputError, match="fold"):
        motion.rebuild(np.full((1, 2, 9, 9), 1.2 + 0j), SPACING)
