"""What a scanner or viewer draws over the anatomy: text, scales, traces and Doppler colour.

Ink is thin, and brighter than its ground. A trace is ink that runs a long way, and a mark is ink that stays put while
its ground changes. Text is found in burned_in_text.py.
"""

from functools import reduce

import numpy as np

from ...burned_in_text import SAMPLES, BurnedInText, sample, slide
from ...motion.cine import Cine
from ...parallel import batches
from .raw_clip import RawClip

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# Brightness, as shares of the clip's range.
COLOURED = 0.15  # channels differ by more than compression makes them
TINTED, OWN_TINT = 0.05, 4  # what compression leaves of a thin line's colour; times the tint of the scan itself
INK_CONTRAST = 0.2
TRACE_CONTRAST, TRACE_BRIGHTNESS = 0.4, 0.9  # without colour, only the brightest lines are taken for drawn
CLIPPED = 0.7  # a band of clipped fat that is hardly wider than a stroke has a ground this bright
LIVE = 0.015  # the scan changes by more than this, and the screen around it by less
LIT = 0.03  # tissue that a codec has frozen differs from the screen by more than this
STEADY = 0.25  # a mark flickers by less than this share of its ground's change
# Lengths, in stroke widths.
PIXELS_PER_STROKE = 110  # of the frame's longer side
GAP = 3  # patches this near each other are one scan
# Shares of a trace: of its columns; of its pixels, which are off its baseline.
ONE_CROSSING, TRAVELLING = 0.85, 0.1
# Shares of the picture.
TRACE_LENGTH = 0.2  # of the width
EDGE_BAND = 0.3  # traces run in this share of the height at the top or bottom
SMALL_PATCH = 0.2  # a patch with under this share of the largest's live pixels is a clock, a banner or a marker


