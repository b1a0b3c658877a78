"""Stacks as volumes, the zero of strain, paths, and results that say how well they tracked."""

from dataclasses import replace

import numpy as np
import pytest
from motion_samples import sliding_stack, texture
from scipy import ndimage

from robustanatomy import motion
from robustanatomy.errors import InputError
from robustanatomy.geometry import Grid
from robustanatomy.motion.envelopes import swept

SHIFTS = 4 * np.sin(np.pi * np.arange(8) / 8) ** 2
SPACING = (2.5, 1.5, 1.5)


@pytest.fixture(scope="module")
def breathing():
    frames = sliding_stack(SHIFTS)
    return motion.Cine(frames, Grid.upright(frames.shape[1:], SPACING))


@pytest.fixture(scope="module")
def target(breathing):
    labels = np.zeros(breathing.grid.shape, np.uint8)
    labels[8:13, 15:25, 15:25] = 3
    return labels


@pytest.fixture(scope="module")
def followed(breathing, target):
    return motion.analyse(breathing, labels=target, points_lps=np.array([[30, 24, 25]]))


def test_a_label_and_a_point_are_followed_through_the_slices(followed):
    assert followed.is_volume and not followed.doubtful.any()
    label, point = followed.trajectories
    assert label.range_lps == pytest.approx([0, 0, 10], abs=0.2)
    assert point.positions_lps == pytest.approx(np.outer(SHIFTS, [0, 0, 2.5]) + np.array([30, 24, 25]), abs=0.2)
    assert followed.envelope(3).sum() == 900
    assert followed.curves[0].volume == pytest.approx(np.full(8, 500 * np.prod(SPACING)), rel=0.03)


def test_labels_without_a_frame_lie_on_frame_0_and_the_finding_says_so(followed, target):
    assert followed.reference != 0 and np.array_equal(followed.labels[0], target)
    assert "frame 0 was taken" in followed.finding


def test_the_stabilised_clip_stands_still(followed, breathing):
    middle = np.s_[:, 6:-6]
    assert motion.stabilised(followed)[middle].std(axis=0).mean() < 0.1 * breathing.frames[middle].std(axis=0).mean()


def test_slices_that_tissue_passes_through_are_marked_as_not_followed(breathing, target):
    fine = breathing.frames - ndimage.gaussian_filter(breathing.frames, (0, 2, 2, 2))
    singly = motion.analyse(
        replace(breathing, frames=fine),
        motion.MotionSettings(stack="slices", reference=0),
        labels=target,
        label_frame=0,
    )
    assert "Tracking failed" in singly.finding
    assert singly.trajectories[0].doubtful[4] and not singly.trajectories[0].doubtful[0]


def test_only_the_frame_and_place_that_hold_other_tissue_are_doubtful():
    frames = motion.beating_heart(frames=32, bulges=0).frames.copy()
    other = texture((64, 32), 5)
    frames[9, :, 32:] = frames.mean() + frames.std() * other / other.std()
    quality = motion.decompose(frames, reference=0).quality
    assert np.flatnonzero(quality.doubtful).tolist() == [9]
    assert quality.map()[9, :, 40:].mean() < 0.6 and quality.map()[9, :, :24].mean() > 0.9


@pytest.mark.parametrize(
    ("late", "simultaneous", "stack", "words"),
    [
        (0, None, "auto", ""),
        (5, None, "auto", "not move in step"),
        (0, False, "auto", "gating"),
        (5, False, "volume", ""),
    ],
)
def test_slices_with_clocks_of_their_own_are_tracked_singly_unless_the_user_insists(late, simultaneous, stack, words):
    clip = motion.beating_heart(frames=48, side=32, bulges=0, breathing_mm=0).frames
    frames = np.stack([clip[late * index :][:24] for index in range(4)], axis=1)
    cine = motion.Cine(frames, Grid.upright(frames.shape[1:], (8, 3, 3)), simultaneous=simultaneous)
    analysis = motion.analyse(cine, motion.MotionSettings(stack=stack))
    assert analysis.is_volume == (not words) and words in analysis.finding


