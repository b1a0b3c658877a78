"""Showing a result: three clips side by side over a plot."""

import numpy as np
import slicer
from slicer.i18n import tr as _

from robustanatomy.geometry import Grid
from robustanatomy.geometry.mesh import Surface, joined
from robustanatomy.io.cine.from_rasters import slices_first
from robustanatomy.scene import space, views
from robustanatomy.scene.meshes import add_model, to_mesh
from robustanatomy.scene.nodes import OUTPUT, Node, add_node, in_folder
from robustanatomy.scene.tables import is_shown, show_chart
from robustanatomy.scene.views import Layout, View
from robustanatomy.scene.volumes import own_volume

from .Inputs import shownAs
from .Result import CLIPS, TRANSFORMS, MotionResult

VIEWS = (
    View(views.SLICE, "MotionOriginal", _("Original")),
    View(views.SLICE, "MotionNormal", _("Normal")),
    View(views.SLICE, "MotionAbnormal", _("Abnormal")),
)
LAYOUT = Layout(47010, (VIEWS, (views.PLOT_VIEW,)))
SIGNED = ("area_change", "stretch", "shortening")
FITTED_TO = "RobustAnatomy.FittedTo"  # a view's reference to the clip that it was last set up for
HEAT_OPACITY = 0.6
FAINT = 0.15  # of a heat map's range; below this it is clear, so that the anatomy shows
GRID_LINES = 20  # along the longer side


def overlayTitles() -> dict[str, str]:
    return {
        "heat": _("Abnormal motion"),
        "area_change": _("Area change"),
        "stretch": _("Stretch"),
        "shortening": _("Shortening"),
        "distortion": _("Distortion"),
    }


def matchWindows(result: MotionResult) -> None:
    """One fixed contrast for the three clips, or they would flicker and differ."""
    normal = result.proxy("normal").GetDisplayNode()
    normal.SetAutoWindowLevel(True)
    window, level = normal.GetWindow(), normal.GetLevel()
    for clip in map(result.proxy, CLIPS):
        if not clip.IsA("vtkMRMLVectorVolumeNode"):
            clip.GetDisplayNode().SetAutoWindowLevel(False)
            clip.GetDisplayNode().SetWindowLevel(window, level)


def colourHeatMap(result: MotionResult, role: str, reach: float) -> None:
    """One scale for all frames."""
    top = reach or 1.0
    signed, proxy = role in SIGNED, result.proxy(role)
    ramp, clear = (views.DIVERGING, (0.5 - FAINT, 0.5 + FAINT)) if signed else (views.HOT, (0, FAINT))
    colours = views.add_colours(_("{name} colours").format(name=proxy.GetName()), ramp, clear)
    display = proxy.GetDisplayNode()
    display.SetAndObserveColorNodeID(colours.GetID())
    display.SetAutoWindowLevel(False)
    display.SetWindowLevelMinMax(-top if signed else 0, top)


def show(result: MotionResult) -> None:
    if not LAYOUT.show():
        return
    slicer.modules.sequences.showSequenceBrowser(result.browser)
    for view, clip in zip(VIEWS, CLIPS, strict=True):
        layers = view.slice_logic.GetSliceCompositeNode()
        if layers.GetBackgroundVolumeID() != result.proxy(clip).GetID():
            layers.SetForegroundVolumeID(None)
            layers.SetLabelVolumeID(None)
            if view.node.GetNodeReference(FITTED_TO) is result.proxy(clip):  # keep the user's slice and zoom
                layers.SetBackgroundVolumeID(result.proxy(clip).GetID())
            else:
                with slicer.util.NodeModify(view.node):
                    views.face(view, space.moved(result.grid, space.world_matrix(result.proxy(clip), result.grid)))
                    view.node.SetNodeReferenceID(FITTED_TO, result.proxy(clip).GetID())
                views.show_scan(view.slice_logic, result.proxy(clip))
        layers.SetLinkedControl(True)
        layers.SetHotLinkedControl(True)
    overlay, layers = result.get("overlay", "heat"), VIEWS[0].slice_logic.GetSliceCompositeNode()
    mapped = result.reference(overlay) or not result.isComplete
    layers.SetForegroundVolumeID(result.proxy(overlay).GetID() if mapped else None)
    layers.SetForegroundOpacity(HEAT_OPACITY)
    if mapped:
        views.show_legend(result.proxy(overlay), result.get("unit") if overlay == "heat" else overlayTitles()[overlay])
    views.update_legends()
    if result.get("grid") and not result.references("grids"):
        _addGrids(result)
    for other in MotionResult.all():
        _showOwnNodes(other, visible=other.node is result.node)
    if result.charts and not any(map(is_shown, result.charts)):
        show_chart(result.charts[0])


