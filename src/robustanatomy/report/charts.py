"""Line and scatter charts as inline SVG."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from .html import Html, note, swatch, tag

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555")
LEFT, RIGHT, TOP, BOTTOM = 46, 14, 26, 38
HALF = (470, 240)  # two of these fill a row
PIXELS_PER_TICK = (70, 26)


@dataclass(frozen=True, eq=False)
class Curve:
    name: str
    x: np.ndarray
    y: np.ndarray
    colour: str = ""
    point_names: Sequence[str] = ()  # with these, dots in place of a line
    width: float = 1.6


@dataclass(frozen=True)
class Band:
    """A stretch of the x axis."""

    start: float
    end: float
    colour: str
    title: str
    attributes: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    offset: float
    scale: float

    @classmethod
    def over(cls, low: float, high: float, start: int, end: int, pixels_per_tick: int, least_step: float) -> "Axis":
        high = high if high > low else low + 1
        rough = max((high - low) * pixels_per_tick / abs(end - start), least_step)
        power = 10 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
        ticks = [number * step for number in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]
        scale = (end - start) / (high - low)
        return cls(ticks, start - low * scale, scale)

    def at(self, value: float) -> float:
        return round(self.offset + self.scale * float(value), 1)


def chart(
    curves: Sequence[Curve],
    x_title: str,
    y_title: str,
    size: tuple[int, int] = HALF,
    *,
    bands: Sequence[Band] = (),
    cursor: bool = False,
    least_top: float = 0.0,
) -> Html:
    """The y axis always shows 0. A cursor is a line that the player moves."""
    width, height = size
    xs, ys = np.concatenate([curve.x for curve in curves]), np.concatenate([curve.y for curve in curves])
    ys = np.append(ys[np.isfinite(ys)], [0, least_top]) * 1.08
    margin = 0.05 * np.ptp(xs) * bool(curves[0].point_names)
    x = Axis.over(xs.min() - margin, xs.max() + margin, LEFT, width - RIGHT, PIXELS_PER_TICK[0], xs.dtype.kind == "i")
    y = Axis.over(ys.min(), ys.max(), height - BOTTOM, TOP, PIXELS_PER_TICK[1], 0)
    marks = [tag("line", x1=LEFT, x2=width - RIGHT, y1=y.at(at), y2=y.at(at), class_="grid") for at in y.ticks]
    marks += [tag("text", f"{at:g}", x=LEFT - 6, y=y.at(at) + 4, text_anchor="end") for at in y.ticks]
    marks += [tag("text", f"{at:g}", x=x.at(at), y=height - BOTTOM + 16, text_anchor="middle") for at in x.ticks]
    marks += [tag("text", x_title, x=(LEFT + width) / 2, y=height - 4, text_anchor="middle")]
    marks += [tag("text", y_title, x=0, y=13)]
    for number, curve in enumerate(curves):
        marks += _drawn(curve, _colour(curve, number), x, y)
    for band in bands:
        box = {"x": x.at(band.start) - 2, "width": round(x.at(band.end) - x.at(band.start) + 4, 1)}
        box |= {"y": TOP, "height": height - TOP - BOTTOM}
        marks.append(tag("rect", tag("title", band.title), fill=band.colour, class_="band", **box, **band.attributes))
    if cursor:
        marks.append(tag("line", y1=TOP, y2=height - BOTTOM, class_="cursor"))
    scale = {"data_offset": x.offset, "data_scale": x.scale}
    drawing = tag("svg", marks, viewBox=f"0 0 {width} {height}", role="img", aria_label=y_title, **scale)
    return tag("div", drawing, class_="chart", style=f"--width:{width}px")


def legend(curves: Sequence[Curve]) -> Html:
    return note([[swatch(_colour(curve, number), curve.name), " "] for number, curve in enumerate(curves)])


def _colour(curve: Curve, number: int) -> str:
    return curve.colour or PALETTE[number % len(PALETTE)]


def _drawn(curve: Curve, colour: str, x: Axis, y: Axis) -> list[Html]:
    known = np.flatnonzero(np.isfinite(curve.y)).tolist()
    points = [(x.at(curve.x[index]), y.at(curve.y[index])) for index in known]
    if curve.point_names or len(points) == 1:
        names = [curve.point_names[index] if curve.point_names else curve.name for index in known]
        return [
            tag("circle", tag("title", name), cx=cx, cy=cy, r=4, fill=colour, opacity=0.75)
            for name, (cx, cy) in zip(names, points, strict=True)
        ]
    path = " ".join(f"{px},{py}" for px, py in points)
    return [tag("polyline", points=path, fill="none", stroke=colour, stroke_width=curve.width, stroke_linejoin="round")]
