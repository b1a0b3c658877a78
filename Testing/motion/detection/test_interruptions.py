"""What happens to a recording is named, and the rest of it is still judged."""

import numpy as np
import pytest
from motion_samples import texture

from robustanatomy import motion
from robustanatomy.geometry import Grid
from robustanatomy.io.outputs import motion_tables
from robustanatomy.motion.detection.interruptions import lasting_shifts


def analysed(frames, times_s=None):
    return motion.analyse(motion.Cine(frames[:, None], Grid.upright((1, *frames.shape[1:]), (8, 1.5, 1.5)), times_s))


def told(analysis):
    return [(one.kind, one.first_frame) for one in analysis.interruptions], [
        event.peak_frame for event in analysis.events
    ]


def test_a_frozen_stretch_is_no_pause_and_hides_no_event(heart):
    analysis = analysed(np.insert(heart.frames, [85] * 90, heart.frames[84], axis=0))
    assert told(analysis) == ([("frozen", 84)], pytest.approx(np.add(heart.bulge_frames, [0, 90]), abs=1))
    assert "At frame 84, the picture is frozen." in analysis.finding


def test_doubled_frames_leave_the_rate_and_the_events_as_they_were(heart):
    analysis = analysed(heart.frames.repeat(2, axis=0), 0.025 * np.arange(320))
    assert told(analysis) == ([("doubled", 0)], pytest.approx(2 * np.array(heart.bulge_frames), abs=2))
    assert analysis.parts[0].rhythms[0].rate_per_minute == pytest.approx(75, rel=0.02)


def test_each_view_of_a_clip_with_a_cut_is_judged(heart):
    other = motion.beating_heart(seed=5, frames=128, bulges=1)
    moving = motion.warp(texture((64, 64)), other.normal + other.abnormal, other.spacing)
    moving += np.random.default_rng(0).normal(0, 0.01, moving.shape)
    analysis = analysed(np.concatenate([heart.frames, moving]))
    assert told(analysis) == ([("cut", 160)], pytest.approx([*heart.bulge_frames, 160 + other.bulge_frames[0]], abs=1))
    assert analysis.doubtful[160:].all() != analysis.doubtful[:160].all()


def test_a_gap_in_the_clock_is_no_early_beat():
    kept = np.delete(np.arange(160), np.s_[70:77])
    assert told(analysed(motion.beating_heart(bulges=0).frames[kept], 0.05 * kept)) == ([("gap", 69)], [])


def test_a_lasting_shift_is_named_and_hides_no_event(heart):
    frames = heart.frames[:, 5:, 3:].copy()
    frames[85:] = heart.frames[85:, :-5, :-3]
    assert told(analysed(frames)) == ([("shift", pytest.approx(85, abs=2))], pytest.approx(heart.bulge_frames, abs=1))


def test_a_rhythm_without_a_usual_length_is_irregular_and_its_cycles_are_listed():
    lengths = np.array([12, 20, 14, 24, 11, 19, 23, 13, 18])
    beats = np.interp(np.arange(lengths.sum() + 1), np.r_[0, np.cumsum(lengths)], np.arange(10))
    analysis = analysed(motion.beating_heart(frames=len(beats), bulges=0, breathing_mm=0, beats=beats).frames)
    assert analysis.verdict == "irregular" and "irregular" in analysis.finding and analysis.judged
    rows, starts = list(motion_tables.cycle_rows(analysis)), np.cumsum(lengths) - 0.68 * lengths  # half squeezed
    assert [row["start_frame"] for row in rows] == pytest.approx(starts[:-1], abs=1)
    assert [row["length_frames"] for row in rows] == pytest.approx(np.diff(starts), abs=1)


def test_a_finding_says_what_was_judged_and_what_it_says_would_show_does(heart):
    healthy = motion.decompose(motion.beating_heart(bulges=0, noise=0.03).frames, heart.spacing)
    least = healthy.sensitivity[motion.EventKind.LOCAL]
    sizes = (motion.beating_heart(bulge_mm=share * least, noise=0.03) for share in (0.3, 1.5))
    assert [len(motion.decompose(each.frames, heart.spacing).events) for each in sizes] == [0, 2]
    assert analysed(heart.frames[:16]).scope[1] == "Timing was not judged."


def test_two_deep_breaths_are_no_lasting_shift():
    time = np.arange(300)
    breaths = np.sin(np.pi * time / 20) ** 4 * np.where((time >= 140) & (time < 180), 6, 1)
    assert lasting_shifts(breaths[:, None], 20, 0.1) == []
    assert lasting_shifts((breaths * (time < 140) + 2.0 * (time >= 220))[:, None], 20, 0.1) == [220]


def test_no_cycle_is_listed_or_judged_across_frames_that_a_freeze_replaced(heart):
    frames = motion.beating_heart(bulges=0).frames.copy()
    frames[60:90] = frames[60]
    analysis = analysed(frames)
    assert told(analysis) == ([("frozen", 60)], [])
    assert all(14 < one.length_frames < 18 for one in analysis.parts[0].rhythms[0].cycles)


def test_the_verdict_is_that_of_the_longest_view_wherever_the_reference_lies(heart):
    other = texture((64, 64)) + np.random.default_rng(0).normal(0, 0.05, (20, 64, 64))
    result = motion.decompose(np.concatenate([other, heart.frames]), reference=0)
    assert (result.verdict, len(result.events), len(result.sensitivity)) == ("judged", 2, 3)
