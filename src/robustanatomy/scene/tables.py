"""Table nodes, and the charts that plot them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, cycle
from typing import Any

import numpy as np
import slicer
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkStringArray

from .nodes import Node, add_node

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
COLOURS = (
    (0.0, 0.45, 0.70),
    (0.84, 0.37, 0.0),
    (0.0, 0.62, 0.45),
    (0.80, 0.47, 0.65),
    (0.90, 0.62, 0.0),
    (0.34, 0.71, 0.91),
    (0.0, 0.0, 0.0),
)


def add_table(name: str, columns: Mapping[str, Any]) -> Node:
    """Each column is a sequence of numbers or of strings. None becomes NaN."""
    node = add_node("vtkMRMLTableNode", name)
    for title, values in columns.items():
        values = np.asarray(values)
        if values.dtype.kind == "U":
            column = vtkStringArray()
            for value in values:
                column.InsertNextValue(str(value))
        else:
            column = numpy_to_vtk(values.astype(np.int32 if values.dtype.kind in "iub" else float), deep=True)
        column.SetName(title)
        node.AddColumn(column)
    node.SetUseColumnTitleAsColumnHeader(True)
    node.SetLocked(True)
    return node


def as_columns(rows: Iterable[Mapping[str, Any]], titles: Iterable[str] = ()) -> dict[str, list]:
    """The given titles, then any others that the rows have. A row that lacks one has None there."""
    rows = list(rows)
    return {title: [row.get(title) for row in rows] for title in dict.fromkeys(chain(titles, *rows))}


def add_series(table: Node, x: str, y: str, name: str = "", *, dots: bool = False, labels: str = "") -> Node:
    """Two columns as a line, or as dots that show the column `labels` under the pointer."""
    series = add_node("vtkMRMLPlotSeriesNode", name or y)
    series.SetAndObserveTableNodeID(table.GetID())
    series.SetPlotType(series.PlotTypeScatter)
    series.SetXColumnName(x)
    series.SetYColumnName(y)
    series.SetLabelColumnName(labels)
    series.SetMarkerStyle(series.MarkerStyleCircle if dots else series.MarkerStyleNone)
    series.SetLineStyle(series.LineStyleNone if dots else series.LineStyleSolid)
    return series


def add_chart(title: str, x_title: str, y_title: str, all_series: Sequence[Node]) -> Node:
    chart = add_node("vtkMRMLPlotChartNode", title)
    chart.SetTitle(title)
    chart.SetXAxisTitle(x_title)
    chart.SetYAxisTitle(y_title)
    chart.SetTitleFontSize(14)
    chart.SetLegendVisibility(len(all_series) > 1)
    for series, colour in zip(all_series, cycle(COLOURS)):
        series.SetColor(colour)
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
    return chart


def is_shown(chart: Node) -> bool:
    return slicer.app.applicationLogic().GetSelectionNode().GetActivePlotChartID() == chart.GetID()


def show_chart(chart: Node) -> None:
    """In the plot views of the current layout."""
    logic = slicer.app.applicationLogic()
    logic.GetSelectionNode().SetActivePlotChartID(chart.GetID())
    logic.PropagatePlotChartSelection()
