"""Slices of a scan with outlines over them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageColor

from ...burned_in_text import WIDE, BurnedInText
from ...geometry import Grid
from ...shape import Part
from .. import pictures
from ..charts import PALETTE
from ..text_blur import TextBlur

SIDE = 320
LINE = 2  # pixels


@dataclass(frozen=True, eq=False)
class Cut:
    """One plane of a grid, cropped and upright."""

    index: tuple[int | slice, ...]
    view: pictures.Orientation

    @classmethod
    def through(cls, grid: Grid, centre_lps: np.ndarray, axis: int, radius_mm: float) -> "Cut":
        """The array axis is the one that is cut. The crop is square where the grid allows."""
        centre = np.clip(np.rint(grid.to_kji(centre_lps)), 0, np.array(grid.shape) - 1).astype(int)
        reach = np.ceil(radius_mm / grid.spacing_mm).astype(int)
        index = tuple(
            int(at) if own == axis else slice(max(at - far, 0), at + far + 1)
            for own, (at, far) in enumerate(zip(centre, reach, strict=True))
        )
        down, across = (grid.index_to_lps[:3, 2 - own] for own in range(3) if own != axis)
        return cls(index, pictures.Orientation.of(down, across))

    def __call__(self, voxels: np.ndarray) -> np.ndarray:
        return self.view(voxels[self.index])

    def scan(self, voxels: np.ndarray, window: tuple[float, float]) -> np.ndarray:
        """Grey from 0 to 255, blurred where a caption certainly runs through the slices, as in a secondary capture."""
        axis, level = next((axis, at) for axis, at in enumerate(self.index) if isinstance(at, int))
        rows, cols = (own for own in self.index if isinstance(own, slice))
        top, left = (max(own.start - max(WIDE), 0) for own in (rows, cols))  # so that the crop cuts no word short
        stack = np.moveaxis(voxels, axis, 0)[:, top : rows.stop + max(WIDE), left : cols.stop + max(WIDE)]
        text = BurnedInText.of(stack)
        shown = TextBlur.over(text.possible & text.certain.any())(pictures.grey(stack[level], *window))
        return self.view(shown[rows.start - top : rows.stop - top, cols.start - left : cols.stop - left])

    def draw(self, ground: np.ndarray, outlines: Sequence[tuple[np.ndarray, str]], side: int = SIDE) -> Image.Image:
        """Ground is grey from 0 to 255, and each outline is a mask and its colour; all are already cut."""
        size = self.view.size(ground.shape, side)
        pixels = np.array(Image.fromarray(ground).resize(size, Image.Resampling.BICUBIC).convert("RGB"))
        for mask, colour in outlines:
            smooth = Image.fromarray(mask * np.uint8(255)).resize(size, Image.Resampling.BILINEAR)
            inside = np.asarray(smooth) > 127
            padded = np.pad(inside, LINE)
            core = padded[: -2 * LINE, LINE:-LINE] & padded[2 * LINE :, LINE:-LINE]
            core &= padded[LINE:-LINE, : -2 * LINE] & padded[LINE:-LINE, 2 * LINE :]
            pixels[inside & ~core] = ImageColor.getrgb(colour)
        return Image.fromarray(pixels)


def part_colours(parts: Sequence[Part]) -> list[str]:
    light_first = (PALETTE[1], PALETTE[4], *PALETTE[2:4], PALETTE[5], "#f0e442", PALETTE[0])  # these show on a scan
    return [
        pictures.rgb(part.colour) if part.colour else light_first[number % len(light_first)]
        for number, part in enumerate(parts)
    ]
