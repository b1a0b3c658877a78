"""Layouts of our own, so that showing a result leaves the user's usual views as they were."""

from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import slicer

from ..geometry import Grid
from ..geometry.mesh import unit
from . import space
from .nodes import Node, add_node, nodes_of

SLICE, THREE_D, PLOT = "vtkMRMLSliceNode", "vtkMRMLViewNode", "vtkMRMLPlotViewNode"
VIEW_GROUP = "4700"  # views are linked only within a group
USERS_LAYOUT = "RobustAnatomy.UsersLayout"  # on the layout node: the number of the one that ours replaced
RAMP_STEPS = 256  # volumes are mapped to bytes before they are coloured
HOT = ((0.35, 0.05, 0.45), (0.85, 0.2, 0.25), (1.0, 0.6, 0.05), (1.0, 1.0, 0.6))
DIVERGING = ((0.13, 0.35, 0.8), (0.9, 0.9, 0.9), (0.8, 0.1, 0.1))
CAMERA_DISTANCE = 4.2  # in radii; a sphere just fits Slicer's view angle of 30 degrees from 3.9


@dataclass(frozen=True)
class View:
    class_name: str
    tag: str
    label: str = ""

    @property
    def node(self) -> Node:
        return slicer.mrmlScene.GetSingletonNode(self.tag, self.class_name)

    @property
    def slice_logic(self) -> Node:
        """Like the node, it exists once a layout with this view has been shown."""
        return slicer.app.applicationLogic().GetSliceLogicByLayoutName(self.tag)


PLOT_VIEW = View(PLOT, "PlotView1", "P")  # the one of Slicer's own layouts
USUAL_3D = View(THREE_D, "1")
USUAL_SLICES = tuple(View(SLICE, name) for name in ("Red", "Yellow", "Green"))


@dataclass(frozen=True)
class Layout:
    number: int  # saved in scenes, so it must never change
    rows: tuple[tuple[View, ...], ...]

    def register(self) -> None:
        """Also needed before a scene that was saved in this layout is opened."""
        if layout := _layout_node():
            layout.AddLayoutDescription(self.number, self._description())

    @property
    def shown(self) -> bool:
        return bool(layout := _layout_node()) and layout.GetViewArrangement() == self.number

    def show(self) -> bool:
        """Whether there is a window to show it in."""
        self.register()
        return show_layout(self.number)

    def _description(self) -> str:
        root = Element("layout", type="vertical", split="true")
        for row in self.rows:
            cells = SubElement(SubElement(root, "item", splitSize="500"), "layout", type="horizontal")
            for view in row:
                cell = SubElement(SubElement(cells, "item"), "view", {"class": view.class_name}, singletontag=view.tag)
                defaults = {"viewlabel": view.label, "viewcolor": "#B4C6DC", "viewgroup": VIEW_GROUP}
                for name, value in (defaults | ({"orientation": "Axial"} if view.class_name == SLICE else {})).items():
                    SubElement(cell, "property", name=name, action="default").text = value
        return tostring(root, encoding="unicode")


def show_layout(number: int) -> bool:
    if not (slicer.app.layoutManager() and (layout := _layout_node())):
        return False
    if layout.GetViewArrangement() != number:
        with slicer.util.NodeModify(layout):
            if not _is_ours(layout):
                layout.SetAttribute(USERS_LAYOUT, str(layout.GetViewArrangement()))
            layout.SetViewArrangement(number)
        slicer.app.processEvents()  # new views get their size, which fitting an image to them needs
    return True


def leave_our_layout() -> None:
    """Go back to the layout that the user had."""
    if (layout := _layout_node()) and _is_ours(layout):
        number = int(layout.GetAttribute(USERS_LAYOUT) or layout.SlicerLayoutFourUpView)
        show_layout(number if layout.IsLayoutDescription(number) else layout.SlicerLayoutFourUpView)


def face(view: View, grid: Grid, axis: int = 0) -> None:
    """Turn a slice view into the plane across an array axis of a grid, the same way up as the nearest usual plane."""
    columns, rows = np.delete(unit(space.flipped(grid.index_to_lps[:3, :3].T)), 2 - axis, axis=0)
    normal = unit(np.cross(columns, rows))
    view.node.SetOrientation(("Sagittal", "Coronal", "Axial")[np.abs(normal).argmax()])
    matrix = slicer.util.arrayFromVTKMatrix(view.node.GetSliceToRAS())
    across, up = sorted((columns, np.cross(normal, columns)), key=lambda axis: -abs(axis @ matrix[:3, 0]))
    axes = np.column_stack([across, up, normal])
    matrix[:3, :3] = axes * np.copysign(1, np.sum(axes * matrix[:3, :3], axis=0))
    slicer.util.updateVTKMatrixFromArray(view.node.GetSliceToRAS(), matrix)
    view.node.UpdateMatrices()


def show_scan(logic: Node, scan: Node | None) -> None:
    logic.GetSliceCompositeNode().SetBackgroundVolumeID(scan and scan.GetID())
    if scan:
        logic.FitSliceToBackground()
        logic.SnapSliceOffsetToIJK()


