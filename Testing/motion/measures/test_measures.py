import numpy as np
import pytest

from robustanatomy import motion

SPACING = (1.5, 1.0)
ROW, COL = np.indices((41, 61))
Z = (COL - 30) * SPACING[1] + 1j * (ROW - 20) * SPACING[0]


def field_of(*maps):
    return np.stack([np.stack([(moved - Z).real, (moved - Z).imag], axis=-1) for moved in maps])


def test_strain_is_that_of_the_stretch_however_the_tissue_turns():
    maps = motion.strain_maps(field_of(np.exp(0.6j) * (1.3 * Z.real + 0.8j * Z.imag)), SPACING)
    for found, truth in zip(vars(maps).values(), (1.3 * 0.8 - 1, 0.3, -0.2, 0.5 / 2.1), strict=True):
        assert np.allclose(found, truth)


def test_a_ring_that_keeps_its_area_thickens_as_much_as_it_shortens():
    radius = np.abs(Z) + 1e-9
    ring = (radius > 19) & (radius < 23)
    squeezed = Z / radius * np.sqrt(np.maximum(radius**2 - 120, 1))
    wall, pool = motion.region_curves(ring + 2 * (radius < 15), 0, field_of(Z, squeezed), SPACING)
    shortening = np.sqrt(1 - 120 / 21**2)
    assert wall.area_change[1] == pytest.approx(0, abs=0.005)
    assert (wall.radial[1], wall.circumferential[1]) == pytest.approx((1 / shortening - 1, shortening - 1), abs=0.005)
    assert pool.radial is None


@pytest.mark.parametrize("seed", range(3))
def test_a_field_and_its_inverse_cancel(seed, smooth_field):
    field = smooth_field(seed, size=4)
    assert motion.count_folds(field, SPACING) == 0
    inverse = motion.invert(field, SPACING)
    for forth, back in zip(field, inverse, strict=True):
        there = np.stack([motion.pull_back(forth[..., axis], back, SPACING) for axis in range(2)], axis=-1)
        assert np.abs(back + there).max() < 0.1


def test_warp_moves_the_picture_with_the_tissue():
    picture = np.zeros(Z.shape)
    picture[10, 20] = 1
    assert motion.warp(picture, field_of(Z + 4 + 3j), SPACING)[0, 12, 24] == pytest.approx(1)


def test_labels_and_points_drawn_on_any_frame_follow_the_tissue():
    field = field_of(Z, 1.2 * Z + 2, 0.6 * Z - 3j)
    drawn = (np.abs(Z - 2) < 18).astype(np.uint8) * 7
    carried = motion.carry(drawn, 1, field, SPACING)
    assert np.array_equal(carried[1], drawn)
    assert np.sum((carried[2] == 7) != (np.abs(Z + 3j) < 9)) < 12
    (curves,) = motion.region_curves(drawn, 1, field, SPACING)
    assert curves.area == pytest.approx(np.count_nonzero(drawn) * 1.5 * (np.array([1, 1.2, 0.6]) / 1.2) ** 2, rel=0.01)
    assert np.allclose(
        motion.carry_points([[20, 44]], 1, field, SPACING)[:, 0], [[20, 40], [20, 44], [18, 36]], atol=0.02
    )
