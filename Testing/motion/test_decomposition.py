import numpy as np
import pytest

from robustanatomy import motion
from robustanatomy.errors import InputError


def relative_error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


def summary(result):
    return [(event.kind, event.peak_frame) for event in result.events]


def test_each_bulge_is_one_event_at_its_time_and_place_with_its_size(heart, decomposed):
    assert summary(decomposed) == [("local", frame) for frame in heart.bulge_frames]
    for event in decomposed.events:
        size = np.linalg.norm(heart.abnormal[event.peak_frame], axis=-1)
        origin = np.unravel_index(size.argmax(), size.shape)
        place = origin + (heart.normal + heart.abnormal)[event.peak_frame][origin][::-1] / heart.spacing
        assert np.hypot(event.row - place[0], event.col - place[1]) < 2.5
        assert event.size == pytest.approx(size.max(), rel=0.2)
        assert event.area == pytest.approx(np.sum(size > size.max() / 2) * np.prod(heart.spacing), rel=0.35)
        assert event.peak_s == pytest.approx(0.05 * event.peak_frame)
        assert 4 <= event.last_frame - event.first_frame <= 10


@pytest.mark.parametrize(("margin", "listed"), [(0, False), (8, True)])
def test_what_lies_half_outside_the_picture_is_no_event(heart, decomposed, margin, listed):
    event = decomposed.events[0]
    size = np.linalg.norm(heart.abnormal[event.peak_frame], axis=-1)
    col = np.unravel_index(size.argmax(), size.shape)[1]
    seen = np.s_[: col + margin] if 2 * col > size.shape[1] else np.s_[col - margin + 1 :]
    cut = motion.decompose(heart.frames[:, :, seen], heart.spacing, reference=0)
    assert any(abs(other.peak_frame - event.peak_frame) < 3 for other in cut.events) == listed


def test_both_parts_match_the_truth_up_to_the_border_and_do_not_fold(heart, decomposed):
    assert relative_error(decomposed.abnormal, heart.abnormal) < 0.3
    assert relative_error(decomposed.normal, heart.normal) < 0.07
    assert relative_error(decomposed.normal[:, [0, -1]], heart.normal[:, [0, -1]]) < 0.15
    assert decomposed.folds == 0


def test_the_remainder_is_what_neither_part_holds(decomposed):
    rest = decomposed.displacement - decomposed.normal - decomposed.abnormal
    assert np.allclose(decomposed.remainder, np.sqrt((rest**2).sum(axis=-1).mean(axis=(1, 2))), atol=0.005)


def test_heartbeat_and_breathing_are_told_apart(decomposed):
    beat, breath = decomposed.rhythms
    assert (beat.name, breath.name) == ("heartbeat", "breathing")
    assert (beat.rate_per_minute, breath.rate_per_minute) == pytest.approx((75, 17), rel=0.03)
    assert (beat.cycle[72], beat.phase[72]) == pytest.approx((4, 0.5), abs=0.06)


@pytest.mark.parametrize("seed", range(3))
def test_a_healthy_noisy_heart_has_no_events(seed):
    result = motion.decompose(motion.beating_heart(seed, bulges=0, noise=0.04).frames)
    assert (result.verdict, result.events) == (motion.Verdict.JUDGED, ())
    assert not result.abnormal.any()


def test_a_premature_beat_of_normal_shape_is_a_timing_event():
    beats = np.cumsum(np.where(np.abs(np.arange(160) - 77) < 5, 1.7, 1) / 16)
    (event,) = motion.decompose(motion.beating_heart(bulges=0, beats=beats).frames).events
    assert (event.kind, event.description) == ("timing", "early cycle")
    assert event.first_frame <= 77 <= event.last_frame


@pytest.mark.parametrize("cut", ["start", "end"])
def test_a_bulge_that_the_clip_cuts_short_counts(cut):
    phantom = motion.beating_heart(frames=240, bulges=1)
    (peak,) = phantom.bulge_frames
    frames = phantom.frames[peak - 1 :] if cut == "start" else phantom.frames[: peak + 2]
    (event,) = motion.decompose(frames).events
    assert abs(event.peak_frame - (1 if cut == "start" else peak)) <= 1


def test_a_bulge_in_the_reference_frame_is_found_there(heart):
    result = motion.decompose(heart.frames, reference=heart.bulge_frames[0])
    assert summary(result) == [("local", frame) for frame in heart.bulge_frames]


def test_a_region_keeps_out_what_happens_elsewhere(heart, decomposed):
    first, second = decomposed.events
    row, col = np.indices(heart.frames.shape[1:])
    region = np.hypot(row - first.row, col - first.col) < 0.4 * np.hypot(second.row - first.row, second.col - first.col)
    assert summary(motion.decompose(heart.frames, reference=0, region=region)) == [("local", first.peak_frame)]


