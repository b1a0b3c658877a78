"""The sections of a motion report that follow its player: tracking, paths and strain."""

import numpy as np

from ... import motion
from .. import pictures
from ..charts import HALF, Band, Curve, chart, legend
from ..html import Html, figure, note, row, section, swatch, table, tag
from .panels import Panels
from .planes import Plane, highlight

MOST_REGIONS = 6
DOUBT_COLOUR = "#777777"
MAP_SIDE = 300
WIDE = (950, 150)
PATIENT_AXES = ("Right to left", "Anterior to posterior", "Inferior to superior")


def time_axis(analysis: motion.CineAnalysis) -> tuple[np.ndarray, str]:
    times_s = analysis.cine.times_s
    return (np.arange(len(analysis.cine.frames)), "Frame") if times_s is None else (times_s, "Time (s)")


def abnormality(analysis: motion.CineAnalysis) -> np.ndarray:
    return np.max([part.abnormality for part in analysis.parts], axis=0)


def doubt_bands(doubtful: np.ndarray, times: np.ndarray) -> list[Band]:
    runs = np.flatnonzero(np.diff(doubtful, prepend=False, append=False)).reshape(-1, 2)
    return [Band(times[start], times[stop - 1], DOUBT_COLOUR, "doubtful") for start, stop in runs]


def tracking(panels: Panels) -> Html:
    analysis, (times, title) = panels.analysis, time_axis(panels.analysis)
    followed = np.array([part.quality.followed for part in analysis.parts])
    worst, frame = (int(index) for index in np.unravel_index(followed.argmin(), followed.shape))
    part = analysis.parts[worst]
    failure = 1 - part.quality.match[[frame]].at(part.motion.fine_nodes)[0, 0]

    def draw(plane: Plane, size: tuple[int, int]) -> np.ndarray:
        scan, share = (
            panels.scan(analysis.cine.frames[analysis.reference], plane, size),
            panels.fitted(failure, plane, size),
        )
        return pictures.blend(scan, np.array([225, 50, 40]), 0.6 * np.clip(5 * share - 2, 0, 1))

    number = panels.layout.nearest(highlight(analysis)[1][0] if part.slice is None else part.slice)
    picture = pictures.image(
        panels.layout.drawn(number, MAP_SIDE, draw), "Where tracking failed", style="max-width:300px"
    )
    curve = [Curve("", times, 100 * followed.min(axis=0))]
    bands = doubt_bands(analysis.doubtful, times)
    return section(
        "Tracking",
        note(
            "Tissue counts as followed where the frame, moved back, looks like the reference frame. Flowing blood, and"
            " tissue that leaves the view or the slice, cannot be followed. Grey bands mark doubtful frames."
        ),
        row(
            chart(curve, title, "Changing tissue that was followed (%)", bands=bands, cursor=True, least_top=100),
            figure(picture, f"Red: not followed in the worst frame, {frame}."),
        ),
    )


def paths(panels: Panels) -> Html | None:
    analysis, (times, title) = panels.analysis, time_axis(panels.analysis)
    unit, rows, charts = analysis.length_unit, [], []
    size = HALF if len(analysis.trajectories) > 1 else (2 * HALF[0], HALF[1])
    for one in analysis.trajectories:
        name = one.name.capitalize()
        key = name if one.label is None else swatch(panels.label_colours[one.label], name)
        rows.append([key, *(f"{value:.1f} {unit}" for value in one.range_lps), "yes" if one.doubtful.any() else "no"])
        moved = one.positions_lps - one.positions_lps[analysis.parts[0].zero_frame]
        curves = [Curve(axis.lower(), times, values) for axis, values in zip(PATIENT_AXES, moved.T, strict=True)]
        drawn = chart(curves, title, f"{name} ({unit})", size, bands=doubt_bands(one.doubtful, times), cursor=True)
        charts.append(tag("div", drawn, legend(curves)))
    if not rows:
        return None
    flat = "" if analysis.is_volume else " Motion through the slice was not measured."
    explanation = note("The range of each label's centre, and of each point, along the patient's axes.", flat)
    return section("Paths", explanation, table(["", *PATIENT_AXES, "Doubtful"], rows), row(charts[:2]))


def by_slice(analysis: motion.CineAnalysis, content: dict[int | None, list[Html]]) -> list[Html]:
    """The player shows the content of the slice that is nearest to the chosen one."""
    first = min(content, key=lambda own: abs((own or 0) - highlight(analysis)[1][0]), default=None)
    return [tag("div", items, data_of_slice=own, hidden=None if own == first else "") for own, items in content.items()]


def strain(analysis: motion.CineAnalysis) -> Html | None:
    times, title = time_axis(analysis)
    unit = analysis.length_unit
    what, size_unit = ("Volume", f"{unit}\u00b3") if analysis.is_volume else ("Area", f"{unit}\u00b2")
    scale, size_unit = (1e-3, "ml") if size_unit == "mm\u00b3" else (1, size_unit)
    content: dict[int | None, list[Html]] = {}
    for curves in analysis.curves:
        if curves not in [own for own in analysis.curves if own.slice == curves.slice][:MOST_REGIONS]:
            continue
        named = {f"{what.lower()} change": curves.volume_change if curves.area_change is None else curves.area_change}
        if curves.radial is None:
            named |= {"stretch": curves.stretch, "shortening": curves.shortening}
        else:
            named |= {"radial": curves.radial, "circumferential": curves.circumferential}
        strains = [Curve(name, times, 100 * np.asarray(values)) for name, values in named.items()]
        peaks = ", ".join(f"{one.name} {one.y[np.abs(one.y).argmax()]:+.1f}%" for one in strains)
        bands, size = doubt_bands(curves.doubtful, times), HALF if curves.label else (2 * HALF[0], HALF[1])
        extent = chart(
            [Curve("", times, scale * curves.size)], title, f"{what} ({size_unit})", bands=bands, cursor=True
        )
        drawn = tag("div", chart(strains, title, "Mean strain (%)", size, bands=bands, cursor=True), legend(strains))
        heading = f"Label {curves.label}" if curves.label else "The whole analysed region"
        content[curves.slice] = [
            *content.get(curves.slice, ()),
            tag("h3", heading, f", slice {curves.slice}" if len(analysis.parts) > 1 else ""),
            note(f"At their peaks: {peaks}.", " Some frames are doubtful." * bool(bands)),
            row(extent if curves.label else None, drawn),
        ]
    zero = analysis.part_at(highlight(analysis)[1][0]).zero_frame
    explanation = note(
        f"Against frame {zero}. Stretch and shortening are the largest and the smallest principal strain."
    )
    return section(f"{what} and strain", explanation, by_slice(analysis, content)) if content else None
