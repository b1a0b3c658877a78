"""What a scanner or viewer draws over the anatomy: text, scales, traces and Doppler colour.

Ink is thin and bright. Text is ink that stays put and crowds together, and a trace is ink that runs a long way.
"""

from functools import reduce

import numpy as np

from ..parallel import batches

SAMPLE_FRAMES = 24  # enough to see all the ground that a trace sweeps
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Brightness, as shares of the clip's range.
COLOURED = 0.15  # channels differ by more than compression makes them
INK_CONTRAST = 0.2
TRACE_CONTRAST, TRACE_BRIGHTNESS = 0.4, 0.9  # without colour, only the brightest lines are taken for drawn
LIVE = 0.015  # the scan changes by more than this, and the screen around it by less
STEADY = 0.2  # share of its contrast by which lossy compression makes text flicker
# Lengths, in stroke widths.
PIXELS_PER_STROKE = 110  # of the frame's longer side
TEXT_WINDOW, TEXT_EDGES = (2, 6), 4.0  # a window of text has this many edges on an average row; a line has two
TEXT_MARGIN = (2, 8)  # wide, since the last letters of a word may lie on bright tissue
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
    still = ink.min(axis=0)
    still = (still > INK_CONTRAST) & (np.ptp(bright, axis=0) <= (STEADY * still if pixels.dtype == np.uint8 else 0))
    coloured = _chroma(sample) > COLOURED * span
    coloured &= np.count_nonzero(coloured) < np.count_nonzero(bright > COLOURED) / 2
    strong = (coloured & (ink > INK_CONTRAST)) | ((ink > TRACE_CONTRAST) & (bright > TRACE_BRIGHTNESS))
    if picture is None and not (still.any() or (strong & _near_edge(strong.shape[1])).any()):
        return None  # most clips end here, and need not wait for scipy to load
    return _outside_ink(still, strong, np.ptp(ground, axis=0) > LIVE, stroke, picture)


def _outside_ink(
    still: np.ndarray, strong: np.ndarray, live: np.ndarray, stroke: int, picture: np.ndarray | None
) -> np.ndarray | None:
    """Still ink is (rows, cols); strong ink is that of each frame."""
    from scipy import ndimage

    text, traces = _text(still, strong.max(axis=0), stroke), _traces(strong)
    if picture is None and not (text.any() or traces.any()):
        return None
    drawn = ndimage.maximum_filter(text, [side * stroke + 1 for side in TEXT_MARGIN]) | ndimage.maximum_filter(still, 3)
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


def _text(still: np.ndarray, changing: np.ndarray, stroke: int) -> np.ndarray:
    from scipy import ndimage

    height, width = (side * stroke for side in TEXT_WINDOW)
    edges = np.diff(still, axis=1, prepend=False).astype(np.float32)
    crowded = ndimage.uniform_filter(edges, (height, width), mode="constant") * width >= TEXT_EDGES
    # A word's neighbours on its line go with it, however sparse their letters are, and so does a running clock.
    ink = still | (changing & (crowded & still).any(axis=1, keepdims=True))
    lines = ndimage.maximum_filter(ink, (stroke, width))
    return ink & ndimage.binary_propagation(crowded & lines, mask=lines)


def _near_edge(rows: int) -> np.ndarray:
    return (np.abs(np.linspace(-0.5, 0.5, rows)) > 0.5 - EDGE_BAND)[:, None]


def _traces(strong: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    near_edge = _near_edge(strong.shape[1])
    swept = np.zeros(strong.shape[1:], bool)
    for frame in strong[(strong & near_edge).any(axis=(1, 2))]:
        pieces, _ = ndimage.label(ndimage.maximum_filter(frame, 3))
        for number, box in enumerate(ndimage.find_objects(pieces), 1):
            height, width = (side.stop - side.start for side in box)
            if width >= max(TRACE_LENGTH * frame.shape[1], height) and near_edge[box[0]].mean() > 0.5:
                swept[box] |= pieces[box] == number
    # Compression and bright tissue break a trace up. The short pieces lie in the same strip as the long ones.
    strip = ndimage.maximum_filter(swept.any(axis=1), len(swept) // 10 | 1)
    return swept | (strong.max(axis=0) & strip[:, None])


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
