"""Whether the pictures bear out an unusual motion.

Flow, and tissue that passes through the slice, change a frame without moving anything in it, yet a registration
answers with motion. If tissue really moved, undoing that motion makes the frame look as other cycles do. It has to do
so better than its rivals: any usual motion, and the usual one with a shift, turn or swelling of the surroundings. Those
have a Beltrami coefficient of 0; they are sighs and drifts, which deform nothing.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from ...geometry.sampling import Cells
from ...geometry.separable import blur, separable
from ..registration.level import KNOT_VOXELS
from ..registration.tracking import Registration
from ..splines import Knots, basis, per_axis
from .surprise import Scale

# Deviations, in sizes of an event: of the pictures compared, of what in them is noise, and of the surroundings.
WINDOW, GRAIN, SURROUNDINGS = 1.8, 0.16, 7.0
GAINS = np.array([1, 1.5, 2.2], np.float32)  # where texture is weak, the registration finds only part of a motion
# Of the usual picture's energy: what interpolation alone leaves, and what only other tissue does.
LEAST_MISFIT, MOST_MISFIT = 0.003, 0.2
LEAST_IN_VIEW = 0.6  # share of a whole window; at the picture's edge, tissue that comes and goes passes for motion
USUAL_SCORE = 4.0  # a peer above it may hold the same event again, and is no witness


@dataclass(frozen=True, eq=False)
class Witnesses:
    registration: Registration
    normal: np.ndarray
    peers: np.ndarray
    scores: np.ndarray
    scale: Scale

    def evidence(self, frame: int, knot: tuple[int, ...]) -> float:
        """The logarithm of how much less the frames round one differ from their peers, moved as measured."""
        apart = round(self.scale.frames)
        measured, rivals, energy = self._misfits(frame, knot)
        if measured >= MOST_MISFIT * energy:
            return 0.0
        for beside in {frame - apart, frame + apart} & set(range(len(self.normal))):
            measured, rivals, energy = np.add((measured, rivals, energy), self._misfits(beside, knot))
        return float(np.log(rivals / measured))

    def _misfits(self, frame: int, knot: tuple[int, ...]) -> tuple[float, float, float]:
        """With the measured motion, and with the best of its rivals; and the energy of the usual picture."""
        registration, level, normal = self.registration, self.registration.level, self.normal[frame]
        peers = self.peers[frame][self.scores[self.peers[frame], *knot] < USUAL_SCORE]
        size = self.scale.knots * KNOT_VOXELS * level.size
        voxels, windows, bases, whole = [], [], [], 1.0
        for side, cells, at, width in zip(
            level.shape, level.knots.cells, knot, WINDOW * size / level.spacing, strict=True
        ):
            distance = np.abs(np.arange(side) - (at - 0.5) * (side - 1) / cells) / width
            voxels.append(near := np.flatnonzero(distance <= max(2.3, distance.min())))
            windows.append(np.exp(-0.5 * distance[near] ** 2))
            bases.append(basis(side, cells)[near])
            whole *= min(np.sqrt(2 * np.pi) * width, side)
        others, rest, own = registration.measured[peers], registration.measured[frame] - normal, len(peers)
        bulk = _conformal(rest, level.knots, knot, SURROUNDINGS * size)
        # The peers as they moved; then this frame as it seems to have, and by each rival.
        motions = np.concatenate([others, normal + np.multiply.outer(GAINS, rest), [normal, normal + bulk], others])
        places = separable(bases, (motions + level.knots.places) / per_axis(level.spacing)).swapaxes(0, 1)
        last = per_axis(np.subtract(level.shape, 1))[:, None]
        inside = (np.abs(places - last / 2) < last / 2 + 0.25).all(axis=0)
        weight = reduce(np.multiply.outer, windows) * registration.clip.weight[np.ix_(*voxels)]
        weight *= inside[own] & inside[own + len(GAINS)] & (2 * inside[:own].sum(axis=0) > own)
        if own < 2 or weight.sum() < LEAST_IN_VIEW * whole:
            return 0, 0, 0
        flat = places.clip(0, last).reshape(len(places), -1)
        low, high = np.floor(flat.min(axis=1)).astype(int), np.ceil(flat.max(axis=1)).astype(int)
        crop = registration.clip.standardised(np.r_[peers, frame], tuple(map(slice, low, high + 1)))
        shown = np.minimum(np.arange(len(motions)), own).reshape(-1, *[1] * len(places))
        patches = Cells(crop.shape[1:], places - per_axis(low)[:, None], shown).read(crop)
        detail = blur(patches, GRAIN * size / level.spacing) - blur(patches, WINDOW * size / level.spacing)
        detail, weight = detail.reshape(len(detail), -1), weight.ravel()
        usual, tried = np.median(detail[:own], axis=0), detail[own:]
        # Each at the contrast that suits it best, since contrast drifts tissue by tissue.
        energy = weight @ usual**2
        misfits = (1 + LEAST_MISFIT) * energy - np.maximum(tried @ (weight * usual), 0) ** 2 / (
            tried**2 @ weight + 1e-12
        )
        return misfits[: len(GAINS)].min(), misfits[len(GAINS) :].min(), energy


def _conformal(motion: np.ndarray, knots: Knots, centre: tuple[int, ...], reach: float) -> np.ndarray:
    """The shift, turn and swelling nearest to a motion (axes, *knots) round one knot: its part with mu = 0."""
    axes = len(centre)
    offsets = (knots.places - per_axis((np.array(centre) - 0.5) * knots.step)).reshape(axes, -1)
    terms = np.r_[offsets, np.ones_like(offsets[:1])]
    weighted = terms * np.exp(-0.5 * np.square(offsets).sum(axis=0) / reach**2)
    affine = np.linalg.solve(weighted @ terms.T, weighted @ motion.reshape(axes, -1).T).T
    linear = affine[:, :axes]
    affine[:, :axes] = (linear - linear.T) / 2 + np.trace(linear) / axes * np.eye(axes)
    return (affine @ terms).reshape(motion.shape)
