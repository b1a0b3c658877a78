"""A blur over whatever may be writing. A wrong guess costs a picture some detail, and the analysis nothing."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from .. import motion
from ..lettering import LARGEST_LETTER, slide

CELLS, SMALLEST_CELL = 20, 7  # along the longer side, and in pixels: a letter is left with about one grey value
SOFT_EDGE = 0.25  # cells


@dataclass(frozen=True, eq=False)
class Veil:
    opacity: Image.Image | None
    cells: tuple[int, int]  # across and down

    @classmethod
    def over(cls, mask: np.ndarray) -> "Veil":
        cell = max(max(mask.shape) / CELLS, SMALLEST_CELL)
        rows, cols = (max(1, round(side / cell)) for side in mask.shape)
        if not mask.any():
            return cls(None, (cols, rows))
        soft = Image.fromarray(mask * np.uint8(255)).filter(ImageFilter.GaussianBlur(SOFT_EDGE * cell))
        return cls(Image.fromarray(np.where(mask, np.uint8(255), 2 * np.asarray(soft).clip(0, 127))), (cols, rows))

    @classmethod
    def following(cls, doubtful: np.ndarray | None, part: motion.Decomposition) -> "Veil":
        """The normal and abnormal views move the reference frame, and any writing on it."""
        mask = np.zeros(part.normal.shape[1:3], bool) if doubtful is None else doubtful.copy()
        if not mask.any():
            return cls.over(mask)
        rows, cols = np.nonzero(mask)
        for field in (*part.normal, *part.abnormal[part.abnormality > 0]):
            across, down = np.rint(field[rows, cols] / part.spacing[::-1]).astype(int).T
            mask.flat[np.ravel_multi_index((rows + down, cols + across), mask.shape, "clip")] = True
        return cls.over(mask)

    def __call__(self, grey: np.ndarray) -> np.ndarray:
        if self.opacity is None:
            return grey
        picture = Image.fromarray(grey)
        coarse = picture.resize(self.cells, Image.Resampling.BILINEAR).resize(picture.size, Image.Resampling.BICUBIC)
        return np.asarray(Image.composite(coarse, picture, self.opacity))


def drawn_area(cine: motion.Cine) -> np.ndarray | None:
    """The anatomy with its holes filled under the veil, where their shapes could spell a name."""
    if cine.anatomy is None or cine.doubtful is None:
        return cine.anatomy
    side = int(LARGEST_LETTER * max(cine.anatomy.shape)) | 1
    closed = slide(np.minimum, slide(np.maximum, np.pad(cine.anatomy, side), side, side), side, side)
    return cine.anatomy | (cine.doubtful & closed[side:-side, side:-side])