def test_nothing_depends_on_the_units_of_length_and_brightness(heart, decomposed):
    result = motion.decompose(heart.frames * 3000 - 70, np.multiply(heart.spacing, 1e-3), reference=0)
    assert summary(result) == summary(decomposed)
    assert relative_error(result.abnormal * 1e3, decomposed.abnormal) < 0.01


def test_one_cycle_is_too_few_for_events_but_is_registered(heart):
    result = motion.decompose(heart.frames[:16], heart.spacing, reference=0)
    assert (result.verdict, result.events) == (motion.Verdict.TOO_FEW_CYCLES, ())
    assert relative_error(result.normal, heart.normal[:16]) < 0.125  # one cycle has no others to average noise out


@pytest.mark.parametrize("count", [5, 30, 150])
@pytest.mark.parametrize(("picture", "noise"), [(1, 0), (1, 0.05), (0, 1), (0, 0)])
def test_still_clips_and_noise_have_no_events(heart, picture, noise, count):
    frames = picture * heart.frames[0] + noise * np.random.default_rng(count).normal(size=(count, 64, 64))
    result = motion.decompose(frames)
    assert not result.events
    assert not result.abnormal.any()
    if count > 5 or not noise:
        assert result.verdict is motion.Verdict.STILL
        assert not result.displacement.any()


@pytest.mark.parametrize("damage", ["noise", "flash", "spot"])
def test_a_frame_that_only_looks_different_is_no_event(damage):
    frames = motion.beating_heart(bulges=0).frames
    if damage == "noise":
        frames[70] = np.random.default_rng(0).random((64, 64))
    elif damage == "flash":
        frames[70] *= 2
    else:
        frames[68:73, 10:18, 40:48] += 0.6
    assert motion.decompose(frames).events == ()


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [(np.s_[7], 0, "frame 7 is blank"), (np.s_[7, 3, 3], np.nan, "frame 7 has NaN"), (np.s_[0], np.nan, "frame 0 has")],
)
def test_a_damaged_frame_is_named(heart, place, value, cause):
    frames = heart.frames.copy()
    frames[place] = value
    with pytest.raises(InputError, match=f"(?i){cause}"):
        motion.decompose(frames)


def test_nan_in_the_same_pixels_of_every_frame_is_a_mask_and_the_input_is_left_alone(heart, decomposed):
    frames = heart.frames.copy()
    frames[:, :8, :12] = np.nan
    frames.flags.writeable = False
    assert summary(motion.decompose(frames, reference=0)) == summary(decomposed)


@pytest.mark.parametrize("method", ["paper", "displacement"])
def test_example_1_the_published_methods_lower_the_rank_and_find_the_perturbed_cycles(method):
    disc = motion.pulsing_disc(side=48, cycle_frames=24)
    result = motion.decompose(disc.frames, reference=0, method=method)
    assert result.rank_after < result.rank_before
    assert [event.peak_frame for event in result.events] == pytest.approx(disc.bulge_frames, abs=2)


def test_the_papers_maps_leave_the_border_still(heart):
    result = motion.decompose(heart.frames[:40], method="paper")
    assert result.normal.any()
    assert not result.normal[:, [0, -1]].any()


def test_dropped_frames_are_no_early_beat_where_the_frame_times_say_so():
    kept = np.delete(np.arange(160), np.s_[66:78:2])
    frames = motion.beating_heart(bulges=0).frames[kept]
    assert [event.kind for event in motion.decompose(frames).events] == ["timing"]
    assert motion.decompose(frames, frame_time=kept * 0.05).events == ()


@pytest.mark.parametrize(
    ("peaks", "width", "count"),
    [((40, 88, 136), 1.6, 3), ((88, 104), 1.6, 1), ((100,), 10, 1), (range(8, 201, 16), 1.6, 0)],
    ids=["three alike", "adjacent beats are one", "longer than a beat", "every beat is normal"],
)
def test_bulges_at_one_place_count_while_they_are_rare(peaks, width, count):
    row, col = np.indices((64, 64))
    course = sum(np.exp(-0.5 * ((np.arange(200) - peak) / width) ** 2) for peak in peaks)
    bulge = np.multiply.outer(course, np.exp(-((row - 32) ** 2 + (col - 46) ** 2) / 50)[..., None] * [2, 0])
    frames = motion.warp(motion.beating_heart(frames=200, bulges=0).frames, bulge, (1, 1))
    events = motion.decompose(frames, reference=0).events
    assert len(events) == count
    assert all(course[event.peak_frame] > 0.8 for event in events)


@pytest.mark.parametrize(("frames", "seed"), [(80, 0), (80, 1), (100, 2)])
def test_two_bulges_in_five_or_six_beats_are_found(frames, seed):
    phantom = motion.beating_heart(seed, frames)
    assert summary(motion.decompose(phantom.frames)) == [("local", frame) for frame in phantom.bulge_frames]
