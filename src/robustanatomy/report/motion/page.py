"""The page and the picture of a motion analysis."""

import numpy as np
from PIL import Image, ImageDraw

from ... import motion
from ..charts import PALETTE, Band, Curve, chart, legend
from ..drawn_chart import draw_scale, drawn_chart
from ..html import Html, described, facts, note, page, place, resource, section, swatch, table, tag
from ..pictures import HEAT, SIGNED
from .comparison import comparison
from .cycles import cycles, scope
from .measurements import WIDE, abnormality, by_slice, paths, strain, time_axis, tracking
from .movies import Movies
from .panels import CHANGE_RANGE, Panels
from .planes import highlight
from .player import KIND_COLOURS, player

KINDS = {
    "local": "tissue moves in an unusual way",
    "timing": "a cycle comes early, late or not at all; see the repeating motion, not the abnormal view",
    "amplitude": "a cycle is unusually deep or shallow; see the repeating motion, not the abnormal view",
}


def motion_page(
    analysis: motion.CineAnalysis,
    name: str = "",
    panels: Panels | None = None,
    published: motion.CineAnalysis | Panels | None = None,
) -> str:
    """Published is the same clip by the paper's method, to show beside it. Panels save their being made again."""
    panels = panels or Panels.of(analysis, Movies.of(analysis))
    if isinstance(published, motion.CineAnalysis):
        published = Panels.of(published, Movies.of(published))
    return page(
        f"Motion analysis of {name}" if name else "Motion analysis",
        analysis.finding,
        section("The clip", player(panels), _timeline(panels), _events(panels)),
        scope(analysis),
        comparison(panels, published) if published else None,
        section("Measurements", facts(_facts(analysis)), note(_caveats(analysis))),
        cycles(analysis),
        paths(panels),
        strain(analysis),
        tracking(panels),
        tag("script", resource("motion/player.js")),
        settings=described(analysis.settings),
    )


def motion_picture(panels: Panels, side: int = 320) -> Image.Image:
    """The three views of the clearest event, above the abnormal motion through time."""
    analysis = panels.analysis
    frame, focus = highlight(analysis)
    number, (width, height) = panels.layout.nearest(focus[0]), panels.layout.size(side)
    picture = Image.new("RGB", (3 * width, height + 170), "white")
    pen = ImageDraw.Draw(picture)
    for column, (title, _) in enumerate(panels.captions()):
        picture.paste(panels.draw(column, frame, number, side), (column * width, 0))
        pen.text((column * width + 6, 4), title, "white", stroke_width=2, stroke_fill="black", font_size=14)
    (times, x_title), unit, rhythms = time_axis(analysis), analysis.length_unit, _rhythms(analysis)
    curve = Curve(f"Abnormal motion ({unit})", times, abnormality(analysis), PALETTE[0])
    if rhythms and not curve.y.any():
        curve = Curve(f"Repeating motion ({unit})", times, rhythms[-1].excursion, PALETTE[0])
    elif analysis.curves and not panels.judged:
        nearest = min(analysis.curves, key=lambda own: abs((own.slice or 0) - focus[0]))
        curve = Curve("Mean stretch (%)", times, 100 * nearest.stretch, PALETTE[0])
    bands = [Band(times[e.first_frame], times[e.last_frame], KIND_COLOURS[e.kind], "") for e in analysis.events]
    picture.paste(drawn_chart(curve, x_title, (3 * width, 146), bands, panels.hottest), (0, height + 24))
    change = (SIGNED, f"-{CHANGE_RANGE:.0%}", f"+{CHANGE_RANGE:.0%}")
    draw_scale(picture, *(HEAT, "0", f"{panels.hottest:.1f} {unit}") if panels.judged else change, (3 * width, height))
    pen.text((6, height + 5), analysis.finding, "black", font_size=14)
    return picture


def _rhythms(analysis: motion.CineAnalysis) -> tuple[motion.Rhythm, ...]:
    return analysis.part_at(highlight(analysis)[1][0]).rhythms