def showWaiting(cine: Node) -> None:
    """Open the layout on the input alone. New views take a second to make, which the job can then use."""
    volume = shownAs(cine)
    if volume and not LAYOUT.shown and LAYOUT.show():
        for view in VIEWS[1:]:
            views.show_scan(view.slice_logic, None)
        grid = slices_first(own_volume(volume).grid)[1]
        views.face(VIEWS[0], space.moved(grid, space.world_matrix(volume, grid)))
        views.show_scan(VIEWS[0].slice_logic, volume)


def isAbandoned() -> bool:
    """Whether our layout is shown without a result. Its views need not be blank: they pick another volume."""
    return LAYOUT.shown and not VIEWS[0].node.GetNodeReference(FITTED_TO)


def reopened() -> None:
    if LAYOUT.shown:
        heatMap = VIEWS[0].slice_logic.GetSliceCompositeNode().GetForegroundVolumeID()
        views.renew_legend(heatMap and slicer.mrmlScene.GetNodeByID(heatMap))


def goToEvent(result: MotionResult, number: int) -> None:
    event = result.events[number]
    result.browser.SetPlaybackActive(False)
    result.browser.SetSelectedItemNumber(event["peak_frame"])
    result.followBrowser()
    place = result.placeOf(event)
    marker = result.reference("marker") or _addMarker(result)
    marker.SetNthControlPointPositionWorld(0, place)
    show(result)
    if LAYOUT.shown:
        for view in VIEWS:
            view.node.JumpSlice(*place)


def _showOwnNodes(result: MotionResult, *, visible: bool) -> None:
    for grid, view in zip(result.references("grids"), VIEWS, strict=False):
        views.show_only_in(grid.GetDisplayNode(), [view])
        grid.SetDisplayVisibility(visible and result.get("grid", False))
    if marker := result.reference("marker"):
        views.show_only_in(marker.GetDisplayNode(), VIEWS[:1])
        marker.SetDisplayVisibility(visible)
    for sequence in result.carried if result.reference("browser") else ():
        if proxy := result.browser.GetProxyNode(sequence):
            proxy.SetDisplayVisibility(visible)
            views.keep_out_of(VIEWS[1:], [proxy])  # the tissue is elsewhere in those


def _addMarker(result: MotionResult) -> Node:
    with in_folder(_("Marker"), beside=result.node):
        marker = add_node("vtkMRMLMarkupsFiducialNode", _("{name} event").format(name=result.name))
    marker.SetAttribute(OUTPUT, "true")
    marker.AddControlPoint(0, 0, 0)
    marker.SetLocked(True)
    marker.CreateDefaultDisplayNodes()
    display = marker.GetDisplayNode()
    display.SetGlyphType(display.Cross2D)
    display.SetGlyphScale(6)
    display.SetPointLabelsVisibility(False)
    display.SetSelectedColor(0.3, 1, 1)
    result.refer("marker", marker)
    return marker


def _addGrids(result: MotionResult) -> None:
    """Models under the transforms. Slicer's own grid display would add the parent transform's displacement."""
    walls, grids = _walls(result.grid), []
    with in_folder(_("Grids"), beside=result.node):
        for transform in map(result.proxy, TRANSFORMS):
            grids.append(node := add_model(_("{name} grid").format(name=transform.GetName()), to_mesh(walls)))
            node.SetAttribute(OUTPUT, "true")
            node.SetAndObserveTransformNodeID(transform.GetID())
            node.GetDisplayNode().SetColor(0.3, 0.9, 0.4)
            node.GetDisplayNode().SetVisibility2D(True)
            node.GetDisplayNode().SetVisibility3D(False)
    result.refer("grids", *grids)


def _walls(grid: Grid) -> Surface:
    """Sheets across the slices, which each slice cuts as a square grid."""
    step_mm = (grid.spacing_mm[1:] * grid.shape[1:]).max() / GRID_LINES
    depths = np.r_[-0.5, : grid.shape[0], grid.shape[0] - 0.5]
    sheets = []
    for across, along in ((1, 2), (2, 1)):
        places = np.linspace(0, grid.shape[along] - 1, min(grid.shape[along], 4 * GRID_LINES))
        corner = np.arange(len(depths) * len(places)).reshape(len(depths), -1)[:-1, :-1].reshape(-1, 1)
        triangles = (corner + np.array([0, 1, len(places), 1, len(places) + 1, len(places)])).reshape(-1, 3)
        step = step_mm / grid.spacing_mm[across]
        for line in np.arange(step / 2, grid.shape[across] - 1, step):
            kji = np.empty((len(depths), len(places), 3))
            kji[..., 0], kji[..., along], kji[..., across] = depths[:, None], places, line
            sheets.append(Surface(grid.to_lps(kji.reshape(-1, 3)), triangles))
    return joined(sheets)
