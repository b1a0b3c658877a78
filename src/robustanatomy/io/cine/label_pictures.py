"""Labels in a picture, as paint programs and annotation tools save them."""

from pathlib import Path

import numpy as np

from ...errors import InputError
from ...limits import FRAME_PIXELS
from .from_pictures import open_picture, picture_pixels

MOST_SHADES = 12  # more are the work of JPEG or a soft brush, unless they are simply counted up
COUNTED = 100  # labels that are counted from 1 stay below this
HALF_TONE = (0.2, 0.8)  # shares of the mask's brightness that only its soft edge should have


def read_drawn(path: Path) -> np.ndarray:
    """(rows, cols). Grey values and palette indices are labels, colours are numbered, and clear or black is 0."""
    with open_picture(path) as picture:
        FRAME_PIXELS.check(picture.width * picture.height)
        pixels, lossy = picture_pixels(picture), picture.format == "JPEG"
        opaque = np.asarray(picture.convert("RGBA"))[..., 3] >= 128 if picture.has_transparency_data else np.True_
        indices = np.asarray(picture) if picture.mode == "P" else None
    marked = pixels.any(axis=-1) & opaque
    if not opaque.all() and not marked.any():
        return np.asarray(opaque, np.uint8)  # black paint on a clear layer
    shade = pixels.max(axis=-1) * marked
    colours, numbers = np.unique(pixels[marked], axis=0, return_inverse=True)
    if lossy or (len(colours) > MOST_SHADES and shade.max() >= COUNTED):
        return _sharpened(shade)
    if not np.ptp(colours, axis=1).any():
        return shade
    if indices is not None and indices[marked].all():
        return indices * marked
    labels = np.zeros(marked.shape, np.uint8)
    labels[marked] = numbers.ravel() + 1
    return labels


def _sharpened(shade: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    low, high = (share * float(shade.max()) for share in HALF_TONE)
    if ndimage.minimum_filter((shade > low) & (shade < high), 4).any():
        raise InputError("its labels are blurred, or it is no mask", "Save it as PNG, with one value for each label")
    return (shade > shade.max() / 2).astype(np.uint8)