def show_in_usual_views(scan: Node) -> bool:
    """In the user's own layout, unless that has none of them."""
    if not (slicer.app.layoutManager() and (layout := _layout_node())):
        return False
    leave_our_layout()
    if not any(f'"{view.tag}"' in layout.GetCurrentLayoutDescription() for view in USUAL_SLICES):
        show_layout(layout.SlicerLayoutFourUpView)
    for view in filter(lambda view: view.slice_logic, USUAL_SLICES):
        if view.slice_logic.GetSliceCompositeNode().GetBackgroundVolumeID() != scan.GetID():
            flat = scan.GetImageData() and 1 in scan.GetImageData().GetDimensions()
            if flat and view is USUAL_SLICES[0]:  # or a single slice may be seen edge on
                view.slice_logic.GetSliceCompositeNode().SetBackgroundVolumeID(scan.GetID())
                view.slice_logic.RotateSliceToLowestVolumeAxes()
            show_scan(view.slice_logic, scan)
    return True


def show_only_in(display: Node, views: Sequence[View]) -> None:
    display.RemoveAllViewNodeIDs()
    for view in views:
        display.AddViewNodeID(view.node.GetID())


def keep_out_of(views: Sequence[View], nodes: Sequence[Node]) -> None:
    """A new view shows everything, and a whole cohort would hide the one case that it is meant for."""
    ours = [view.node for view in views]
    others = [node.GetID() for node in nodes_of(SLICE, THREE_D) if node not in ours]
    for node in nodes:
        display = node.GetDisplayNode()
        if display and display.GetVisibility() and any(display.IsDisplayableInView(view.GetID()) for view in ours):
            wanted = [view for view in others if display.IsDisplayableInView(view)]
            display.RemoveAllViewNodeIDs()
            for view in wanted or others:
                display.AddViewNodeID(view)


def look_at(view: View, points_lps: np.ndarray, towards_lps: Sequence[float] | None = None) -> None:
    """Fill a 3D view with the points, seen from their broad side or so that one place on them shows."""
    if not view.node:
        return
    points = space.flipped(points_lps)
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    width, depth, _height = np.ptp(points, axis=0)
    facing = np.array([0, 1.0, 0] if width > depth else [1.0, 0, 0])
    if towards_lps is not None:
        outward = unit(space.flipped(np.array(towards_lps)) - centre)
        aside = unit(np.cross([0, 0, 1], outward) + facing / 100)
        facing = unit(outward * (1, 1, 0.3) + aside)  # partly in profile, or a bulge would look flat
    if view != USUAL_3D:
        view.node.SetBoxVisible(False)
        view.node.SetAxisLabelsVisible(False)
        view.node.SetLinkedControl(True)
    if camera := slicer.modules.cameras.logic().GetViewActiveCameraNode(view.node):
        camera.SetFocalPoint(centre)
        camera.SetPosition(centre + facing * CAMERA_DISTANCE * np.linalg.norm(points - centre, axis=1).max())
        camera.SetViewUp(0, 0, 1)
        camera.ResetClippingRange()


def reset_clipping(view: View) -> None:
    """For a reopened scene, whose cameras are cut to the depth of an empty view."""
    if camera := slicer.modules.cameras.logic().GetViewActiveCameraNode(view.node):
        camera.ResetClippingRange()


def add_colours(name: str, ramp: Sequence[Sequence[float]], clear: tuple[float, float] = (0, 0)) -> Node:
    """A colour table that runs evenly through the given colours, and is transparent between two shares of its range."""
    node = add_node("vtkMRMLColorTableNode", name)
    node.SetHideFromEditors(False)  # or the Save dialog would leave its file out
    node.SetTypeToUser()
    node.SetNumberOfColors(RAMP_STEPS)
    node.GetLookupTable().SetTableRange(0, RAMP_STEPS - 1)
    places = np.linspace(0, len(ramp) - 1, RAMP_STEPS)
    colours = np.transpose([np.interp(places, range(len(ramp)), channel) for channel in zip(*ramp, strict=True)])
    was_modifying = node.StartModify()
    for number, colour in enumerate(colours):
        node.SetColor(number, str(number), *colour, not clear[0] <= number / RAMP_STEPS < clear[1])
    node.EndModify(was_modifying)
    return node


def show_legend(node: Node, title: str) -> Node:
    """A view only draws the legends that were added after it was made, so the node's legend is replaced."""
    colours = slicer.modules.colors.logic()
    if old := colours.GetColorLegendDisplayNode(node):
        slicer.mrmlScene.RemoveNode(old)
    legend = colours.AddDefaultColorLegendDisplayNode(node)
    legend.SetTitleText(title)
    legend.SetLabelFormat("%.2g")
    legend.SetVisibility(True)
    return legend


def renew_legend(node: Node | None) -> None:
    """For a reopened scene, whose views are made after its legends. The legend keeps its looks."""
    colours = slicer.modules.colors.logic()
    if node and (old := colours.GetColorLegendDisplayNode(node)):
        slicer.mrmlScene.RemoveNode(old)
        legend = colours.AddDefaultColorLegendDisplayNode(node)
        legend.CopyContent(old)
        for number in range(old.GetNumberOfViewNodeIDs()):
            legend.AddViewNodeID(old.GetNthViewNodeID(number))


def update_legends() -> None:
    """Legends do not notice when code changes the volumes in a slice view."""
    for legend in nodes_of("vtkMRMLColorLegendDisplayNode"):
        legend.Modified()


def _is_ours(layout: Node) -> bool:
    return f">{VIEW_GROUP}<" in (layout.GetCurrentLayoutDescription() or "")


def _layout_node() -> Node:
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")
