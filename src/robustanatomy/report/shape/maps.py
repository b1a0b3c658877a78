"""A map over a surface, from six sides, as one picture that is fit for a paper."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ...geometry.mesh import Surface
from ...shape import Contrast, Deviation
from ..pictures import SIGNED
from .surfaces import Camera

# Where the viewer stands and what is up, in LPS.
VIEWS = {
    "Anterior": ((0, -1, 0), (0, 0, 1)),
    "Left": ((1, 0, 0), (0, 0, 1)),
    "Superior": ((0, 0, 1), (0, -1, 0)),
    "Posterior": ((0, 1, 0), (0, 0, 1)),
    "Right": ((-1, 0, 0), (0, 0, 1)),
    "Inferior": ((0, 0, -1), (0, -1, 0)),
}
LETTERS = ("RL", "AP", "IS")
VIEW, MARGIN, SCALE_HEIGHT, TEXT = 480, 44, 110, 24  # pixels
NOT_SIGNIFICANT = (150, 150, 150)
INK, SOFT = "#1b2430", "#5b6675"


def map_figures(surface: Surface, found: Contrast | Deviation, alpha: float) -> Iterator[tuple[bool, Image.Image]]:
    """The whole map and then, if there is any, its significant part; each after whether it is the latter."""
    reach = scale_reach(found.outward_mm)
    colours, significant = SIGNED(0.5 + found.outward_mm / (2 * reach)), found.point_p <= alpha
    yield False, _figure(surface, colours, reach, "")
    if significant.any():
        colours = np.where(significant[:, None], colours, NOT_SIGNIFICANT)
        yield True, _figure(surface, colours, reach, f"Grey: corrected p > {alpha:g}")


def scale_reach(values_mm: np.ndarray) -> float:
    """The largest size, rounded up to two digits."""
    largest = max(float(np.abs(values_mm).max()), 1e-6)
    step = 10 ** (np.floor(np.log10(largest)) - 1)
    return float(np.ceil(largest / step) * step)


def _figure(surface: Surface, colours: np.ndarray, reach: float, remark: str) -> Image.Image:
    cell, font = VIEW + 2 * MARGIN, ImageFont.load_default(TEXT)
    picture = Image.new("RGB", (3 * cell, 2 * cell + SCALE_HEIGHT), "white")
    pen, low, high = ImageDraw.Draw(picture), surface.points.min(axis=0), surface.points.max(axis=0)
    for number, (name, (towards, up)) in enumerate(VIEWS.items()):
        left, top, right = number % 3 * cell, number // 3 * cell, np.cross(up, towards)
        camera = Camera(np.array([right, up, towards]), (low + high) / 2, np.full(2, 1.02 * (high - low).max()))
        picture.paste(camera.draw(surface, colours, (VIEW, VIEW)), (left + MARGIN, top + MARGIN))
        pen.text((left + MARGIN / 2, top + MARGIN / 2), name, INK, font, "lm")
        for way, (x, y) in ((right, (1, 0)), (-right, (-1, 0)), (np.array(up), (0, -1)), (-np.array(up), (0, 1))):
            out = min(VIEW * float(np.abs(way) @ (high - low)) / camera.extent[0], VIEW) / 2 + 0.8 * TEXT
            letter = LETTERS[np.abs(way).argmax()][int(way.sum() > 0)]
            pen.text((left + cell / 2 + x * out, top + cell / 2 + y * out), letter, SOFT, font, "mm")
    top = 2 * cell + TEXT
    picture.paste(Image.fromarray(SIGNED(np.tile(np.linspace(0, 1, cell), (TEXT, 1)))), (cell, top))
    for share in (-1, -0.5, 0, 0.5, 1):
        label = f"{share * reach:+.3g}" if share else "0 mm"
        pen.text((cell * (1.5 + share / 2), top + 1.3 * TEXT), label, INK, font, "mt")
    pen.text((cell - TEXT, top + TEXT / 2), "Inwards", INK, font, "rm")
    pen.text((2 * cell + TEXT, top + TEXT / 2), "Outwards", INK, font, "lm")
    pen.text((3 * cell - MARGIN / 2, top + TEXT / 2), remark, SOFT, font, "rm")
    return picture
