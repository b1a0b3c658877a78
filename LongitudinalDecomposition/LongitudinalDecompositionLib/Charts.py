"""A result's tables and charts."""

from collections.abc import Mapping

import numpy as np
from slicer.i18n import tr as _

from robustanatomy.scene.tables import add_chart, add_series, add_table, as_columns

from .Result import MotionResult
from .Work import Curves, Summary


def addTimeline(result: MotionResult, summary: Summary) -> None:
    """The command line's tables of events and frames, and the plot of abnormality with a cursor."""
    name, unit = result.name, result.get("unit")
    events = as_columns(summary.eventRows, summary.eventColumns)
    for axis in "lps":
        del events[f"{axis}_{unit}"]
    events |= dict(zip("ras", np.reshape([result.placeOf(event) for event in result.events], (-1, 3)).T, strict=True))
    result.refer("events", add_table(_("{name} events").format(name=name), events))
    frames = as_columns(summary.frameRows)
    result.refer("frames", add_table(_("{name} frames").format(name=name), frames))

    y = summary.abnormality
    x, xTitle = _timeAxis(result, len(y))
    marked = result.events * (2 if len(result.events) == 1 else 1)  # VTK logs an error for a series of one point
    peaks = [event["peak_frame"] for event in marked]
    curve = add_table(_("{name} abnormality").format(name=name), {"x": x, "y": y})
    cursor = add_table(_("{name} cursor").format(name=name), {"x": [0.0, 0.0], "y": [0.0, float(y.max()) or 1.0]})
    series = [add_series(curve, "x", "y", _("Abnormal motion")), add_series(cursor, "x", "y", _("Frame shown"))]
    if peaks:
        dots = {"x": x[peaks], "y": y[peaks], "event": [event["description"] for event in marked]}
        table = add_table(_("{name} peaks").format(name=name), dots)
        series.append(add_series(table, "x", "y", _("Events"), dots=True, labels="event"))
    result.add_charts(add_chart(_("Abnormality"), xTitle, _("Largest departure ({unit})").format(unit=unit), series))
    result.refer("cursor", cursor)
    result.followBrowser()


def addCurves(result: MotionResult, title: str, regions: Mapping[str, Curves], zero: int) -> None:
    """One table of the regions' area and strain, and their charts."""
    if not regions:
        return
    size, power = ("volume", 3) if "volume" in next(iter(regions.values())) else ("area", 2)
    areas = {name: curves[size] for name, curves in regions.items()}
    (x, xTitle), unit = _timeAxis(result, max(map(len, areas.values()))), result.get("unit")
    strainTitles = {
        "area_change": _("area change"),
        "volume_change": _("volume change"),
        "stretch": _("stretch"),
        "shortening": _("shortening"),
        "distortion": _("distortion"),
        "radial": _("radial"),
        "circumferential": _("circumferential"),
    }
    strains = {(name, key): curves[key] for name, curves in regions.items() for key in strainTitles if key in curves}
    columns = {f"{name} {size}_{unit}{power}": area for name, area in areas.items()}
    columns |= {f"{name} {key}": values for (name, key), values in strains.items()}
    table = add_table(_("{name} curves").format(name=title), {xTitle: x, **columns})
    for name in regions:
        series = [add_series(table, xTitle, f"{own} {key}", strainTitles[key]) for own, key in strains if own == name]
        yTitle = _("Change from frame {number} (fraction)").format(number=zero)
        result.add_charts(add_chart(_("Strain: {name}").format(name=name), xTitle, yTitle, series))
    series = [add_series(table, xTitle, f"{name} {size}_{unit}{power}", name) for name in regions]
    heading, yTitle = (
        (_("Area: {name}"), _("Area ({unit}²)")) if power == 2 else (_("Volume: {name}"), _("Volume ({unit}³)"))
    )
    result.add_charts(add_chart(heading.format(name=title), xTitle, yTitle.format(unit=unit), series))


def _timeAxis(result: MotionResult, count: int) -> tuple[np.ndarray, str]:
    if times := result.get("times"):
        return np.array(times), _("Time (s)")
    return np.arange(count, dtype=float), _("Frame")
