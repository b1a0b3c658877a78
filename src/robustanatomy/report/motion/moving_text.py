"""Where the movies of a report could show burned-in text."""

import numpy as np

from ... import motion
from ...burned_in_text import LARGEST_LETTER, slide
from ..text_blur import TextBlur


def following_blur(doubtful: np.ndarray | None, part: motion.Decomposition) -> TextBlur:
    """The normal and abnormal views move the reference frame, and any writing on it."""
    shape = part.motion.shape
    mask = np.zeros(shape[-2:], bool) if doubtful is None else doubtful.copy()
    places, spacing = np.argwhere(mask).T, np.array(part.spacing[-2:])[:, None]
    for moving in (part.normal_motion, part.abnormal_motion[part.abnormality > 0]) if mask.any() else ():
        for frame in range(len(moving)):
            shifts = moving[[frame]].at((*moving.nodes[:-2], *mask.shape))[0, -2:].reshape(2, -1, *mask.shape)
            moved = places[:, None] + np.rint(shifts[..., *places] / spacing[..., None]).astype(int)
            mask.flat[np.ravel_multi_index(tuple(moved), mask.shape, "clip")] = True
    return TextBlur.over(mask)


def drawn_area(cine: motion.Cine) -> np.ndarray | None:
    """The anatomy with its holes filled under the blur, where their shapes could spell a name."""
    if cine.anatomy is None or cine.doubtful is None:
        return cine.anatomy
    side = int(LARGEST_LETTER * max(cine.anatomy.shape)) | 1
    closed = slide(np.minimum, slide(np.maximum, np.pad(cine.anatomy, side), side, side), side, side)
    return cine.anatomy | (cine.doubtful & closed[side:-side, side:-side])