def _timeline(panels: Panels) -> list[Html]:
    analysis = panels.analysis
    times, title = time_axis(analysis)
    unit = analysis.length_unit
    bands = [
        Band(
            times[event.first_frame],
            times[event.last_frame],
            KIND_COLOURS[event.kind],
            event.description,
            _go(event, panels),
        )
        for event in analysis.events
    ]
    charts = []
    if panels.judged and (abnormality(analysis).any() or not analysis.events):  # an odd cycle shows in the next chart
        rare, pixel = [Curve("", times, abnormality(analysis), "#1b2430")], min(analysis.parts[0].spacing)
        charts.append(chart(rare, title, f"Abnormal motion ({unit})", WIDE, bands=bands, cursor=True, least_top=pixel))
    repeating = {}
    for part in analysis.parts:
        if usual := [Curve(rhythm.name, times, rhythm.excursion) for rhythm in part.rhythms]:
            name = f"Repeating motion ({unit})" + f", slice {part.slice}" * (len(analysis.parts) > 1)
            drawn = chart(usual, title, name, WIDE, bands=bands, cursor=True)
            repeating[part.slice] = [drawn, *[legend(usual)] * (len(usual) > 1)]
    return charts + by_slice(analysis, repeating)


def _go(event: motion.Event, panels: Panels) -> dict[str, object]:
    return {"data_frame": event.peak_frame, "data_slice": panels.layout.nearest(event.slice), "tabindex": 0}


def _events(panels: Panels) -> Html | None:
    analysis = panels.analysis
    if not analysis.events:
        return None
    unit, placed = analysis.length_unit, analysis.cine.grid.index_to_lps[:3, 3].any()  # a video is nowhere in a patient
    rows = []
    for event in analysis.events:
        frames = f"frames {event.first_frame}\u2013{event.last_frame}"
        pixel = f"row {event.row:.0f}, column {event.col:.0f}"
        where = place(event.position_lps) + " mm" if event.position_lps and placed else pixel
        rows.append(
            [
                swatch(KIND_COLOURS[event.kind], event.kind),
                event.description + " (doubtful)" * event.doubtful,
                frames if event.first_s is None else f"{event.first_s:.2f}\u2013{event.last_s:.2f} s ({frames})",
                f"slice {event.slice:.0f}, {where}" if analysis.cine.grid.shape[0] > 1 else where,
                f"{event.size:.1f} {unit}",
                f"{event.volume:,.0f} {unit}\u00b3" if analysis.is_volume else f"{event.area:,.0f} {unit}\u00b2",
                f"{event.score:.1f}",
            ]
        )
    meanings = [f"{kind.capitalize()}: {KINDS[kind]}. " for kind in dict.fromkeys(e.kind for e in analysis.events)]
    return tag(
        "div",
        tag("h3", "Events"),
        table(
            ["Kind", "What", "When", "Where", "Size", "Volume" if analysis.is_volume else "Area", "Score"],
            rows,
            [_go(event, panels) for event in analysis.events],
        ),
        note("Click an event to see it. ", meanings, "The score is in units of this clip's own noise."),
        id="events",
    )


def _facts(analysis: motion.CineAnalysis) -> dict[str, object]:
    cine, parts = analysis.cine, analysis.parts
    count, slices, rows, cols = cine.frames.shape
    items: dict[str, object] = {"Frames": count if cine.times_s is None else f"{count} in {np.ptp(cine.times_s):.1f} s"}
    items["Size"] = f"{cols} \u00d7 {rows}" + (f", {slices} slices" if slices > 1 else "")
    items["Spacing"] = " \u00d7 ".join(f"{step:.3g}" for step in parts[0].spacing[::-1]) + f" {analysis.length_unit}"
    items["Tracked"] = "as a volume" if analysis.is_volume else "within the slice" + "s" * (slices > 1)
    for number, rhythm in enumerate(_rhythms(analysis), 1):
        rate = rhythm.rate_per_minute
        name = rhythm.name.capitalize()
        name = f"{name} {number}" if name in items else name
        items[name] = f"every {rhythm.period_frames:.1f} frames" if rate is None else f"{rate:.0f} a minute"
    items["Reference frame"] = analysis.reference
    items["Tissue followed"] = f"{min(part.quality.followed.min() for part in parts):.0%} in the worst frame"
    items["Folds"] = sum(part.folds for part in parts)
    return items


def _caveats(analysis: motion.CineAnalysis) -> list[str]:
    cine = analysis.cine
    return [
        "Abnormal means rare within this clip, not diseased: a defect on every beat counts as normal. ",
        "" if cine.spacing_known else "The pixel spacing is unknown, so lengths are in pixels (px). ",
        "The frame time is unknown, so times are in frames. " if cine.times_s is None else "",
        "" if cine.anatomy is None else "Burned-in text and traces were left out, and are dark in the pictures.",
    ]
