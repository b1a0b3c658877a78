"""A study in the scene: a model node that shows one map at a time, and its tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from robustanatomy.errors import InputError
from robustanatomy.scene.meshes import add_model, move_points, to_mesh
from robustanatomy.scene.nodes import OUTPUT, Node, Stored, in_folder, store_bytes, stored_arrays, unique_name
from robustanatomy.scene.records import Result
from robustanatomy.scene.tables import add_chart, add_series, add_table, as_columns
from robustanatomy.scene.views import DIVERGING, add_colours
from robustanatomy.shape import StatisticsSettings, Surface

from .StudyWork import Studied

AXES = ("mode_1_mm", "mode_2_mm")


class Study(Result):
    kind = "study"

    @classmethod
    def add(cls, settings: StatisticsSettings, outcome: Studied) -> "Study":
        with in_folder(name := unique_name(_("Statistics"))):
            study = cls.create(name)
            study.set_settings(settings)
            study.set("finding", outcome.finding)
            study.set("maps", outcome.maps)
            study.refer("archive", store_bytes(_("{name} data").format(name=name), outcome.archive))
            study.keep_report(outcome.page)
            study.refer("colours", add_colours(_("{name} colours").format(name=name), DIVERGING))
            node = add_model(_("{name} map").format(name=name), study._mesh(0))
            node.SetAttribute(OUTPUT, "true")
            study.refer("shape", node)
            study.refer("tests", add_table(_("{name} tests").format(name=name), _columns(outcome.tests)))
            study.refer("scores", add_table(_("{name} scores").format(name=name), _columns(outcome.scores)))
            study._addChart(outcome)
        return study

    @property
    def maps(self) -> list[dict[str, Any]]:
        """Each has a name, and the labels of its two ends."""
        return self.get("maps")

    @property
    def mapShown(self) -> int:
        return self.get("shown", 0)

    @property
    def position(self) -> float:
        """Of shapeNode, from 0 at the baseline or lowest value to 1 at the other end of the map shown."""
        return self.get("position", 1.0)

    @property
    def positionText(self) -> str:
        shown = self.maps[self.mapShown]
        if shown["values"]:
            low, high = shown["values"]
            return f"{shown['term']} {low + self.position * (high - low):.4g}"
        start, end = shown["ends"]
        between = _("{share} of the way from {start} to {end}").format(
            share=f"{self.position:.0%}", start=start, end=end
        )
        return {0.0: start, 1.0: end}.get(self.position, between)

    @property
    def shapeNode(self) -> Node:
        return self.part("shape")

    @property
    def archive(self) -> bytes:
        return Stored.of(self.part("archive")).read()

    def array(self, name: str) -> np.ndarray:
        """Of the map shown, such as Outward or CorrectedP."""
        return self._arrays[f"{self.mapShown}/{name}"]

    def select(self, number: int) -> None:
        """Put a map into shapeNode."""
        if not 0 <= number < len(self.maps):
            raise InputError(_("it has no such map"), _("Give a number below {0}").format(len(self.maps)), self.name)
        self.shapeNode.SetAndObservePolyData(self._mesh(number))
        self.set("shown", number)

    def setPosition(self, position: float) -> None:
        self.set("position", float(position))
        move_points(self.shapeNode.GetPolyData(), self._surface(self.mapShown))

    def restoreChart(self) -> None:
        """While a scene is opened, a plot view that exists already can take a series out of its chart."""
        for chart in self.charts:
            chart.RemoveAllPlotSeriesNodeIDs()
            for series in self.references("series"):
                chart.AddAndObservePlotSeriesNodeID(series.GetID())

    def _surface(self, number: int) -> Surface:
        start, end = self._arrays[f"{number}/ends"]
        return Surface(start + self.position * (end - start), self._arrays["triangles"])

    def _mesh(self, number: int) -> Any:
        names = [key.partition("/")[2] for key in self._arrays if key.startswith(f"{number}/")]
        data = {name: self._arrays[f"{number}/{name}"] for name in names if name != "ends"}
        return to_mesh(self._surface(number), **data)

    def _addChart(self, outcome: Studied) -> None:
        """A series plots whole columns, so each colour has a table of its own."""
        series = []
        for title, rows in outcome.classes.items():
            columns = {key: [outcome.scores[row].get(key, 0.0) for row in rows] for key in ("case", *AXES)}
            table = add_table(_("{name} scores {title}").format(name=self.name, title=title), columns)
            series.append(add_series(table, AXES[0], AXES[1], title, dots=True, labels="case"))
        self.refer("series", *series)
        axes = (_("Mode {number} (mm)").format(number=number) for number in (1, 2))
        self.add_charts(add_chart(_("Scores"), next(axes), next(axes), series))

    @property
    def _arrays(self) -> Mapping[str, np.ndarray]:
        return stored_arrays(Stored.of(self.part("archive")))


def _columns(rows: list[dict[str, Any]]) -> dict[str, list]:
    """In a column of text, a gap is empty text."""
    return {
        title: [cell or "" for cell in cells] if any(isinstance(cell, str) for cell in cells) else cells
        for title, cells in as_columns(rows).items()
    }
