"""Where a stack of pictures carries writing, of any shade and size, along its rows or its columns.

Writing stays put while tissue moves and flickers, so it shows in the mean picture and in the picture of how much each
pixel varies. There it is a narrow band of ripples, finer than the outlines of organs and than the rows beside it.
The score is a ratio, so faint writing counts almost as much as bright.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

SAMPLES = 24  # pictures; enough to average noise away, and to see all the ground that a trace sweeps
# Scores. The weights below and these bars were set on other trials than benchmarks/files_text.py reports.
CERTAIN, POSSIBLE = 0.9, 0.34  # no tissue there reaches the first, and little writing falls short of the second
LIKELY = 0.65  # as good as certain, once there is certain writing somewhere in the picture
ANY_WRITING = 0.48  # some word of a lettered picture reaches this; most pictures without one do not, and stay sharp
POSSIBLE_HEADLINE = 0.55  # large letters are rare, and a blur of their size is costly
FINE, FINEST = 0.75, 1.9  # weights of the mean's ripples against the deviation's; scanners blur the finest away
# What else explains a ripple.
FLICKER, OUTLINE = 0.4, 1.7  # weights of a pixel's deviation through time, and of the slope of broad shapes
ACROSS = 0.5  # of the ripple across the band, which a slanting line has too
INVISIBLE = 0.003  # of the grey range: less than one level of 255
STRONGEST = 2.0  # a ripple counts no more than this, so that one hard edge is no word
BESIDE_WEIGHT, BUSIEST_TISSUE = 0.85, 0.87  # rows that ripple more are the next line of a paragraph
# Pixels, in a picture shrunk step by step until its letters are about LETTER high.
LETTER, STEP = 11, 1.6
WINDOW, WORD, BESIDE = (3, 13), 17, 6  # together the first two span three or four letters
TIGHT, WIDE = (5, 11), (11, 33)  # the letters round a band's core, and with them a word's doubtful ends
# Heights of letters, as shares of the picture's longer side.
HEADLINE, LARGEST_LETTER = 0.07, 0.12


@dataclass(frozen=True, eq=False)
class BurnedInText:
    """The masks are (rows, cols)."""

    certain: np.ndarray  # tight, for an analysis, which must lose no tissue
    possible: np.ndarray  # generous, for pictures, which must show no name

    @classmethod
    def of(cls, pictures: np.ndarray) -> "BurnedInText":
        """From grey (..., rows, cols)."""
        stack = np.nan_to_num(sample(pictures, pictures.ndim - 2).astype(np.float32), posinf=0, neginf=0)
        shape = stack.shape[1:]
        certain, possible = np.zeros(shape, bool), np.zeros(shape, bool)
        scores = list(_scores(stack))
        clearest = max((float(score.max()) for score, _ in scores), default=0.0)
        for score, turn in scores if clearest > ANY_WRITING else ():
            headline = score.size < certain.size and HEADLINE * max(score.shape) < LETTER
            if (band := score > (POSSIBLE_HEADLINE if headline else POSSIBLE)).any():
                possible |= _resized(turn(slide(np.maximum, band, *WIDE)), shape, Image.Resampling.NEAREST)
            if clearest > CERTAIN and (words := score > (CERTAIN if headline else LIKELY)).any():
                lines = slide(np.maximum, _whole_lines(words, band), *TIGHT)
                certain |= _resized(turn(lines), shape, Image.Resampling.NEAREST)
        return cls(certain, possible)


def sample(stack: np.ndarray, axes: int = 1) -> np.ndarray:
    """Pictures spread evenly over the leading axes, with the first and the last."""
    places = np.unique(np.linspace(0, np.prod(stack.shape[:axes]) - 1, SAMPLES).astype(int))
    return stack[np.unravel_index(places, stack.shape[:axes])]


def slide(combine: np.ufunc, pictures: np.ndarray, rows: int, cols: int) -> np.ndarray:
    """Each pixel of (..., rows, cols) combined with all in a window of odd sides. scipy is slower, and slow to load."""
    for side in (rows, cols):
        if side > 1:
            length = pictures.shape[-2]
            padded = np.pad(pictures, [*[(0, 0)] * (pictures.ndim - 2), (side // 2,) * 2, (0, 0)], "edge")
            pictures = padded[..., :length, :].copy(order="K")
            for shift in range(1, side):
                combine(pictures, padded[..., shift : shift + length, :], out=pictures)
        pictures = pictures.swapaxes(-1, -2)
    return pictures


def _scores(stack: np.ndarray) -> Iterator[tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]]:
    """One for each size and direction of writing, with what turns it back."""
    span = np.float32(np.ptp(np.percentile(stack[::4, ::2, ::2], [0.5, 99.5])) or np.ptp(stack))
    if span and min(stack.shape[1:]) > 1:
        for mean, deviation in _shrunk(stack.mean(axis=0) / span, stack.std(axis=0) / span):
            outline = np.hypot(*np.gradient(_mean(_mean(mean, 3, 3), 5, 5)))
            explained = FLICKER * deviation + OUTLINE * outline + INVISIBLE
            for turn in (np.asarray, np.transpose):
                yield _score(turn(mean), turn(deviation), turn(explained)), turn


def _whole_lines(words: np.ndarray, band: np.ndarray) -> np.ndarray:
    """The rest of a line goes with its clearest word."""
    from scipy import ndimage

    rows = slide(np.maximum, words.max(axis=1, keepdims=True), TIGHT[0], 1)
    return band & ndimage.binary_propagation(words, mask=rows & slide(np.maximum, band, 1, WORD))


def _shrunk(mean: np.ndarray, deviation: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    yield mean, deviation
    factor = STEP
    while LETTER * factor < min(LARGEST_LETTER * max(mean.shape), min(mean.shape)):
        shape = tuple(round(side / factor) for side in mean.shape)
        yield _resized(mean, shape), _resized(deviation, shape).clip(0)
        factor *= STEP


def _score(mean: np.ndarray, deviation: np.ndarray, explained: np.ndarray) -> np.ndarray:
    """For writing along the rows. Letters of their tissue's own shade ripple only in the deviation."""
    fine = _ripple(mean)
    ripple = FINE * np.abs(fine) + FINEST * np.abs(_ripple(fine)) + np.abs(_ripple(deviation))
    band = _mean(ripple / (explained + ACROSS * np.abs(_ripple(mean.T).T) + ripple / STRONGEST), *WINDOW)
    band = slide(np.maximum, slide(np.minimum, band, 1, WORD), 1, WORD)
    beside = np.pad(np.minimum(band, BUSIEST_TISSUE), ((BESIDE, BESIDE), (0, 0)))
    above, below = beside[: -2 * BESIDE].copy(), beside[2 * BESIDE :]
    above[:BESIDE], below[-BESIDE:] = below[:BESIDE], above[-BESIDE:]  # at the picture's edge, one side stands for both
    return band - BESIDE_WEIGHT * (above + below + 2 * np.maximum(above, below)) / 4


def _ripple(picture: np.ndarray) -> np.ndarray:
    return picture - _mean(picture, 1, 3)


def _mean(picture: np.ndarray, rows: int, cols: int) -> np.ndarray:
    return slide(np.add, picture, rows, cols) / (rows * cols)


def _resized(picture: np.ndarray, shape: tuple[int, ...], method: int = Image.Resampling.LANCZOS) -> np.ndarray:
    return np.asarray(Image.fromarray(picture).resize((shape[1], shape[0]), method))
