"""A chart and a colour scale in pixels, for pictures that are seen outside a page."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from .charts import BOTTOM, LEFT, PIXELS_PER_TICK, RIGHT, TOP, Axis, Band, Curve
from .pictures import Ramp

INK, GRID, LETTERS = "#5b6675", "#dde2e8", 12
SCALE = (90, 10)  # width and height


def drawn_chart(curve: Curve, x_title: str, size: tuple[int, int], bands: Sequence[Band], top: float) -> Image.Image:
    """The curve's name is the title of the y axis, which reaches the top at least."""
    (width, height), picture = size, Image.new("RGB", size, "white")
    pen, known = ImageDraw.Draw(picture), np.isfinite(curve.y)
    x = Axis.over(curve.x.min(), curve.x.max(), LEFT, width - RIGHT, PIXELS_PER_TICK[0], curve.x.dtype.kind == "i")
    low, high = curve.y[known].min(initial=0), curve.y[known].max(initial=top)
    y = Axis.over(low, 1.08 * high, height - BOTTOM, TOP, PIXELS_PER_TICK[1], 0)
    for band in bands:
        pale = tuple(191 + channel // 4 for channel in ImageColor.getrgb(band.colour))
        pen.rectangle((x.at(band.start) - 2, TOP, x.at(band.end) + 2, height - BOTTOM), pale)
    for tick in y.ticks:
        pen.line((LEFT, y.at(tick), width - RIGHT, y.at(tick)), GRID)
        pen.text((LEFT - 6, y.at(tick)), f"{tick:g}", INK, anchor="rm", font_size=LETTERS)
    for tick in x.ticks:
        pen.text((x.at(tick), height - BOTTOM + 6), f"{tick:g}", INK, anchor="mt", font_size=LETTERS)
    pen.text((width / 2, height - 4), x_title, INK, anchor="mb", font_size=LETTERS)
    pen.text((6, 6), curve.name, INK, font_size=LETTERS)
    pen.line(list(zip(map(x.at, curve.x[known]), map(y.at, curve.y[known]), strict=True)), curve.colour, 2)
    return picture


def draw_scale(picture: Image.Image, ramp: Ramp, low: str, high: str, corner: tuple[int, int]) -> None:
    """Over a scan. The corner is the lower right one."""
    right, bottom = corner[0] - 8, corner[1] - 8
    left, top = right - SCALE[0], bottom - SCALE[1]
    picture.paste(Image.fromarray(ramp(np.tile(np.linspace(0, 1, SCALE[0]), (SCALE[1], 1)))), (left, top))
    pen = ImageDraw.Draw(picture)
    for x, text, anchor in ((left, low, "ld"), (right, high, "rd")):
        pen.text((x, top - 2), text, "white", anchor=anchor, font_size=LETTERS, stroke_width=2, stroke_fill="black")
