"""Registration of volumes beside elastix: breathing livers by their landmarks, and hearts by their labels."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

from robustanatomy import motion

from . import motion_peers as peers
from .harness import Row, timed
from .motion_data import Pair, heart_pairs, liver_pairs

HEARTS = slice(None, None, 10)  # one of each of the five groups
Register = Callable[[np.ndarray, tuple[float, ...]], np.ndarray]  # two volumes to the field of the second, in mm


def run(data: Path) -> Iterator[Row]:
    warm_up(peers.elastix_volume, livers := liver_pairs(data))
    yield beside(peers.elastix_volume, "livers", livers, landmark_errors)
    yield beside(peers.elastix_volume, "hearts", heart_pairs(data)[HEARTS], overlap)


def warm_up(peer: Register, pairs: list[Pair]) -> None:
    """Loading a peer's libraries takes seconds."""
    peer(pairs[0].frames[:, :24, 40:88, 40:88], pairs[0].spacing)


def beside(peer: Register, name: str, pairs: list[Pair], score: Callable[[list[Pair], list], str]) -> Row:
    def fields(register: Register) -> list[np.ndarray]:
        return [register(pair.frames, pair.spacing) for pair in pairs]

    def accuracy(found: list[np.ndarray]) -> str:
        folds = sum(motion.count_folds(field[None], pair.spacing) for field, pair in zip(found, pairs, strict=True))
        return f"{score(pairs, found)}, folds {folds}"

    ours, theirs = timed(partial(fields, _ours), 2), timed(partial(fields, peer))
    text = f"ours: {accuracy(ours.result)}; theirs: {accuracy(theirs.result)}"
    return Row(f"register {len(pairs)} pairs of {name}", text, ours, theirs, peer.__name__)


def landmark_errors(pairs: list[Pair], fields: list[np.ndarray]) -> str:
    errors: dict[str, list[float]] = {}
    for pair, field in zip(pairs, fields, strict=True):
        for place, (start, end) in pair.truth.items():
            where = (start[:, ::-1] / pair.spacing).T
            shifts = [ndimage.map_coordinates(one, where, order=1, mode="nearest") for one in np.moveaxis(field, -1, 0)]
            errors.setdefault(place, []).extend(np.linalg.norm(start + np.transpose(shifts) - end, axis=1))
    return ", ".join(f"{place} {np.mean(own):.2f} mm" for place, own in errors.items())


def overlap(pairs: list[Pair], fields: list[np.ndarray]) -> str:
    """Of the labels of end systole, carried to end diastole."""
    scores = []
    for pair, field in zip(pairs, fields, strict=True):
        diastole, systole = pair.truth["labels"]
        carried = np.argmax([motion.pull_back(systole == label, field, pair.spacing) for label in range(4)], axis=0)
        for one, other in ((carried == label, diastole == label) for label in (1, 2, 3)):
            scores.append(2 * np.sum(one & other) / (one.sum() + other.sum()))
    return f"Dice {np.mean(scores):.3f}"


def _ours(frames: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    return motion.register(frames, spacing=spacing, reference=0)[1]
