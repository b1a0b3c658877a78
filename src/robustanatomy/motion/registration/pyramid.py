"""Pairs of images, matched from coarse to fine."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...geometry.separable import Shape, resized
from ..splines import Knots
from .bulk_shift import bulk_shift
from .level import KNOT_VOXELS, Comparison, Match, PyramidLevel, Target
from .roughness import Penalty

COARSEST_SIDE = 12  # voxels; motion of a sixth of the view is two of them
WORTH_SHRINKING = 1.4  # an axis keeps its own voxels until a level's are this many times as long
RIVAL_KNOTS = 0.6  # two motions are compared, and blended, over this many knots
INVERTED = (-0.5, -0.3)  # correlations between which contrast goes from inverted to upright
POLARITY_KNOTS, POLARITY_FLOOR = 1.0, 0.05  # any narrower, and a structure beside its twin passes for its negative
NOISE_MISFIT = 0.03  # below it, one match is as good as another


@dataclass(frozen=True)
class Effort:
    steps: int  # at most, at each coarse level
    finest_steps: int
    penalty: Penalty = Penalty(0.0075, 0.01, 0.1)  # noqa: RUF009 - frozen
    reach: float = 0.0  # the moved image's share in the slopes
    momentum: float = 0.0
    rounds: int = 3  # of the linear solver; the next step makes up for the rest
    least_gain: float = 0.0  # steps end with one that promises to remove less of the misfit
    # The start's misfit over the new one. Below the first a place goes back to the start; above the second, not at all.
    rivalry: tuple[float, float] | None = None
    bulk_first: bool = False  # whether a shift of the whole picture is sought first


def shape_at(shape: Shape, spacing: np.ndarray, size: float) -> Shape:
    """The same view in voxels of about this size."""
    fewer = np.maximum(np.rint(np.subtract(shape, 1) * spacing / size) + 1, 3)
    return tuple(np.where(size >= WORTH_SHRINKING * spacing, np.minimum(fewer, shape), shape).astype(int).tolist())


def levels_of(weight: np.ndarray, spacing: np.ndarray) -> list[PyramidLevel]:
    """Finest first. Sizes are lengths, so the order of the axes plays no part."""
    extent, sizes = np.subtract(weight.shape, 1) * spacing, [float(np.median(spacing))]
    while len(sizes) < 2 or np.sort(extent)[-2] / (2 * sizes[-1]) >= COARSEST_SIDE:
        sizes.append(2 * sizes[-1])
    levels = []
    for depth, size in enumerate(sizes):
        shape = shape_at(weight.shape, spacing, size) if depth else weight.shape
        knots = Knots.spanning(extent, np.maximum(KNOT_VOXELS * size, extent / np.subtract(shape, 1)))
        levels.append(PyramidLevel(depth, size, shape, knots, resized(weight, shape)))
    return levels


def align(
    targets: Sequence[Target], images: np.ndarray, start: np.ndarray, knots: Knots, effort: Effort
) -> tuple[np.ndarray, Comparison]:
    """The motion of the targets' tissue in the images, and how they last compared.

    Targets are finest first. start and the result lie on the same knots, and coarse levels add to the start.
    """
    change, last, polarity = np.zeros_like(start), knots, (np.ones(1), knots)
    if effort.bulk_first:
        shift = bulk_shift(Match(targets[max(len(targets) - 2, 1)], images))
        change += shift.reshape(*shift.shape, *[1] * len(knots.shape))
    for target in reversed(targets):
        level, match = target.level, Match(target, images)
        begun = level.knots.refit(start, knots)
        motion, steps = begun + level.knots.refit(change, last), effort.steps if level.depth else effort.finest_steps
        # The finest level is told the polarity, since in fine stripes half a step would pass for inverted contrast.
        if not level.depth:
            match.invert_where(*polarity)
        rivals = (
            [motion, begun] if effort.rivalry and target is not targets[-1] and (level.depth or not steps) else [motion]
        )
        seen, *others = looks = [match.compare(each) for each in rivals]
        if level.depth and match.invert_where(*(polarity := (_polarity(looks), level.knots))):
            seen, *others = [match.compare(each) for each in rivals]
        if effort.rivalry and others:
            # A coarser level drags the chest wall along with the organ that slides past it, too far for steps to undo.
            before, after = (each.local_misfit(RIVAL_KNOTS) + NOISE_MISFIT for each in (*others, seen))
            kept = np.interp(before / after, effort.rivalry, (0, 1)).astype(np.float32)
            motion = begun + (motion - begun) * level.widened(kept, RIVAL_KNOTS)[:, None]
            seen = match.compare(motion) if steps else seen
        motion, seen = _descend(match, motion, seen, steps, effort)
        change, last = motion - begun, level.knots
    return start + knots.refit(change, last), seen


def _polarity(looks: list[Comparison]) -> np.ndarray:
    """From 1 to -1 at each knot, by whichever motion shows the clearer likeness of either sign."""
    correlations = np.array([each.correlation(POLARITY_KNOTS, POLARITY_FLOOR) for each in looks])
    clearest = np.take_along_axis(correlations, np.abs(correlations).argmax(axis=0)[None], 0)[0]
    return np.interp(clearest, INVERTED, (-1, 1)).astype(np.float32)


def _descend(
    match: Match, motion: np.ndarray, seen: Comparison, steps: int, effort: Effort
) -> tuple[np.ndarray, Comparison]:
    change, going = np.zeros_like(motion), np.ones(len(motion), bool)
    for number in range(steps):
        seen = match.compare(motion) if number else seen
        step, gain = match.step(motion, seen, effort.penalty, effort.reach, effort.rounds)
        change = effort.momentum * change + step
        change[~going] = 0  # each frame stops by itself, whichever others share its batch
        motion = motion + change
        if not (going := going & (gain > effort.least_gain)).any():
            break
    return motion, seen
