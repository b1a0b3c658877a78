"""The three methods on the same clips, and the registration beside its peers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from robustanatomy import motion

from . import motion_peers as peers
from .harness import Row
from .motion_data import real_clip, sunnybrook

SEEDS = range(100, 104)
PHANTOMS = {
    "clean": {"noise": 0, "breathing_mm": 0},
    "noisy": {"noise": 0.02, "breathing_mm": 0},
    "breathing": {"noise": 0.03, "breathing_mm": 4},
    "subtle": {"noise": 0.04, "breathing_mm": 4, "bulge_mm": 1},
    "healthy": {"noise": 0.03, "breathing_mm": 4, "bulges": 0},
}
CLIPS = ("heart_free_breathing", "liver_regular", "lung")
REGISTRATIONS = {
    "ours": lambda frames, reference: motion.register(frames, reference=reference),
    "DIS": peers.dis_flow,
    "demons": peers.demons,
    "elastix": peers.elastix,
}


def run(data: Path) -> Iterator[Row]:
    yield from _methods(data)
    for name, register in REGISTRATIONS.items():
        known = ", ".join(f"{_known_warp_error(register, real_clip(data, clip)[100]):.2f}" for clip in CLIPS)
        phantom = motion.beating_heart(100, 32, 96, noise=0.02)
        error = _distance(register(phantom.frames, 0), phantom.normal + phantom.abnormal)[:, 10:-10, 10:-10].mean()
        yield Row(f"registration, {name}", f"{_cavity(register, data)}; known warps {known} px; phantom {error:.3f} px")


def _methods(data: Path) -> Iterator[Row]:
    for name, recipe in PHANTOMS.items():
        phantoms = [motion.beating_heart(seed, side=96, **recipe) for seed in SEEDS]
        for method in motion.METHODS:
            results = [motion.decompose(each.frames, each.spacing, 0, method) for each in phantoms]
            yield Row(f"{name} phantoms, {method}", _against_truth(phantoms, results))
    disc = motion.pulsing_disc()
    for method in motion.METHODS:
        result = motion.decompose(disc.frames, reference=0, method=method)
        ranks = f"rank {result.rank_before} to {result.rank_after}"
        yield Row(f"Example 1, {method}", f"{ranks}, {_against_truth([disc], [result])}")
    for clip in CLIPS:
        frames = real_clip(data, clip)
        for method in motion.METHODS:
            result = motion.decompose(frames, method=method)
            events = [f"{event.description} at {event.peak_frame}" for event in result.events]
            summary = (
                f"{len(events)} events {events[:2]}, folds {result.folds}, remainder {result.remainder.mean():.2f} px"
            )
            yield Row(f"{clip}, {method}", summary)


def _against_truth(phantoms: list[motion.Phantom], results: list[motion.Decomposition]) -> str:
    found = false = 0
    for phantom, result in zip(phantoms, results, strict=True):
        hits = [{t for t in phantom.bulge_frames if e.first_frame <= t <= e.last_frame} for e in result.events]
        found, false = found + len(set().union(*hits)), false + hits.count(set())
    text = f"false events {false}, folds {sum(result.folds for result in results)}"
    truth, estimate = (np.stack([each.abnormal for each in group]).astype(float) for group in (phantoms, results))
    if not truth.any():
        return text
    error, amplitude = (
        np.linalg.norm(estimate - truth) / np.linalg.norm(truth),
        np.vdot(truth, estimate) / np.vdot(truth, truth),
    )
    total = sum(len(phantom.bulge_frames) for phantom in phantoms)
    return f"error {error:.2f}, amplitude {amplitude:.2f}, found {found} of {total}, {text}"


def _cavity(register, data: Path) -> str:
    """The contour of systole carried to diastole, and the other way."""
    frames, cavity = sunnybrook(data)
    phases = np.argsort(cavity.sum(axis=(1, 2, 3)))[-2:]
    scores, folds = [], 0
    for source, target in (phases, phases[::-1]):
        scores.append([])
        for z in np.flatnonzero(cavity[phases].any(axis=(2, 3)).all(axis=0)):
            field = register(frames[[target, source], z], 0)
            carried, drawn = motion.pull_back(cavity[source, z], field[1], (1, 1)) > 0.5, cavity[target, z]
            scores[-1].append(2 * np.sum(carried & drawn) / (carried.sum() + drawn.sum()))
            folds += motion.count_folds(field, (1, 1))
    return f"cavity Dice {np.mean(scores[0]):.3f} and {np.mean(scores[1]):.3f}, folds {folds}"


def _known_warp_error(register, picture: np.ndarray) -> float:
    """A real frame under smooth waves of up to 6% of its side, with noise and uneven brightness; error in the body."""
    rng = np.random.default_rng(100)
    place = np.indices(picture.shape)[..., None, None] / len(picture)
    waves = np.sin(np.sum(place * rng.normal(0, 4, (2, 1, 1, 9, 2)), axis=0) + rng.uniform(0, 7, (9, 2)))
    truth = np.moveaxis(waves * np.linspace(0, 0.06 * len(picture), 9)[:, None], 2, 0)
    frames = motion.warp(picture, truth, (1, 1)) * (1 + 0.1 * np.moveaxis(waves[..., 0], 2, 0))
    frames += 0.05 * picture.std() * rng.normal(size=frames.shape)
    margin = len(picture) // 10
    body = np.pad(picture[margin:-margin, margin:-margin] > picture.mean(), margin)
    return _distance(register(frames, 0), truth)[1:, body].mean()


def _distance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.linalg.norm(one - other, axis=-1)
