import numpy as np
import pytest

from robustanatomy.motion.detection.local_events import FALSE_ALARM, outstanding
from robustanatomy.motion.detection.odd_cycles import judge_cycles
from robustanatomy.motion.detection.rhythms import find_oscillations

TIME = np.arange(300)
STEADY = TIME / 20


def events_of(beats, depth=1.0, seed=0):
    """Of a pulse with a harmonic, over breathing, mixed into six modes."""
    rng = np.random.default_rng(seed)
    pulse = depth * np.sin(np.pi * beats) ** 4
    sources = np.c_[pulse, 0.3 * depth * np.sin(2 * np.pi * beats), np.sin(TIME[: len(beats)] / 14)]
    scores = sources @ (np.eye(3, 6) + 0.1 * rng.normal(size=(3, 6))) + 0.01 * rng.normal(size=(len(beats), 6))
    fast, slow = find_oscillations(scores)
    assert slow.period == pytest.approx(88, rel=0.05)
    return judge_cycles(fast).odd


def within(beats, first, last, depth):
    return np.where((beats >= first) & (beats < last), depth, 1.0)


@pytest.mark.parametrize("seed", range(5))
def test_a_rate_that_drifts_by_a_third_is_no_event(seed):
    assert events_of(np.cumsum(np.linspace(1 / 23, 1 / 17, len(TIME))) + seed / 5, seed=seed) == []


@pytest.mark.parametrize(("depth", "words"), [(0.5, "shallow cycle"), (1.6, "deep cycle"), (0, "missed cycle")])
def test_one_odd_cycle_is_one_event(depth, words):
    (event,) = events_of(STEADY, within(STEADY, 6, 7, depth))
    assert event.description == words
    assert event.peak_frame == pytest.approx(130, abs=2)


def test_a_pause_is_a_late_cycle():
    (event,) = events_of(np.interp(TIME, [0, 120, 130, 310], [0, 6, 6, 15]))
    assert (event.kind, event.description) == ("timing", "late cycle")


def test_adjacent_odd_cycles_are_one_event():
    (event,) = events_of(STEADY, within(STEADY, 6, 8, 0.5))
    assert event.first_frame <= 125
    assert event.last_frame >= 155


@pytest.mark.parametrize("depth", [0.5, 1.7])
@pytest.mark.parametrize(("start", "cycle", "peak"), [(0.35, 0, 3), (-0.3, 14, 296)])
def test_an_odd_cycle_that_the_clip_cuts_short_counts(start, cycle, peak, depth):
    beats = STEADY + start
    (event,) = events_of(beats, within(beats, cycle, cycle + 1, depth))
    assert event.kind == "amplitude"
    assert event.peak_frame == pytest.approx(peak, abs=2)


@pytest.mark.parametrize("start", np.arange(0, 1, 0.05))
def test_an_ordinary_cycle_that_the_clip_cuts_short_does_not(start):
    assert events_of(STEADY + start) == []


def test_beats_that_stop_before_the_clip_does_are_missed():
    (event,) = events_of(STEADY, within(STEADY, 13, 16, 0))
    assert (event.kind, event.description, event.last_frame) == ("timing", "missed cycle", 299)


@pytest.mark.parametrize("beats_a_breath", [3, 4, 5])
def test_a_heartbeat_in_step_with_stronger_breathing_is_no_harmonic_of_it(beats_a_breath):
    breath = 3 * np.sin(2 * np.pi * STEADY / beats_a_breath)
    pulse = within(STEADY, 6, 7, 0.5) * np.sin(np.pi * STEADY) ** 2
    scores = np.c_[breath, pulse, breath**2 / 100] + 0.01 * np.random.default_rng(0).normal(size=(len(TIME), 3))
    fast, slow = find_oscillations(scores)
    assert (fast.period, slow.period) == pytest.approx((20, 20 * beats_a_breath), rel=0.05)
    assert [event.description for event in judge_cycles(fast).odd] == ["shallow cycle"]


@pytest.mark.parametrize("fading", [0.3, 0.6, 0.9])
def test_harmonics_in_modes_of_their_own_are_one_rhythm(fading):
    orders = np.arange(1, 5)
    angles = 2 * np.pi * np.outer(TIME / 30, orders)
    scores = np.c_[np.cos(angles) * fading**orders, 0.7 * np.sin(angles) * fading**orders]
    (only,) = find_oscillations(scores + 0.003 * np.random.default_rng(0).normal(size=scores.shape))
    assert only.period == pytest.approx(30, rel=0.02)


@pytest.mark.parametrize(
    ("lengths", "words"), [((25, 25, 40), ["late cycle"]), ((50, 58, 52), []), ((30, 30, 19), ["early cycle"])]
)
def test_timing_is_judged_from_three_cycles(lengths, words):
    peaks = 15 + np.r_[0, np.cumsum(lengths)]
    pulses = np.exp(-0.5 * ((np.arange(peaks[-1] + 15)[:, None] - peaks) / 4) ** 2).sum(axis=1)
    (only,) = find_oscillations(np.c_[pulses, np.gradient(pulses)])
    assert [event.description for event in judge_cycles(only).odd] == words


def test_healthy_variation_seldom_gives_an_odd_cycle():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(100):
        beats = np.interp(TIME, np.r_[0, np.cumsum(20 * np.exp(rng.normal(0, 0.07, 20)))], np.arange(21))
        pulse = np.exp(rng.normal(0, 0.09, 21))[beats.astype(int)] * np.sin(np.pi * beats) ** 4
        alarms.append(bool(judge_cycles(find_oscillations(np.c_[pulse, np.gradient(pulse)])[0]).odd))
    assert np.mean(alarms) <= 0.1


def test_a_heartbeat_a_fiftieth_as_large_as_the_breathing_is_found():
    breath, pulse = np.sin(np.pi * TIME / 53) ** 4, np.sin(np.pi * TIME / 11.3) ** 2 / 50
    fast, _ = find_oscillations(np.c_[breath, pulse] + np.random.default_rng(0).normal(0, 0.001, (300, 2)))
    assert fast.period == pytest.approx(11.3, rel=0.02)


def test_a_proof_counts_if_it_stands_out_from_its_own_clips_tail():
    rng = np.random.default_rng(0)
    tails = -np.sort(-rng.exponential(rng.uniform(0.5, 5, (1000, 1)), (1000, 40)), axis=1)
    assert np.mean([outstanding(tail, 0)[0] > 0 for tail in tails]) == pytest.approx(FALSE_ALARM, abs=0.05)
    assert outstanding(np.array([47.0, 43, 39]), 3)[0] == 3
    assert outstanding(np.r_[[20 * tails[0, 3]] * 6, tails[0, 3:]], 0)[0] == 6
