"""Fold-free registration of a reference frame onto every frame of a slice or a volume."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...parallel import batches, cores, one_blas_thread, run_all
from ...progress import Progress, portion, silent
from ..fields import Motion, Spacing, checked_spacing, stacked
from ..quality import FAILED, Quality
from ..splines import Knots
from .denoising import STEADY_FRAMES, steadied
from .folds import unfolded
from .frames import PreparedFrames, checked_frames, choose_reference
from .key_frames import KeyFrames
from .level import Comparison, Match, PyramidLevel, Target
from .pyramid import Effort, align, levels_of
from .roughness import Penalty

# Between two frames with nothing known: tissue that matches as well at rest stays there.
AFAR = Effort(8, 3, reach=0.82, momentum=0.45, rounds=6, rivalry=(0.7, 1.1), bulk_first=True)
LINK = Effort(2, 4, momentum=0.15, least_gain=0.015, bulk_first=True)  # between frames that look alike
LINK_STIFFENING = 0.6  # a chain of n links is n to this power times as stiff, since each has a share of the strain
# From the end of a chain, straight onto the reference: where speckle or tags have faded, the chain stays.
DIRECT = Effort(2, 0, momentum=0.4, rivalry=(1.0, 1.5))
# Every frame, from what the key frames predict of it.
POLISH = Effort(1, 3, Penalty(0.002, 0.03, 0.25), least_gain=0.01)
MATCH_KNOTS, MATCH_FLOOR = 1.5, 0.3  # the floor lets blank tissue match, whatever its noise
LEAST_TEXTURE = 0.1
BATCH_VOXELS = 400_000  # with smaller arrays, threads mostly wait for the interpreter lock


@dataclass(frozen=True, eq=False)
class Registration:
    clip: PreparedFrames
    reference: int
    target: Target  # the reference, at the finest level
    measured: np.ndarray  # coefficients, each frame on its own
    steady: np.ndarray  # the same with less noise
    quality: Quality

    @property
    def level(self) -> PyramidLevel:
        return self.target.level

    @property
    def knots(self) -> Knots:
        return self.level.knots

    @cached_property
    def texture(self) -> np.ndarray:
        """At each knot: from 0 where the image says nothing, up to 1."""
        return texture_of(self.target)

    @cached_property
    def watched(self) -> np.ndarray:
        """The knots in the region whose motion the image shows. On a blank background it is only a smooth guess."""
        share = self.knots.average(self.clip.region.astype(np.float32))
        return (share > 0.25 * share.max()) & (self.texture > LEAST_TEXTURE)

    @cached_property
    def watched_voxels(self) -> np.ndarray:
        return self.clip.region & (self.knots.evaluate(self.texture, self.level.shape) > LEAST_TEXTURE)

    def unflattened(self, frames: slice) -> np.ndarray:
        """What the pictures of these frames add to their motion once the penalty grants what it has."""
        match, measured = Match(self.target, self.clip.standardised(frames)), self.measured[frames]
        return match.step(0 * measured, match.compare(measured), POLISH.penalty.times(0.25), 0, 5 * POLISH.rounds)[0]

    def motion(self, coefficients: np.ndarray) -> Motion:
        """Without folds."""
        return unfolded(Motion(coefficients, self.knots, self.clip.shape, self.clip.spacing))


@one_blas_thread()
def register(
    frames: np.ndarray,
    spacing: Spacing | None = None,
    reference: int | None = None,
    *,
    region: np.ndarray | None = None,
    progress: Progress = silent,
) -> np.ndarray:
    """The displacement of the reference frame's tissue in frames (frames, rows, cols) or (frames, slices, rows, cols).

    Its last axis is (along columns, along rows, along slices). spacing is in the order of the frames' axes; without it
    the result is in pixels. reference defaults to the frame least deviated from the others. With a region, of a
    frame's shape, only the tissue in it is followed.
    """
    frames = checked_frames(frames)
    spacing, single = checked_spacing(spacing, frames.ndim - 1), frames.ndim == 4 and frames.shape[1] == 1
    clip = (
        PreparedFrames.of_slices(frames, spacing, region)[0] if single else PreparedFrames.of(frames, spacing, region)
    )
    registration = register_clip(clip, choose_reference([clip], reference), progress)
    motion = registration.motion(registration.steady)
    return (stacked([motion], spacing) if single else motion).field()


def texture_of(target: Target) -> np.ndarray:
    return target.power[0].clip(0, 1)


def register_clip(clip: PreparedFrames, reference: int, progress: Progress = silent) -> Registration:
    keys, count = KeyFrames.of(clip.thumbnails, reference), len(clip.frames)
    targets = [Target(level, clip.standardised([reference])) for level in levels_of(clip.weight, clip.working_spacing)]
    knots = targets[0].level.knots
    match, in_view = np.ones((2, count, *knots.shape), np.float32)

    def judge(frames: np.ndarray, seen: Comparison) -> None:
        match[frames], in_view[frames] = seen.correlation(MATCH_KNOTS, MATCH_FLOOR).clip(0, 1), seen.in_view

    def polish(some: np.ndarray) -> None:
        measured[some], seen = align(targets[:2], clip.standardised(some), measured[some], knots, POLISH)
        judge(some, seen)

    phases_alone = keys.links.max() == 1 and len(keys.frames) == count
    at_keys = _key_motions(clip, keys, targets, judge if phases_alone else None, portion(progress, 0, 0.4))
    measured = np.tensordot(keys.shares, at_keys, 1)
    if not phases_alone:
        others = np.delete(np.arange(count), reference)
        run_all(polish, _runs(others, clip), "Registering", portion(progress, 0.4, 0.95))
    steady = steadied(measured, texture_of(targets[0]), reference) if count >= STEADY_FRAMES else measured
    measured[reference] = steady[reference]  # matched with its own noise, it would stand apart from the rest
    # Tissue that never changes is followed by doing nothing, so it does not count.
    changing = (knots.average(clip.change * clip.region) * in_view + np.float32(1e-20)).reshape(count, -1)
    followed = np.average(match.reshape(count, -1) >= FAILED, axis=1, weights=changing)
    quality = Quality(Motion((match * (in_view > 0))[:, None], knots, clip.shape, clip.spacing), followed)
    return Registration(clip, reference, targets[0], measured, steady - steady[reference], quality)


def _key_motions(
    clip: PreparedFrames,
    keys: KeyFrames,
    targets: list[Target],
    judge: Callable[[np.ndarray, Comparison], None] | None,
    progress: Progress,
) -> np.ndarray:
    """Each key frame from its parent; then along the chain from the reference; then straight onto the reference."""
    knots, longest = targets[0].level.knots, int(keys.links.max())
    motions = np.zeros((len(keys.frames), len(knots.cells), *knots.shape), np.float32)
    linking = AFAR if longest < 3 else replace(LINK, penalty=LINK.penalty.times(longest**LINK_STIFFENING))

    def link(some: np.ndarray) -> None:
        parents = clip.standardised(keys.frames[keys.parents[some]])
        own = [Target(target.level, parents) for target in targets]
        motions[some], seen = align(own, clip.standardised(keys.frames[some]), motions[some], knots, linking)
        if judge:
            judge(keys.frames[some], seen)

    def direct(some: np.ndarray) -> None:
        motions[some] = align(targets, clip.standardised(keys.frames[some]), motions[some], knots, DIRECT)[0]

    run_all(link, _runs(np.arange(1, len(motions)), clip), "Registering", portion(progress, 0, 0.7))
    chained = np.flatnonzero(keys.links > 1)
    for key in chained:
        motions[key] = knots.composed(motions[keys.parents[key]], motions[key])
    run_all(direct, _runs(chained, clip), "Registering", portion(progress, 0.7, 1))
    return motions


def _runs(frames: np.ndarray, clip: PreparedFrames) -> list[np.ndarray]:
    """A batch for each core at least."""
    size = min(BATCH_VOXELS // clip.weight.size, -(-len(frames) // cores()))
    return [frames[some] for some in batches(len(frames), size)]
