from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robustanatomy import motion
from robustanatomy.errors import InputError
from robustanatomy.geometry import Grid


@pytest.fixture(scope="module")
def cine():
    """With pixels that are not square."""
    sample = motion.sample_cine(seed=3)
    return replace(sample, frames=sample.frames[..., :57], grid=Grid.upright((1, 64, 57), (8, 1.5, 1.3)))


@pytest.fixture(scope="module")
def analysis(cine):
    return motion.analyse(cine)


@pytest.mark.parametrize("seed", range(4))
def test_flipped_permuted_and_tilted_axes_give_the_same_result_in_patient_space(cine, analysis, seed):
    frames, reindex = cine.frames, np.eye(4)
    if seed != 1:
        frames, reindex[1] = frames[:, :, ::-1], [0, -1, 0, 63]
    if seed % 2:
        frames, reindex = frames.swapaxes(2, 3), reindex[:, [1, 0, 2, 3]]
    tilt = np.eye(4)
    tilt[:3, :3] = Rotation.random(random_state=seed).as_matrix()
    grid = Grid(frames.shape[1:], tilt @ cine.grid.index_to_lps @ reindex)
    other = motion.analyse(replace(cine, frames=frames, grid=grid))
    assert len(other.events) == len(analysis.events) == 2
    for mine, theirs in zip(analysis.events, other.events, strict=True):
        assert (theirs.peak_frame, theirs.size) == pytest.approx((mine.peak_frame, mine.size), abs=0.01)
        assert np.allclose(theirs.position_lps, tilt[:3, :3] @ mine.position_lps, atol=0.01)
    means = [each.field_lps("displacement").mean(axis=(1, 2, 3), dtype=float) for each in (analysis, other)]
    assert np.allclose(means[1], means[0] @ tilt[:3, :3].T, atol=0.002)


def test_a_stack_runs_slice_by_slice_into_one_result(cine, analysis):
    healthy = motion.beating_heart(bulges=0).frames[:, None, :, :57]
    frames = np.concatenate([healthy, 0 * healthy, cine.frames, cine.frames], axis=1)
    region = np.ones(frames.shape[1:], bool)
    region[3] = False
    stack = replace(cine, frames=frames, grid=replace(cine.grid, shape=frames.shape[1:]))
    result = motion.analyse(stack, motion.MotionSettings(stack="slices"), region=region)
    assert [part.verdict for part in result.parts] == ["judged", "still", "judged", "still"]
    assert [(event.slice, event.peak_frame, event.position_lps[2]) for event in result.events] == [
        (2, event.peak_frame, 16) for event in analysis.events
    ]


def test_unknown_units_are_pixels_and_frames_until_the_user_supplies_them(cine):
    bare = motion.Cine(cine.frames, Grid.upright(cine.grid.shape), spacing_known=False)
    unknown = motion.analyse(bare)
    known = motion.analyse(bare, motion.MotionSettings(pixel_spacing_mm=2, frame_time_s=0.1))
    assert " at frame " in unknown.finding
    assert " px from " in unknown.finding
    assert unknown.parts[0].rhythms[0].rate_per_minute is None
    assert " mm from " in known.finding
    assert known.events[0].size == pytest.approx(2 * unknown.events[0].size)
    assert known.events[0].peak_s == pytest.approx(0.1 * unknown.events[0].peak_frame)


def test_a_gated_cine_says_why_it_has_no_events_and_still_has_its_area_curve(cine):
    pool = cine.frames[8] > 0.65
    result = motion.analyse(replace(cine, frames=cine.frames[:16], times_s=None), labels=pool, label_frame=8)
    assert "too few cycles" in result.finding
    truth = (cine.frames[:16] > 0.65).sum(axis=(1, 2, 3))
    assert result.curves[0].area == pytest.approx(truth * 1.5 * 1.3, rel=0.04)
    assert result.labels.sum(axis=(1, 2, 3)) == pytest.approx(truth, rel=0.1)


def test_progress_only_rises(cine):
    shares = []
    motion.analyse(cine, progress=lambda step, done: shares.append(done))
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize(
    ("labels", "frame", "cause"),
    [(np.zeros((1, 64, 57)), 0, "empty"), (np.ones((64, 64)), 0, "shape"), (np.ones((1, 64, 57)), 160, "no frame")],
)
def test_unusable_labels_are_named(cine, labels, frame, cause):
    with pytest.raises(InputError, match=cause):
        motion.analyse(cine, labels=labels, label_frame=frame)
