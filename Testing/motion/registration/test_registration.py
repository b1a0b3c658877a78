import numpy as np
import pytest
from motion_samples import rms, sliding_stack, texture
from scipy import ndimage

from robustanatomy import motion
from robustanatomy.errors import InputError
from robustanatomy.motion.registration.folds import unfolded
from robustanatomy.motion.registration.roughness import DAMPING, Penalty, Roughness
from robustanatomy.motion.splines import Knots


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
    assert rms(motion.register(frames, reference=0)[1, 20:] - [0, -6]) < 0.15  # under a tenth of a working pixel


def test_unrelated_frames_still_give_no_folds():
    frames = np.stack([texture((50, 70), seed) for seed in range(6)])
    assert motion.count_folds(motion.register(frames, (1.3, 0.8)), (1.3, 0.8)) == 0


def test_the_default_reference_is_the_frame_in_the_middle_of_the_motion():
    scene = texture((60, 60))
    frames = np.stack([scene[shift : shift + 48, :48] for shift in (0, 1, 4, 2, 3)])
    assert motion.decompose(frames).reference == 3


@pytest.mark.parametrize("axes", [2, 3])
def test_unfolding_changes_only_the_neighbourhood_of_a_fold(axes):
    knots = Knots((60.0,) * axes, (15,) * axes)
    coefficients = np.zeros((1, axes, *knots.shape), np.float32)
    coefficients[0, 0, *[[3, 13]] * axes] = 15, 2
    before = motion.Motion(coefficients, knots, (61,) * axes, (1,) * axes)
    after = unfolded(before)
    assert motion.count_folds(before.field(), before.spacing) > motion.count_folds(after.field(), before.spacing) == 0
    assert np.array_equal(after.values[..., 9:], coefficients[..., 9:])


@pytest.mark.parametrize("cells", [(6, 20), (3, 7, 5)])
def test_the_solver_inverts_the_curvature_of_the_data_and_the_penalty(cells):
    rng, axes = np.random.default_rng(0), len(cells)
    knots = Knots(tuple(rng.uniform(3, 5, axes) * cells), cells)
    roughness, slopes = (
        Roughness(knots, 4, Penalty(0.04, 0.05, 0.1)),
        rng.normal(size=(2, axes, *knots.shape)).astype(np.float32),
    )
    truth = 1e-3 * rng.normal(size=slopes.shape).astype(np.float32)  # so small that nothing slides
    right = slopes * (slopes * truth).sum(axis=1, keepdims=True) + roughness.gradient(truth) + DAMPING * truth
    assert np.allclose(roughness.solve(slopes[:, None] * slopes[:, :, None], right, 40), truth, atol=1e-4)


def test_motion_through_thick_slices_is_found_whatever_the_order_of_the_axes():
    frames, spacing = sliding_stack([0, 3.5]), (3.0, 1.2, 1.0)
    field = motion.register(frames, spacing, reference=0)[1]
    assert rms(field[:-6] - [0, 0, 10.5]) < 0.3
    turned = motion.register(frames.transpose(0, 3, 1, 2), (1.0, 3.0, 1.2), reference=0)[1]
    assert np.abs(turned.transpose(1, 2, 0, 3)[..., [2, 0, 1]] - field).mean() < 0.01


def test_a_stack_of_one_slice_is_a_volume_without_motion_through_it():
    scene = texture((60, 60))
    frames = np.stack([scene[:48, :48], scene[:48, 2:50]])[:, None]
    assert rms(motion.register(frames, (5, 1, 1), reference=0)[1, :, :, 4:] - [-2, 0, 0]) < 0.1


def test_fading_stripes_are_followed_over_more_than_their_own_width():
    row, col = np.indices((72, 72))
    shifts = 7 * np.sin(np.linspace(0, np.pi / 2, 14))
    bump = np.exp(-((row - 36) ** 2 + (col - 36) ** 2) / 1200)
    tags = [np.cos(row * 1.1) + np.cos((col - shift * bump) * 1.1) for shift in shifts]
    frames = 3 + np.linspace(1, 0.3, 14)[:, None, None] * tags + np.random.default_rng(0).normal(0, 0.05, (14, 72, 72))
    assert motion.register(frames, reference=0)[-1, 36, 29] == pytest.approx([7, 0], abs=0.3)


def test_speckle_that_renews_itself_is_followed_through_time():
    rng = np.random.default_rng(0)
    patterns = ndimage.gaussian_filter(rng.normal(size=(3, 90, 70)), (0, 1.2, 1.2))
    shares = np.maximum(1 - np.abs(np.linspace(0, 2, 16)[:, None] - np.arange(3)), 0)
    frames = np.stack([np.tensordot(share, patterns, 1)[20 - t : 84 - t] for t, share in enumerate(shares)])
    assert rms(motion.register(frames, reference=0)[-1, 4:40] - [0, 15]) < 2


def test_hundreds_of_frames_do_not_drift():
    scene, time = texture((70, 56)), np.arange(400)
    shifts = 4 * np.sin(time / 3.3) + 3 * np.sin(time / 41)
    frames = np.stack([ndimage.shift(scene, (shift, 0), order=3)[10:-10] for shift in shifts])
    found = motion.register(frames + np.random.default_rng(0).normal(0, 0.02, frames.shape), reference=0)
    assert np.abs(found[:, 10:-10, :, 1].mean(axis=(1, 2)) - shifts).max() < 0.05


@pytest.mark.parametrize("count", [2, 14])
@pytest.mark.parametrize("inverted", [np.s_[:], np.s_[:48]])
def test_contrast_may_invert_in_the_whole_picture_or_in_a_part(count, inverted):
    scene = texture((110, 96))
    scene -= ndimage.gaussian_filter(scene, 6)
    shifts = np.linspace(0, 2, count)
    frames = np.stack([ndimage.shift(scene, (shift, 0), order=3)[8:-8] for shift in shifts])
    frames[count // 2 :, :, inverted] *= -1
    found = motion.register(frames, reference=0)[-1, 8:-8]
    assert rms(np.delete(found, np.s_[36:60], axis=1) - [0, 2]) < 0.3


def test_an_organ_slides_past_its_wall_through_the_phases_of_a_breath():
    scene, shifts = texture((130, 110)), np.rint(12 * np.sin(np.pi * np.arange(10) / 10) ** 2).astype(int)
    frames = np.stack([np.c_[scene[16 - shift : 112 - shift, :70], scene[16:112, 70:]] for shift in shifts])
    down = motion.register(frames, reference=0)[5, 8:-20, :, 1]
    assert np.abs(down[:, :58] - 12).mean() < 0.3
    assert np.abs(down[:, 82:]).mean() < 0.3


def test_padding_round_the_scan_does_not_hold_the_tissue_back():
    scene = texture((70, 64))
    frames = np.pad(np.stack([scene[3:67], scene[:64]]), ((0, 0), (12, 12), (12, 12)), constant_values=-300)
    assert rms(motion.register(frames, reference=0)[1, 16:-22, 16:-16] - [0, 3]) < 0.2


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
