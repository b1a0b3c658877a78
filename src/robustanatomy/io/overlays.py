"""What a scanner or viewer draws over the anatomy: text, scales, traces and Doppler colour.

Ink is thin, and brighter or darker than its ground. Text is ink that stays put and crowds together, and a trace
is bright ink that runs a long way.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..parallel import batches

SAMPLE_FRAMES = 24  # enough to see all the ground that a trace sweeps
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Brightness, as shares of the clip's range.
COLOURED = 0.15  # channels differ by more than compression makes them
INK_CONTRAST = 0.2
FAINT_CONTRAST, BLACK = 0.08, 0.04  # on a black screen, far fainter ink can be read
TRACE_CONTRAST, TRACE_BRIGHTNESS = 0.4, 0.9  # without colour, only the brightest lines are taken for drawn
CLIPPED = 0.7  # a band of clipped fat that is hardly wider than a stroke has a ground this bright
LIVE = 0.015  # the scan changes by more than this, and the screen around it by less
STEADY = 0.2  # share of its contrast by which lossy compression makes text flicker
# Lengths, in stroke widths.
PIXELS_PER_STROKE = 110  # of the frame's longer side
TEXT_WINDOW, TEXT_EDGES = (2, 6), 4.0  # a window of text has this many edges on an average row; a line has two
WORD_EDGES = (6.0, 9.0)  # in one window or two: more than fine tissue has, even when a video codec freezes it
TEXT_MARGIN = (2, 8)  # wide, since the last letters of a word may lie on bright tissue
CLIPPED_REACH = 2  # the width of a window that holds the fringe of clipped tissue
# Shares of the ink.
STILL_SHARE = 0.5  # of that around a word, which is still
ONE_CROSSING, TRAVELLING = 0.85, 0.1  # of a trace's columns; of its pixels, which are off its baseline
# Shares of the picture.
TRACE_LENGTH = 0.2  # of the width
EDGE_BAND = 0.3  # traces run in this share of the height at the top or bottom
SMALL_PATCH = 0.2  # a live patch under this share of the largest is a clock or a marker


def to_grey(pixels: np.ndarray) -> np.ndarray:
    """From (frames, ..., channels). Colour over a grey scan is flow or ink, so it goes dark, as blood is."""
    if pixels.shape[-1] < 3:
        return pixels[..., 0]
    sample = _sample(pixels)[..., ::2, ::2, :3]
    top = float(sample.max())
    lit = _brightest(sample) > COLOURED * top
    mostly_grey = np.count_nonzero(_chroma(sample) > COLOURED * top) <= lit.sum() / 2
    grey = np.empty(pixels.shape[:-1], pixels.dtype)
    for run in batches(len(pixels), SAMPLE_FRAMES):
        red, green, blue = (pixels[run, ..., channel] for channel in range(3))
        grey[run] = np.minimum(np.minimum(red, green), blue) if mostly_grey else pixels[run, ..., :3] @ LUMA
    return grey


def find_anatomy(pixels: np.ndarray, picture: np.ndarray | None = None) -> np.ndarray | None:
    """The (rows, cols) mask that is free of overlays, for (frames, rows, cols, channels). None if there are none.

    Picture is where the header says that the scan is.
    """
    sample = np.nan_to_num(_sample(pixels)[..., :3], posinf=0, neginf=0)
    bright = _brightest(sample).astype(np.float32)
    low, span = bright.min(), np.ptp(bright)
    if not span:
        return picture
    bright = (bright - low) / span
    stroke = max(3, max(bright.shape[1:]) // PIXELS_PER_STROKE | 1)
    ground = _opened(bright, stroke)
    ink = bright - ground
    flicker = STEADY if pixels.dtype == np.uint8 else 0.0
    coloured = _chroma(sample) > COLOURED * span
    coloured &= np.count_nonzero(coloured) < np.count_nonzero(bright > COLOURED) / 2
    coloured &= ink > INK_CONTRAST
    strong = coloured | ((ink > TRACE_CONTRAST) & (bright > TRACE_BRIGHTNESS))
    light = Ink.of(bright, ground, flicker)
    dark = Ink.of(1 - bright, _opened(1 - bright, stroke), flicker)
    if picture is None and not (light.still.any() or dark.still.any() or (strong & _near_edge(strong.shape[1])).any()):
        return None  # such a clip need not wait for scipy to load
    return _outside_ink(light, dark, strong, coloured, np.ptp(ground, axis=0) > LIVE, stroke, picture)


@dataclass(frozen=True, eq=False)
class Ink:
    """Masks (rows, cols) of what is brighter than its ground. Dark ink is that of the negative."""

    still: np.ndarray
    lasting: np.ndarray  # in every frame, though the tissue under a letter's soft edge shows through
    usual: np.ndarray  # thin and bright on an average frame, as fine tissue is too
    clipped: np.ndarray  # broad and at the top of the range, where a display window holds tissue still

    @classmethod
    def of(cls, bright: np.ndarray, ground: np.ndarray, flicker: float) -> "Ink":
        ink, top = bright - ground, ground.max(axis=0)
        least, needed = ink.min(axis=0), np.where(top < BLACK, FAINT_CONTRAST, INK_CONTRAST)
        still = (least > needed) & (np.ptp(bright, axis=0) <= flicker * least)
        return cls(still, least > FAINT_CONTRAST, ink.mean(axis=0) > needed, top > CLIPPED)


def _outside_ink(
    light: Ink,
    dark: Ink,
    strong: np.ndarray,
    coloured: np.ndarray,
    live: np.ndarray,
    stroke: int,
    picture: np.ndarray | None,
) -> np.ndarray | None:
    """Strong and coloured ink are those of each frame."""
    from scipy import ndimage

    changing = strong.max(axis=0)
    light_text, dark_text = _text(light, changing, stroke), _text(dark, np.zeros_like(changing), stroke)
    dark_text &= _is_writing(dark, dark_text, stroke)
    traces = _traces(strong, coloured, stroke)
    if picture is None and not (traces.any() or dark_text.any() or _is_writing(light, light_text, stroke)):
        return None
    text = light_text | dark_text
    marks = light.still & ~ndimage.maximum_filter(light.clipped, CLIPPED_REACH * stroke + 1)
    drawn = ndimage.maximum_filter(text, [side * stroke + 1 for side in TEXT_MARGIN]) | ndimage.maximum_filter(marks, 3)
    drawn |= ndimage.maximum_filter(ndimage.grey_closing(traces, 2 * stroke + 1), stroke + 2)
    anatomy = _scan_area(live, drawn, stroke) & ~drawn
    return anatomy if picture is None else anatomy & picture


def _sample(pixels: np.ndarray) -> np.ndarray:
    return pixels[np.unique(np.linspace(0, len(pixels) - 1, SAMPLE_FRAMES).astype(int))]


def _opened(frames: np.ndarray, stroke: int) -> np.ndarray:
    """Each frame without what is bright and thinner than a stroke. Shifted copies are faster than scipy's filter."""
    for extreme in (np.minimum, np.maximum):
        for _ in range(2):
            frames = frames.swapaxes(1, 2)
            result = frames.copy(order="K")
            for shift in range(1, stroke // 2 + 1):
                extreme(result[:, shift:], frames[:, :-shift], out=result[:, shift:])
                extreme(result[:, :-shift], frames[:, shift:], out=result[:, :-shift])
            frames = result
    return frames


def _brightest(pixels: np.ndarray) -> np.ndarray:
    return reduce(np.maximum, np.moveaxis(pixels, -1, 0))


def _chroma(pixels: np.ndarray) -> np.ndarray:
    return _brightest(pixels) - reduce(np.minimum, np.moveaxis(pixels, -1, 0))


def _edges(still: np.ndarray, stroke: int, windows: int = 1) -> np.ndarray:
    """How many an average row has, within so many text windows side by side."""
    from scipy import ndimage

    height, width = (side * stroke for side in TEXT_WINDOW)
    edges = np.diff(still, axis=1, prepend=False).astype(np.float32)
    return ndimage.uniform_filter(edges, (height, windows * width), mode="constant") * windows * width


def _is_writing(ink: Ink, text: np.ndarray, stroke: int) -> bool:
    """Still tissue is a part of finer tissue that flickers, or a fringe of clipped tissue. Letters stand alone."""
    from scipy import ndimage

    alone = text & ink.still & ~ndimage.maximum_filter(ink.clipped, CLIPPED_REACH * stroke + 1)
    window = [2 * side * stroke for side in TEXT_WINDOW]
    own, usual = (ndimage.uniform_filter(mask.astype(np.float32), window) for mask in (alone, ink.usual))
    word = (_edges(alone, stroke) >= WORD_EDGES[0]) | (_edges(alone, stroke, 2) >= WORD_EDGES[1])
    return bool((word & (own > STILL_SHARE * usual)).any())


def _text(own: Ink, changing: np.ndarray, stroke: int) -> np.ndarray:
    from scipy import ndimage

    still, crowded, width = own.still, _edges(own.still, stroke) >= TEXT_EDGES, TEXT_WINDOW[1] * stroke
    # A word's neighbours on its line go with it, however sparse their letters are, and so does a running clock.
    ink = still | ((changing | own.lasting) & (crowded & still).any(axis=1, keepdims=True))
    lines = ndimage.maximum_filter(ink, (stroke, width))
    return ink & ndimage.binary_propagation(crowded & lines, mask=lines)


def _near_edge(rows: int) -> np.ndarray:
    return (np.abs(np.linspace(-0.5, 0.5, rows)) > 0.5 - EDGE_BAND)[:, None]


def _traces(strong: np.ndarray, coloured: np.ndarray, stroke: int) -> np.ndarray:
    from scipy import ndimage

    near_edge = _near_edge(strong.shape[1])
    swept = np.zeros(strong.shape[1:], bool)
    lasting = ndimage.maximum_filter(strong.mean(axis=0) > 0.5, 3)
    for index in np.flatnonzero((strong & near_edge).any(axis=(1, 2))):
        frame = strong[index]
        pieces, _ = ndimage.label(ndimage.maximum_filter(frame, 3))
        for number, box in enumerate(ndimage.find_objects(pieces), 1):
            height, width = (side.stop - side.start for side in box)
            if width >= max(TRACE_LENGTH * frame.shape[1], height) and near_edge[box[0]].mean() > 0.5:
                line = (pieces[box] == number) & frame[box]
                if coloured[index][box][line].mean() > 0.5 or _is_pen_line(line, lasting[box], stroke):
                    swept[box] |= pieces[box] == number
    # Compression and bright tissue break a trace up. The short pieces lie in the same strip as the long ones.
    strip = ndimage.maximum_filter(swept.any(axis=1), len(swept) // 10 | 1)
    return swept | (strong.max(axis=0) & strip[:, None])


def _is_pen_line(line: np.ndarray, lasting: np.ndarray, stroke: int) -> bool:
    """A trace crosses each column once, and its spikes travel. Bright fat is ragged, and stays about where it is."""
    crossings = np.count_nonzero(np.diff(line, axis=0, prepend=False) & line, axis=0)
    return bool((crossings == 1).mean() > ONE_CROSSING and (~lasting[line]).mean() > TRAVELLING)


def _scan_area(live: np.ndarray, drawn: np.ndarray, stroke: int) -> np.ndarray:
    """The convex outline of the large live patches, since blood and shadows may be as still as the screen."""
    from PIL import Image, ImageDraw
    from scipy import ndimage
    from scipy.spatial import ConvexHull

    patches, count = ndimage.label(ndimage.grey_opening(live & ~drawn, stroke))
    if not count:
        return np.ones_like(live)
    sizes = np.bincount(patches.ravel())
    sizes[0] = 0
    large = (sizes >= SMALL_PATCH * sizes.max())[patches]
    rim = np.argwhere(large & ~ndimage.minimum_filter(large, 3, mode="constant"))[:, ::-1]
    outline = Image.new("1", live.shape[::-1])
    ImageDraw.Draw(outline).polygon(rim[ConvexHull(rim, qhull_options="QJ").vertices].ravel().tolist(), 1, 1)
    return np.asarray(outline)
