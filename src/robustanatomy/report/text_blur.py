"""A blur over whatever may be writing. A wrong guess costs a picture some detail, and the analysis nothing."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

CELLS, SMALLEST_CELL = 20, 7  # along the longer side, and in pixels: a letter is left with about one grey value
SOFT_EDGE = 0.25  # cells


@dataclass(frozen=True, eq=False)
class TextBlur:
    opacity: Image.Image | None
    cells: tuple[int, int]  # across and down

    @classmethod
    def over(cls, mask: np.ndarray) -> "TextBlur":
        cell = max(max(mask.shape) / CELLS, SMALLEST_CELL)
        rows, cols = (max(1, round(side / cell)) for side in mask.shape)
        if not mask.any():
            return cls(None, (cols, rows))
        soft = Image.fromarray(mask * np.uint8(255)).filter(ImageFilter.GaussianBlur(SOFT_EDGE * cell))
        return cls(Image.fromarray(np.where(mask, np.uint8(255), 2 * np.asarray(soft).clip(0, 127))), (cols, rows))

    def __call__(self, grey: np.ndarray) -> np.ndarray:
        if self.opacity is None:
            return grey
        picture = Image.fromarray(grey)
        coarse = picture.resize(self.cells, Image.Resampling.BILINEAR).resize(picture.size, Image.Resampling.BICUBIC)
        return np.asarray(Image.composite(coarse, picture, self.opacity))
