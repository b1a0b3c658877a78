import numpy as np
import pytest
from scipy import ndimage

from robustanatomy import motion
from robustanatomy.errors import InputError
from robustanatomy.motion.registration.folds import unfolded
from robustanatomy.motion.registration.knot_solver import KnotSolver, Roughness
from robustanatomy.motion.registration.spline import SplineGrid


def texture(shape, seed=0):
    noise = np.random.default_rng(seed).normal(size=shape)
    return sum(ndimage.gaussian_filter(noise, sigma) * sigma for sigma in (1.5, 4, 10))


def rms(field):
    return np.sqrt((field**2).sum(axis=-1).mean())


def test_the_phantoms_motion_is_found_to_a_tenth_of_a_pixel(heart, decomposed):
    assert rms(decomposed.displacement - heart.normal - heart.abnormal) < 0.1 * heart.spacing[0]
    assert not decomposed.displacement[0].any()


def test_a_shift_of_an_eighth_of_the_view_is_found_in_millimetres_even_where_tissue_leaves_it():
    scene = texture((140, 160))
    frames = np.stack([scene[20:116, 20:132], scene[8:104, 29:141]])
    error = motion.register(frames, (2.0, 0.5), reference=0)[1] - [-4.5, 24]
    assert rms(error[:-16, 13:]) < 0.2
    assert rms(error) < 1


def test_brightness_that_drifts_unevenly_is_no_motion():
    scene = texture((64, 64)) + 3
    shading = 1 + np.linspace(0, 0.5, 6)[:, None, None] * np.linspace(0.3, 1, 64)
    assert rms(motion.register(scene * shading + np.arange(6)[:, None, None], reference=0)) < 0.05


def test_a_wall_stays_still_while_an_organ_slides_along_it():
    scene = texture((160, 128))
    frames = np.stack([scene[16:144], scene[16:144]])
    frames[1, :, :80] = scene[6:134, :80]
    down = motion.register(frames, reference=0)[1, 15:-15, :, 1]
    assert np.abs(down[:, :60] - 10).mean() < 0.2
    assert np.abs(down[:, 100:]).mean() < 0.2


def test_only_the_region_is_followed():
    scene = texture((80, 80))
    frames = np.stack([scene[8:72, 8:72], scene[8:72, 11:75]])
    frames[1, :, 32:] = scene[8:72, 37:69]
    region = np.zeros((64, 64), bool)
    region[:, :18] = True
    assert np.median(motion.register(frames, reference=0, region=region)[1, :, 45:, 0]) < 0
    assert np.median(motion.register(frames, reference=0)[1, :, 45:, 0]) == pytest.approx(3, abs=0.1)


def test_frames_larger_than_the_finest_level_keep_their_scale():
    scene = ndimage.zoom(texture((110, 130)), 4)
    frames = np.stack([scene[:420, :500], scene[6:426, :500]])
    assert rms(motion.register(frames, reference=0)[1, 20:] - [0, -6]) < 0.1


def test_unrelated_frames_still_give_no_folds():
    frames = np.stack([texture((50, 70), seed) for seed in range(6)])
    assert motion.count_folds(motion.register(frames, (1.3, 0.8)), (1.3, 0.8)) == 0


def test_the_default_reference_is_the_frame_in_the_middle_of_the_motion():
    scene = texture((60, 60))
    frames = np.stack([scene[shift : shift + 48, :48] for shift in (0, 1, 4, 2, 3)])
    assert motion.decompose(frames).reference == 3


def test_unfolding_changes_only_the_neighbourhood_of_a_fold():
    grid = SplineGrid.spanning((81, 81), (4, 4))
    coefficients = np.zeros((1, 2, *grid.knots), np.float32)
    coefficients[0, 0, [4, 16], [4, 16]] = 15, 2
    result = unfolded(coefficients, grid)
    before, after = (np.moveaxis(grid.evaluate(each), 1, -1) for each in (coefficients, result))
    assert motion.count_folds(before, (1, 1)) > motion.count_folds(after, (1, 1)) == 0
    assert np.array_equal(result[..., 10:, 10:], coefficients[..., 10:, 10:])


@pytest.mark.parametrize("shape", [(25, 90), (29, 21)])
def test_the_knot_solver_inverts_its_system(shape):
    rng = np.random.default_rng(0)
    grid = SplineGrid.spanning(shape, (4, 4))
    slope, roughness = rng.normal(size=(2, *shape)).astype(np.float32), Roughness(grid, 0.5, 0.1)
    overlaps = grid.weighted_overlaps(slope[:, None] * slope)
    overlaps[[0, 1], [0, 1]] += roughness.overlaps()
    truth = rng.normal(size=(3, 2, *grid.knots)).astype(np.float32)
    right = grid.gather((grid.evaluate(truth) * slope).sum(axis=1, keepdims=True) * slope) + roughness.gradient(truth)
    assert np.allclose(KnotSolver(overlaps).solve(right), truth, atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"frames": np.ones((1, 20, 20))}, "at least two frames"),
        ({"frames": np.ones((20, 20))}, "shape"),
        ({"frames": np.ones((5, 3, 20))}, "too small"),
        ({"frames": np.broadcast_to(np.uint8(0), (30_000, 20, 20))}, "limit"),
        ({"reference": 4}, "no frame 4"),
        ({"spacing": (0, 1)}, "spacing"),
        ({"region": np.zeros((20, 20))}, "no usable pixel"),
        ({"region": np.ones((5, 5))}, "region has shape"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        motion.register(**{"frames": texture((4, 20, 20)), **arguments})