def test_strain_starts_from_the_labels_or_from_rest_whichever_frame_registration_works_from():
    cine = motion.sample_cine(frames=16)
    radius = 1.5 * np.hypot(*(np.indices((64, 64)) - 31.5))
    wall = ((radius > 17) & (radius < 26))[None]
    runs = [motion.analyse(cine, motion.MotionSettings(reference=own), labels=wall, label_frame=0) for own in (0, 5)]
    first, second = (run.curves[0].circumferential for run in runs)
    assert second[0] == pytest.approx(0, abs=1e-6) and second.min() < -0.15
    assert second == pytest.approx(first, abs=0.01)
    rolled = replace(
        cine, frames=np.roll(motion.beating_heart(frames=16, bulges=0, breathing_mm=0).frames, 7, 0)[:, None]
    )
    assert motion.analyse(rolled).parts[0].zero_frame in range(4, 11)
    assert motion.analyse(cine, motion.MotionSettings(zero_frame=8)).curves[0].area_change[8] == pytest.approx(
        0, abs=1e-6
    )


def test_a_bulge_along_the_slices_is_one_event_with_a_volume_and_a_place():
    shape, time = (20, 28, 28), np.arange(96)
    scene, places = texture(shape), np.moveaxis(np.indices(shape), 0, -1)
    field = np.zeros((96, *shape, 3), np.float32)
    field[..., 0] = np.sin(np.pi * time / 12)[:, None, None, None] ** 2 * (2 + places[..., 1] / 20)
    bump = np.exp(-np.square((places - [9, 14, 12]) * [2, 1.5, 1.5]).sum(axis=-1) / 72)
    field[..., 2] = 3 * np.exp(-0.5 * ((time - 48) / 1.6) ** 2)[:, None, None, None] * bump
    frames = motion.warp(scene, field, (2, 1.5, 1.5)) + np.random.default_rng(0).normal(0, 0.005, (96, *shape))
    (event,) = motion.decompose(frames, (2, 1.5, 1.5), reference=0).events
    assert (event.peak_frame, event.slice, event.row, event.col) == pytest.approx((48, 10, 14, 12), abs=1.2)
    assert event.area is None and np.cbrt(0.75 * event.volume / np.pi) == pytest.approx(7, rel=0.35)


def test_the_papers_method_takes_a_stack_slice_by_slice():
    clip = motion.beating_heart(frames=24, side=32).frames
    stack = motion.decompose(np.stack([clip, clip], axis=1), (8, 3, 3), 0, "paper")
    assert np.allclose(stack.normal[:, 1, ..., :2], motion.decompose(clip, (3, 3), 0, "paper").normal, atol=1e-4)
    assert not stack.displacement[..., 2].any()


def test_a_point_outside_the_scan_is_named(breathing):
    with pytest.raises(InputError, match="outside the scan"):
        motion.analyse(breathing, points_lps=np.array([[-30, -24, 25]]))


def test_an_envelope_has_no_gap_between_phases():
    masks = np.zeros((2, 16, 3, 3), bool)
    masks[0, 8:10], masks[1, 13:15] = True, True
    assert np.flatnonzero(swept(masks).all(axis=(1, 2))).tolist() == list(range(8, 15))


def test_a_region_of_one_slice_is_enough_to_follow_a_volume(breathing):
    region = np.zeros(breathing.grid.shape, bool)
    region[10, 8:32, 8:36] = True
    field = motion.decompose(breathing.frames, SPACING, 0, region=region).displacement
    assert field[4][region].mean(axis=0) == pytest.approx([0, 0, 10], abs=0.5)


def test_following_a_point_keeps_the_paths_of_the_labels(followed):
    again = motion.track(followed, None, 0, np.array([30, 24, 25]))
    assert [one.name for one in again.trajectories] == ["label 3", "point 1"]
