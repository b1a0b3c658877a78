import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robustanatomy import motion

SPACING = (1.5, 1.0)
ROW, COL = np.indices((41, 61))
Z = (COL - 30) * SPACING[1] + 1j * (ROW - 20) * SPACING[0]


def field_of(*maps):
    return np.stack([np.stack([(moved - Z).real, (moved - Z).imag], axis=-1) for moved in maps])


def test_strain_is_that_of_the_stretch_however_the_tissue_turns():
    maps = motion.strain_maps(field_of(np.exp(0.6j) * (1.3 * Z.real + 0.8j * Z.imag)), SPACING)
    for found, truth in zip(maps.named().values(), (1.3 * 0.8 - 1, 0.3, -0.2, 0.5 / 2.1), strict=True):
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


def test_strain_in_a_volume_is_that_of_the_stretch_from_the_zero_however_the_tissue_turns():
    spacing, rng = (3.0, 1.5, 1.0), np.random.default_rng(0)
    places = np.moveaxis(np.indices((5, 6, 7)), 0, -1)[..., ::-1] * spacing[::-1]
    before, turns = np.eye(3) + rng.normal(0, 0.1, (3, 3)), Rotation.random(2, random_state=0).as_matrix()
    after = turns[0] @ np.diag([1.3, 0.9, 0.8]) @ turns[1] @ before
    maps = motion.strain_maps(places @ after.T - places, spacing, places @ before.T - places).named()
    truths = {"volume_change": 1.3 * 0.9 * 0.8 - 1, "stretch": 0.3, "shortening": -0.2, "distortion": 0.5 / 2.1}
    assert maps.keys() == truths.keys()
    assert all(np.allclose(maps[name], truth, atol=1e-5) for name, truth in truths.items())


def test_a_ball_is_carried_and_measured_in_a_volume_by_a_field_on_fewer_nodes():
    spacing, shape = (2.0, 1.5, 1.0), (21, 25, 41)
    places = (np.moveaxis(np.indices(shape), 0, -1) - [10, 12, 20]) * spacing
    field = np.stack([0 * places, -0.2 * places + [4, 0, 0]])[:, ::2, ::4, ::4, ::-1]
    ball = (np.linalg.norm(places, axis=-1) < 14).astype(np.uint8)
    truth = np.linalg.norm(places - [4, 0, 0], axis=-1) < 0.8 * 14
    assert np.sum(motion.carry(ball, 0, field, spacing)[1] != truth) < 0.06 * truth.sum()
    (curves,) = motion.region_curves(ball, 0, field, spacing)
    assert curves.volume_change == pytest.approx([0, 0.8**3 - 1], abs=1e-4)
    assert curves.centre[1] == pytest.approx([12, 12, 20], abs=0.01)
