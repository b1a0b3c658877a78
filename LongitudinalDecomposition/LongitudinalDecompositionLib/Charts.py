"""A result's tables and charts."""

from collections.abc import Iterable, Mapping

import numpy as np
from slicer.i18n import tr as _

from robustanatomy.scene import space
from robustanatomy.scene.nodes import Node
from robustanatomy.scene.tables import add_chart, add_series, add_table, as_columns

from .Measuring import Curves
from .Result import MotionResult
from .Work import Summary


def addTimeline(result: MotionResult, summary: Summary) -> None:
    """The command line's tables of events, cycles and frames, and plots of abnormality and tracking with a cursor."""
    name, unit = result.name, result.get("unit")
    events = as_columns(summary.eventRows, summary.eventColumns)
    for axis in "lps":
        del events[f"{axis}_{unit}"]
    events |= dict(zip("ras", np.reshape([result.placeOf(event) for event in result.events], (-1, 3)).T, strict=True))
    result.refer("events", add_table(_("{name} events").format(name=name), events))
    cycles = as_columns(result.get("cycles"), ("slice", "rhythm", "cycle"))
    result.refer("cycles", add_table(_("{name} cycles").format(name=name), cycles))
    frames = as_columns(summary.frameRows)
    result.refer("frames", add_table(_("{name} frames").format(name=name), frames))

    y = summary.abnormality
    x, xTitle = _timeAxis(result, len(y))
    marked = result.events * (2 if len(result.events) == 1 else 1)  # VTK logs an error for a series of one point
    peaks = [event["peak_frame"] for event in marked]
    curve = add_table(_("{name} abnormality").format(name=name), {"x": x, "y": y, "followed": 100 * summary.followed})
    ends = {"x": [0.0, 0.0], "y": [0.0, float(y.max()) or 1.0], "followed": [0.0, 100.0]}
    cursor = add_table(_("{name} cursor").format(name=name), ends)
    series = [add_series(curve, "x", "y", _("Abnormal motion")), add_series(cursor, "x", "y", _("Frame shown"))]
    if peaks:
        dots = {"x": x[peaks], "y": y[peaks], "event": [event["description"] for event in marked]}
        table = add_table(_("{name} peaks").format(name=name), dots)
        series.append(add_series(table, "x", "y", _("Events"), dots=True, labels="event"))
    tracking = [
        add_series(curve, "x", "followed", _("Followed")),
        add_series(cursor, "x", "followed", _("Frame shown")),
    ]
    if doubtful := result.get("doubtful") * 2:
        dots = {"x": x[doubtful], "y": y[doubtful], "followed": 100 * summary.followed[doubtful]}
        table = add_table(_("{name} doubtful frames").format(name=name), dots)
        series.append(add_series(table, "x", "y", _("Doubtful"), dots=True))
        tracking.append(add_series(table, "x", "followed", _("Doubtful"), dots=True))
    result.add_charts(add_chart(_("Abnormality"), xTitle, _("Largest departure ({unit})").format(unit=unit), series))
    result.add_charts(add_chart(_("Tracking"), xTitle, _("Changing tissue that was followed (%)"), tracking))
    result.refer("abnormality", curve)
    result.refer("cursor", cursor)
    result.followBrowser()


def addComparison(result: MotionResult, published: MotionResult) -> None:
    """It becomes the result's first chart."""
    own = result.charts[0]
    series = [
        add_series(result.part("abnormality"), "x", "y", _("Default method")),
        add_series(result.part("cursor"), "x", "y", _("Frame shown")),
        add_series(published.part("abnormality"), "x", "y", _("The paper's method")),
    ]
    both = add_chart(_("Abnormality by both methods"), own.GetXAxisTitle(), own.GetYAxisTitle(), series)
    result.refer("charts", both, *result.charts)


def addPaths(
    result: MotionResult, title: str, paths: Mapping[str, Curves], zero: int, envelopes: Mapping[str, float]
) -> None:
    """A table of the paths in the world's RAS, one of their ranges, and a chart for each."""
    if not paths:
        return
    (x, xTitle), unit, grid = _timeAxis(result, len(result.index.values)), result.get("unit"), result.measuredGrid
    columns, ranges = {xTitle: x}, []
    for name, path in paths.items():
        places = space.flipped(grid.to_lps(path["centre"]))
        columns |= {f"{name} {axis}_{unit}": values for axis, values in zip("ras", places.T, strict=True)}
        shifts = (places - places[zero]).T
        columns |= {f"{name} shift_{axis}_{unit}": values for axis, values in zip("ras", shifts, strict=True)}
        columns |= _doubts({name: path})
        row = {f"range_{axis}_{unit}": own for axis, own in zip("ras", np.ptp(shifts, axis=1).tolist(), strict=True)}
        doubtful = int(path["doubtful"].any()) if "doubtful" in path else None
        ranges.append({"name": name, **row, f"envelope_{unit}3": envelopes.get(name), "doubtful": doubtful})
    table = add_table(_("{name} paths").format(name=title), columns)
    add_table(_("{name} ranges").format(name=title), as_columns(ranges))
    result.set("ranges", [*result.ranges, *ranges])
    directions = {"r": _("To the right"), "a": _("Anterior"), "s": _("Superior")}
    yTitle = _("Shift from frame {number} ({unit})").format(number=zero, unit=unit)
    for name, path in paths.items():
        series = [add_series(table, xTitle, f"{name} shift_{axis}_{unit}", way) for axis, way in directions.items()]
        _addChart(result, _("Path: {name}").format(name=name), xTitle, yTitle, series, [path])


def addCurves(result: MotionResult, title: str, regions: Mapping[str, Curves], zero: int) -> None:
    """One table of the regions' size and strain, and their charts."""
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
    table = add_table(_("{name} curves").format(name=title), {xTitle: x, **columns, **_doubts(regions)})
    for name in regions:
        series = [add_series(table, xTitle, f"{own} {key}", strainTitles[key]) for own, key in strains if own == name]
        yTitle = _("Change from frame {number} (fraction)").format(number=zero)
        _addChart(result, _("Strain: {name}").format(name=name), xTitle, yTitle, series, [regions[name]])
    series = [add_series(table, xTitle, f"{name} {size}_{unit}{power}", name) for name in regions]
    heading, yTitle = (
        (_("Area: {name}"), _("Area ({unit}²)")) if power == 2 else (_("Volume: {name}"), _("Volume ({unit}³)"))
    )
    _addChart(result, heading.format(name=title), xTitle, yTitle.format(unit=unit), series, regions.values())


def _doubts(named: Mapping[str, Curves]) -> dict[str, np.ndarray]:
    return {f"{name} doubtful": curves["doubtful"] for name, curves in named.items() if "doubtful" in curves}


def _addChart(
    result: MotionResult, title: str, xTitle: str, yTitle: str, series: list[Node], shown: Iterable[Curves]
) -> None:
    if count := np.any([curves["doubtful"] for curves in shown if "doubtful" in curves], axis=0).sum():
        title = _("{title} (doubtful frames: {count})").format(title=title, count=count)
    result.add_charts(add_chart(title, xTitle, yTitle, series))


def _timeAxis(result: MotionResult, count: int) -> tuple[np.ndarray, str]:
    if times := result.get("times"):
        return np.array(times), _("Time (s)")
    return np.arange(count, dtype=float), _("Frame")
