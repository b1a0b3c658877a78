"""Where the movies of a report could show burned-in text."""

import numpy as np

from ... import motion
from ...burned_in_text import LARGEST_LETTER, slide
from ..text_blur import TextBlur


def following_blur(doubtful: np.ndarray | None, part: motion.Decomposition) -> TextBlur:
    """The normal and abnormal views move the reference frame, and any writing on it."""
    mask = np.zeros(part.normal.shape[1:3], bool) if doubtful is None else doubtful.copy()
    if not mask.any():
        return TextBlur.over(mask)
    rows, cols = np.nonzero(mask)
    for field in (*part.normal, *part.abnormal[part.abnormality > 0]):
        across, down = np.rint(field[rows, cols] / part.spacing[::-1]).astype(int).T
        mask.flat[np.ravel_multi_index((rows + down, cols + across), mask.shape, "clip")] = True
    return TextBlur.over(mask)


def drawn_area(cine: motion.Cine) -> np.ndarray | None:
    """The anatomy with its holes filled under the blur, where their shapes could spell a name."""
    if cine.anatomy is None or cine.doubtful is None:
        return cine.anatomy
    side = int(LARGEST_LETTER * max(cine.anatomy.shape)) | 1
    closed = slide(np.minimum, slide(np.maximum, np.pad(cine.anatomy, side), side, side), side, side)
    return cine.anatomy | (cine.doubtful & closed[side:-side, side:-side])
