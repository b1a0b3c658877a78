"""Moving pictures, labels and points with a field."""

from collections.abc import Callable

import numpy as np

from ...parallel import batches, run_all
from ..fields import Spacing
from ..registration.sampling import Sampler

TOLERANCE_PIXELS = 0.02
MOST_STEPS = 30
LONGEST_STEP_PIXELS = 2.0  # Newton's method overshoots where tissue is crushed
BATCH_PIXELS = 100_000


def invert(field: np.ndarray, spacing: Spacing) -> np.ndarray:
    """The field on each frame's own pixels that leads back to the reference frame."""
    result = np.zeros(field.shape, np.float32)
    rows, cols = np.indices(field.shape[1:3], np.float32)

    def fill(some: slice, row: np.ndarray, col: np.ndarray) -> None:
        result[some, ..., 0], result[some, ..., 1] = (col - cols) * spacing[1], (row - rows) * spacing[0]

    _with_origins(field, spacing, fill)
    return result


def warp(image: np.ndarray, field: np.ndarray, spacing: Spacing) -> np.ndarray:
    """An image on the reference frame's pixels, or one for each frame, moved by the field: (frames, rows, cols)."""
    images = np.broadcast_to(image, field.shape[:3])
    result = np.empty(images.shape, np.float32)

    def fill(some: slice, row: np.ndarray, col: np.ndarray) -> None:
        result[some] = Sampler(images[some]).at(row, col)[0]

    _with_origins(field, spacing, fill)
    return result


def pull_back(image: np.ndarray, field: np.ndarray, spacing: Spacing) -> np.ndarray:
    """One frame's image on the reference frame's pixels. field (rows, cols, 2) is that frame's."""
    row, col = np.indices(image.shape, np.float32)[:, None]
    return Sampler(image[None]).at(row + field[..., 1] / spacing[0], col + field[..., 0] / spacing[1])[0][0]


def carry(labels: np.ndarray, frame: int, field: np.ndarray, spacing: Spacing) -> np.ndarray:
    """Labels (rows, cols) drawn on one frame, in every frame."""
    result = np.zeros(field.shape[:3], labels.dtype)
    onward = _Shift(field[frame, None], spacing)
    values = np.unique(labels[labels != 0])
    masks = [Sampler(labels[None] == value) for value in (0, *values)]

    def fill(some: slice, row: np.ndarray, col: np.ndarray) -> None:
        down, across = onward.at(row, col)
        shares = [mask.at(row + down, col + across)[0] for mask in masks]
        result[some] = np.r_[0, values][np.argmax(shares, axis=0)]

    _with_origins(field, spacing, fill)
    result[frame] = labels
    return result


def carry_points(points: np.ndarray, frame: int, field: np.ndarray, spacing: Spacing) -> np.ndarray:
    """Points (n, 2) of one frame, as (row, col), in every frame: (frames, n, 2)."""
    start = np.asarray(points, np.float32).T[:, None, None]
    onward = _Shift(field[frame, None], spacing)
    row, col = onward.origins(start, onward.at(start[0], start[1]))

    def follow(some: slice) -> np.ndarray:
        shape = (some.stop - some.start, *row.shape[1:])
        down, across = _Shift(field[some], spacing).at(np.broadcast_to(row, shape), np.broadcast_to(col, shape))
        return np.stack([row + down, col + across], axis=-1)[:, 0]

    return np.concatenate(run_all(follow, batches(len(field), BATCH_PIXELS // field[0, ..., 0].size)))


class _Shift:
    """Some frames of a field, in pixels."""

    def __init__(self, field: np.ndarray, spacing: Spacing) -> None:
        self.values = np.stack([field[..., 1] / spacing[0], field[..., 0] / spacing[1]], dtype=np.float32)
        self.planes = [Sampler(plane) for plane in self.values]

    def at(self, row: np.ndarray, col: np.ndarray, frames: slice | np.ndarray = slice(None)) -> np.ndarray:
        cell = self.planes[0].locate(row, col, frames)
        return np.stack([plane.read(cell) for plane in self.planes])

    def origins(self, goal: np.ndarray, shift: np.ndarray) -> np.ndarray:
        """Where the tissue at positions (2, frames, m, n) is in the reference frame, given the field at them."""
        found = goal - shift
        for _ in range(2):  # enough wherever the strain is small
            earlier, found = found, goal - self.at(found[0], found[1])
        earlier -= found
        active = np.flatnonzero(np.maximum(*np.abs(earlier, out=earlier)) > 4 * TOLERANCE_PIXELS)
        flat, goal, pixels = found.reshape(2, -1, 1, 1), goal.reshape(2, -1, 1, 1), found[0, 0].size
        for step in range(MOST_STEPS):
            if not len(active):
                break
            place, frames = flat.take(active, axis=1), active // pixels
            shift = self.at(place[0], place[1], frames)
            miss = place + shift - goal.take(active, axis=1)
            a, c = 2 * (self.at(place[0] + 0.5, place[1], frames) - shift)
            b, d = 2 * (self.at(place[0], place[1] + 0.5, frames) - shift)
            move = np.stack([(1 + d) * miss[0] - b * miss[1], (1 + a) * miss[1] - c * miss[0]])
            move /= np.maximum((1 + a) * (1 + d) - b * c, 0.05)
            longest = LONGEST_STEP_PIXELS * 0.9**step
            flat[:, active] = place - move * (longest / np.maximum(np.hypot(*move), longest))
            active = active[np.abs(miss).max(axis=0).ravel() > TOLERANCE_PIXELS]
        return found


def _with_origins(field: np.ndarray, spacing: Spacing, use: Callable[[slice, np.ndarray, np.ndarray], None]) -> None:
    """Call use, for a few frames at a time, with the row and column in the reference frame of each pixel's tissue."""
    pixels = np.indices(field.shape[1:3], np.float32)[:, None]

    def work(some: slice) -> None:
        places = np.broadcast_to(pixels, (2, *field[some].shape[:3]))
        if field[some].any():
            shift = _Shift(field[some], spacing)
            places = shift.origins(places, shift.values)
        use(some, *places)

    run_all(work, batches(len(field), BATCH_PIXELS // pixels[0].size))