def grey_cine(clip: RawClip, keep_overlays: bool = False) -> Cine:
    """The clip as it is analysed: grey, with burned-in text and traces blanked.

    Text is guessed at only on a screen, of which the scan alone is kept. Elsewhere it has to be certain.
    """
    frames, anatomy, doubtful = to_grey(clip.pixels), None, None
    if not keep_overlays:
        text = BurnedInText.of(frames)
        if clip.screen or clip.pixels.shape[-1] > 1 or text.certain.any():
            anatomy, doubtful = _anatomy(clip.pixels[:, frames.shape[1] // 2], text, clip.picture), text.possible
    if anatomy is not None:
        frames = np.where(anatomy, frames, np.nanmin(frames))
    return Cine(
        np.ascontiguousarray(frames), clip.grid, clip.times_s, clip.spacing_known, anatomy, doubtful, clip.simultaneous
    )


def to_grey(pixels: np.ndarray) -> np.ndarray:
    """From (frames, ..., channels). Colour over a grey scan is flow or ink, so it goes dark, as blood is."""
    if pixels.shape[-1] < 3:
        return pixels[..., 0]
    some = sample(pixels)[..., ::2, ::2, :3]
    top = float(some.max())
    lit = _brightest(some) > COLOURED * top
    mostly_grey = np.count_nonzero(_chroma(some) > COLOURED * top) <= lit.sum() / 2
    grey = np.empty(pixels.shape[:-1], pixels.dtype)
    for run in batches(len(pixels), SAMPLES):
        red, green, blue = (pixels[run, ..., channel] for channel in range(3))
        grey[run] = np.minimum(np.minimum(red, green), blue) if mostly_grey else pixels[run, ..., :3] @ LUMA
    return grey


def _anatomy(pixels: np.ndarray, text: BurnedInText, picture: np.ndarray | None) -> np.ndarray | None:
    """The (rows, cols) mask that is free of overlays, for (frames, rows, cols, channels). None if there are none.

    Picture is where the header says that the scan is.
    """
    some = np.nan_to_num(sample(pixels)[..., :3], posinf=0, neginf=0)
    bright = _brightest(some).astype(np.float32)
    low, span = bright.min(), np.ptp(bright)
    if not span:
        return picture
    bright = (bright - low) / span
    stroke = max(3, max(bright.shape[1:]) // PIXELS_PER_STROKE | 1)
    ground = slide(np.maximum, slide(np.minimum, bright, stroke, stroke), stroke, stroke)
    ink, chroma = bright - ground, _chroma(some)
    own_tint = float(np.median(chroma[0][bright[0] >= COLOURED * bright[0].max()]))
    coloured = chroma > max(TINTED * span, OWN_TINT * own_tint)
    strong = (coloured & (ink > INK_CONTRAST)) | ((ink > TRACE_CONTRAST) & (bright > TRACE_BRIGHTNESS))
    traces = _traces(strong, coloured, stroke)
    change = np.ptp(ground, axis=0)
    if picture is None and not (text.certain.any() or traces.any()):
        scan = _scan_area(ground[0], change > LIVE, traces, stroke) if text.possible.any() else None
        return scan if scan is not None and (text.possible & ~scan & (ink.mean(axis=0) > INK_CONTRAST)).any() else None
    marks = (ink.mean(axis=0) > INK_CONTRAST) & (np.ptp(bright, axis=0) <= STEADY * change)
    marks &= slide(np.maximum, ground.mean(axis=0), 2 * stroke + 1, 2 * stroke + 1) < CLIPPED
    drawn = text.certain | traces | slide(np.maximum, marks, 3, 3)
    anatomy = _scan_area(ground[0], change > LIVE, drawn, stroke) & ~drawn
    return anatomy if picture is None else anatomy & picture


def _brightest(pixels: np.ndarray) -> np.ndarray:
    return reduce(np.maximum, np.moveaxis(pixels, -1, 0))


def _chroma(pixels: np.ndarray) -> np.ndarray:
    return _brightest(pixels) - reduce(np.minimum, np.moveaxis(pixels, -1, 0))


def _traces(strong: np.ndarray, coloured: np.ndarray, stroke: int) -> np.ndarray:
    """The ground that they sweep, from the strong ink and the colour of each frame."""
    near_edge = np.abs(np.linspace(-0.5, 0.5, strong.shape[1]))[:, None] > 0.5 - EDGE_BAND
    swept = np.zeros(strong.shape[1:], bool)
    if not (strong & near_edge).any():
        return swept  # such a clip need not wait for scipy to load
    from scipy import ndimage

    lasting = ndimage.maximum_filter(strong.mean(axis=0) > 0.5, 3)
    for index in np.flatnonzero((strong & near_edge).any(axis=(1, 2))):
        frame = strong[index]
        pieces, _ = ndimage.label(ndimage.maximum_filter(frame, 3))
        for number, box in enumerate(ndimage.find_objects(pieces), 1):
            height, width = (side.stop - side.start for side in box)
            if width >= max(TRACE_LENGTH * frame.shape[1], height) and near_edge[box[0]].mean() > 0.5:
                line = (pieces[box] == number) & frame[box]
                if coloured[index][box][line].mean() > 0.5 or _is_pen_line(line, lasting[box]):
                    swept[box] |= pieces[box] == number
    # Compression and bright tissue break a trace up. The short pieces lie in the same strip as the long ones.
    strip = ndimage.maximum_filter(swept.any(axis=1), len(swept) // 10 | 1)
    swept |= (strong | coloured).max(axis=0) & strip[:, None]
    return ndimage.maximum_filter(ndimage.grey_closing(swept, 2 * stroke + 1), stroke + 2)


def _is_pen_line(line: np.ndarray, lasting: np.ndarray) -> bool:
    """A trace crosses each column once, and its spikes travel. Bright fat is ragged, and stays about where it is."""
    crossings = np.count_nonzero(np.diff(line, axis=0, prepend=False) & line, axis=0)
    return bool((crossings == 1).mean() > ONE_CROSSING and (~lasting[line]).mean() > TRAVELLING)


def _scan_area(ground: np.ndarray, live: np.ndarray, drawn: np.ndarray, stroke: int) -> np.ndarray:
    """The convex outline of the patches that hold most change, since blood and shadows may look like the screen."""
    from PIL import Image, ImageDraw
    from scipy import ndimage
    from scipy.spatial import ConvexHull

    screen = np.median(np.r_[ground[0], ground[-1], ground[:, 0], ground[:, -1]])
    tissue = ndimage.grey_opening((live | (np.abs(ground - screen) > LIT)) & ~drawn, stroke)
    patches, count = ndimage.label(ndimage.maximum_filter(tissue, GAP * stroke))
    sizes = np.bincount(patches[tissue & live], minlength=count + 1)
    if not sizes.any():
        return np.ones_like(live)
    large = (sizes >= SMALL_PATCH * sizes.max())[patches] & tissue
    rim = np.argwhere(large & ~ndimage.minimum_filter(large, 3, mode="constant"))[:, ::-1]
    outline = Image.new("1", live.shape[::-1])
    ImageDraw.Draw(outline).polygon(rim[ConvexHull(rim, qhull_options="QJ").vertices].ravel().tolist(), 1, 1)
    return np.asarray(outline)
