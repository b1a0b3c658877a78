"""The page and the picture of a motion analysis."""

import numpy as np
from PIL import Image, ImageDraw

from ... import motion
from ..charts import HALF, PALETTE, Band, Curve, chart, legend
from ..html import Html, described, facts, note, page, place, resource, row, section, swatch, table, tag
from .movies import Movies
from .player import KIND_COLOURS, Panels, highlight, player

WIDE = (950, 150)
MOST_REGIONS = 6
KINDS = {
    "local": "tissue moves in an unusual way",
    "timing": "a cycle comes early, late or not at all; see the repeating motion, not the abnormal view",
    "amplitude": "a cycle is unusually deep or shallow; see the repeating motion, not the abnormal view",
}


def motion_page(analysis: motion.CineAnalysis, name: str = "", panels: Panels | None = None) -> str:
    """Panels save their being made again."""
    panels = panels or Panels.of(analysis, Movies.of(analysis))
    return page(
        f"Motion analysis of {name}" if name else "Motion analysis",
        analysis.finding,
        section("The clip", player(panels), _timeline(analysis), _events(analysis)),
        section("Measurements", facts(_facts(analysis)), note(_caveats(analysis))),
        _strain(analysis),
        tag("script", resource("motion/player.js")),
        settings=described(analysis.settings),
    )


def motion_picture(panels: Panels, side: int = 320) -> Image.Image:
    """The three views of the clearest event, above the abnormal motion through time."""
    analysis = panels.analysis
    frame, number = highlight(analysis)
    width, height = size = panels.size(side)
    picture = Image.new("RGB", (3 * width, height + 90), "white")
    pen = ImageDraw.Draw(picture)
    for column, (title, _) in enumerate(panels.captions()):
        picture.paste(panels.draw(column, frame, number, size), (column * width, 0))
        pen.text((column * width + 6, 4), title, "white", stroke_width=2, stroke_fill="black", font_size=14)
    curve = _abnormality(analysis)
    x = np.linspace(6, 3 * width - 6, len(curve))
    for event in analysis.events:
        box = (x[event.first_frame] - 1, height + 26, x[event.last_frame] + 1, height + 86)
        pen.rectangle(box, outline=KIND_COLOURS[event.kind], width=2)
    pen.line(list(zip(x, height + 84 - 54 * curve / panels.hottest, strict=True)), PALETTE[0], 2)
    pen.text((6, height + 5), analysis.finding, "black", font_size=14)
    return picture


def _abnormality(analysis: motion.CineAnalysis) -> np.ndarray:
    return np.max([part.abnormality for part in analysis.slices], axis=0)


def _time_axis(analysis: motion.CineAnalysis) -> tuple[np.ndarray, str]:
    times_s = analysis.cine.times_s
    return (np.arange(len(analysis.cine.frames)), "Frame") if times_s is None else (times_s, "Time (s)")


def _rhythms(analysis: motion.CineAnalysis) -> tuple[motion.Rhythm, ...]:
    return analysis.slices[highlight(analysis)[1]].rhythms


def _timeline(analysis: motion.CineAnalysis) -> list[Html]:
    times, title = _time_axis(analysis)
    unit = analysis.length_unit
    bands = [
        Band(times[event.first_frame], times[event.last_frame], KIND_COLOURS[event.kind], event.description, _go(event))
        for event in analysis.events
    ]
    charts = []
    if analysis.verdict is motion.Verdict.JUDGED:
        rare, pixel = [Curve("", times, _abnormality(analysis), "#1b2430")], min(analysis.slices[0].spacing)
        charts.append(chart(rare, title, f"Abnormal motion ({unit})", WIDE, bands=bands, cursor=True, least_top=pixel))
    if usual := [Curve(rhythm.name, times, rhythm.excursion) for rhythm in _rhythms(analysis)]:
        charts.append(chart(usual, title, f"Repeating motion ({unit})", WIDE, bands=bands, cursor=True))
    return charts + [legend(usual)] * (len(usual) > 1)


def _go(event: motion.Event) -> dict[str, object]:
    return {"data_frame": event.peak_frame, "data_slice": event.slice, "tabindex": 0}


def _events(analysis: motion.CineAnalysis) -> Html | None:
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
                event.description,
                frames if event.first_s is None else f"{event.first_s:.2f}\u2013{event.last_s:.2f} s ({frames})",
                f"slice {event.slice}, {where}" if len(analysis.slices) > 1 else where,
                f"{event.size:.1f} {unit}",
                f"{event.area:,.0f} {unit}\u00b2",
                f"{event.score:.1f}",
            ]
        )
    meanings = [f"{kind.capitalize()}: {KINDS[kind]}. " for kind in dict.fromkeys(e.kind for e in analysis.events)]
    return tag(
        "div",
        tag("h3", "Events"),
        table(["Kind", "What", "When", "Where", "Size", "Area", "Score"], rows, list(map(_go, analysis.events))),
        note("Click an event to see it. ", meanings, "The score is in units of this clip's own noise."),
        id="events",
    )


def _facts(analysis: motion.CineAnalysis) -> dict[str, object]:
    cine, parts = analysis.cine, analysis.slices
    count, slices, rows, cols = cine.frames.shape
    items: dict[str, object] = {"Frames": count if cine.times_s is None else f"{count} in {np.ptp(cine.times_s):.1f} s"}
    items["Size"] = f"{cols} \u00d7 {rows}" + (f", {slices} slices" if slices > 1 else "")
    for number, rhythm in enumerate(_rhythms(analysis), 1):
        rate = rhythm.rate_per_minute
        name = rhythm.name.capitalize()
        name = f"{name} {number}" if name in items else name
        items[name] = f"every {rhythm.period_frames:.1f} frames" if rate is None else f"{rate:.0f} a minute"
    items["Reference frame"] = analysis.reference
    remainder = np.mean([part.remainder for part in parts])
    items["Unexplained motion"] = f"{remainder:.2f} {analysis.length_unit}"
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


def _strain(analysis: motion.CineAnalysis) -> Html | None:
    times, title = _time_axis(analysis)
    shown = highlight(analysis)[1]
    nearest = min((curves.slice for curves in analysis.curves), key=lambda number: abs(number - shown), default=None)
    content = []
    for curves in [curves for curves in analysis.curves if curves.slice == nearest][:MOST_REGIONS]:
        named = {"area change": curves.area_change, "stretch": curves.stretch, "shortening": curves.shortening}
        if curves.radial is not None and curves.circumferential is not None:
            named = {
                "area change": curves.area_change,
                "radial": curves.radial,
                "circumferential": curves.circumferential,
            }
        strains = [Curve(name, times, 100 * values) for name, values in named.items()]
        area = chart([Curve("", times, curves.area)], title, f"Area ({analysis.length_unit}\u00b2)", cursor=True)
        size = HALF if curves.label else (2 * HALF[0], HALF[1])
        strain = tag("div", chart(strains, title, "Mean strain (%)", size, cursor=True), legend(strains))
        heading = f"Label {curves.label}" if curves.label else "The whole analysed region"
        content += [
            tag("h3", heading, f", slice {nearest}" if len(analysis.slices) > 1 else ""),
            row(area if curves.label else None, strain),
        ]
    explanation = note("Against the reference frame. Stretch and shortening are the two principal strains.")
    return section("Area and strain", explanation, content) if content else None
