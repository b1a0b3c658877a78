"""Showing a result: three clips side by side over a plot, with a volume's other planes and the paper's clips."""

from collections.abc import Sequence

import numpy as np
import slicer
from slicer.i18n import tr as _

from robustanatomy.geometry import Grid
from robustanatomy.geometry.mesh import Surface, joined
from robustanatomy.io.cine.from_rasters import slices_first
from robustanatomy.motion.quality import FAILED
from robustanatomy.scene import space, views
from robustanatomy.scene.meshes import add_model, to_mesh
from robustanatomy.scene.nodes import OUTPUT, Node, add_node, in_folder, nodes_of
from robustanatomy.scene.tables import is_shown, show_chart
from robustanatomy.scene.views import Layout, View
from robustanatomy.scene.volumes import own_volume

from .Inputs import shownAs
from .Result import CLIPS, PROXY, TRANSFORMS, MotionResult

VIEWS = (
    View(views.SLICE, "MotionOriginal", _("Original")),
    View(views.SLICE, "MotionNormal", _("Normal")),
    View(views.SLICE, "MotionAbnormal", _("Abnormal")),
)
ACROSS = tuple(View(views.SLICE, f"MotionAcross{axis}", _("Original")) for axis in (1, 2))
PUBLISHED = tuple(View(views.SLICE, f"Published{clip.title()}", _("Paper")) for clip in CLIPS)
LAYOUTS = {  # by whether the result is of a volume, and whether the paper's is beside it
    (False, False): Layout(47010, (VIEWS, (views.PLOT_VIEW,))),
    (True, False): Layout(47020, (VIEWS, (*ACROSS, views.PLOT_VIEW))),
    (False, True): Layout(47021, (VIEWS, PUBLISHED, (views.PLOT_VIEW,))),
    (True, True): Layout(47022, (VIEWS, PUBLISHED, (*ACROSS, views.PLOT_VIEW))),
}
SIGNED = ("area_change", "volume_change", "stretch", "shortening")
FITTED_TO = "RobustAnatomy.FittedTo"  # a view's reference to the clip that it was last set up for
HEAT_OPACITY = 0.6
FAINT = 0.15  # of a heat map's range; below this it is clear, so that the anatomy shows
GRID_LINES = 20  # along the longer side


def overlayTitles() -> dict[str, str]:
    return {
        "heat": _("Abnormal motion"),
        "mismatch": _("Doubtful tracking"),
        "area_change": _("Area change"),
        "volume_change": _("Volume change"),
        "stretch": _("Stretch"),
        "shortening": _("Shortening"),
        "distortion": _("Distortion"),
        "stabilised": _("Stabilised"),
    }


def matchWindows(result: MotionResult) -> None:
    """One fixed contrast for the three clips, or they would flicker and differ."""
    normal = result.proxy("normal").GetDisplayNode()
    normal.SetAutoWindowLevel(True)
    window, level = normal.GetWindow(), normal.GetLevel()
    for clip in map(result.proxy, CLIPS):
        setWindow(clip, window, level)


def setWindow(clip: Node, window: float, level: float) -> None:
    if not clip.IsA("vtkMRMLVectorVolumeNode"):
        clip.GetDisplayNode().SetAutoWindowLevel(False)
        clip.GetDisplayNode().SetWindowLevel(window, level)


def colourHeatMap(result: MotionResult, role: str, reach: float) -> None:
    """One scale for all frames."""
    top = reach or 1.0
    signed, proxy = role in SIGNED, result.proxy(role)
    ramp, clear = (views.DIVERGING, (0.5 - FAINT, 0.5 + FAINT)) if signed else (views.HOT, (0, FAINT))
    if role == "mismatch":
        clear = (0, 1 - FAILED)
    colours = views.add_colours(_("{name} colours").format(name=proxy.GetName()), ramp, clear)
    display = proxy.GetDisplayNode()
    display.SetAndObserveColorNodeID(colours.GetID())
    display.SetAutoWindowLevel(False)
    display.SetWindowLevelMinMax(-top if signed else 0, top)


def isShown() -> bool:
    return bool(_viewsShown())


def show(result: MotionResult) -> None:
    published = result.published
    if not LAYOUTS[result.isVolume, bool(published)].show():
        return
    slicer.modules.sequences.showSequenceBrowser(result.browser)
    across = ACROSS if result.isVolume else ()
    for view, clip in zip(VIEWS, CLIPS, strict=True):
        _showClip(view, result, clip)
    for axis, view in enumerate(across, 1):
        _showClip(view, result, "original", axis)
    _showOverlay((VIEWS[0], *across), result)
    if published:
        for view, clip in zip(PUBLISHED, CLIPS, strict=True):
            _showClip(view, published, clip)
            view.slice_logic.SetSliceOffset(VIEWS[0].slice_logic.GetSliceOffset())
        _showOverlay(PUBLISHED[:1], published)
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
    if volume and not isShown() and LAYOUTS[False, False].show():
        for view in VIEWS[1:]:
            views.show_scan(view.slice_logic, None)
        grid = slices_first(own_volume(volume).grid)[1]
        views.face(VIEWS[0], space.moved(grid, space.world_matrix(volume, grid)))
        views.show_scan(VIEWS[0].slice_logic, volume)


def isAbandoned() -> bool:
    """Whether our layout is shown without a result. Its views need not be blank: they pick another volume."""
    return isShown() and not VIEWS[0].node.GetNodeReference(FITTED_TO)


def reopened() -> None:
    for view in set(_viewsShown()) & {VIEWS[0], PUBLISHED[0]}:
        heatMap = view.slice_logic.GetSliceCompositeNode().GetForegroundVolumeID()
        views.renew_legend(heatMap and slicer.mrmlScene.GetNodeByID(heatMap))


def keepEditorOnOriginal() -> None:
    """The Segment Editor starts on the volume of any one view, and only the original shows where the tissue is."""
    made = {
        result.sequence(role).GetNodeReference(PROXY): result
        for result in MotionResult.all()
        for role in CLIPS[1:]
        if result.reference(role) and result.reference("original")
    }
    for editor in nodes_of("vtkMRMLSegmentEditorNode"):
        source, drawing = editor.GetSourceVolumeNode(), editor.GetSegmentationNode()
        if source and source in made and drawing and not drawing.GetSegmentation().GetNumberOfSegments():
            original = made[source].proxy("original")
            drawing.SetReferenceImageGeometryParameterFromVolumeNode(original)
            editor.SetAndObserveSourceVolumeNode(original)
            for layers in nodes_of("vtkMRMLSliceCompositeNode"):
                if layers.GetBackgroundVolumeID() == source.GetID():
                    layers.SetBackgroundVolumeID(original.GetID())


def goToEvent(result: MotionResult, number: int) -> None:
    event = result.events[number]
    result.browser.SetPlaybackActive(False)
    result.browser.SetSelectedItemNumber(event["peak_frame"])
    result.followBrowser()
    place = result.placeOf(event)
    marker = result.reference("marker") or _addMarker(result)
    marker.SetNthControlPointPositionWorld(0, place)
    show(result)
    for view in _viewsShown():
        view.node.JumpSlice(*place)


def _viewsShown() -> list[View]:
    shown = (view for layout in LAYOUTS.values() if layout.shown for row in layout.rows for view in row)
    return [view for view in shown if view.class_name == views.SLICE]


def _showClip(view: View, result: MotionResult, role: str, axis: int = 0) -> None:
    """In the plane across one axis of its array."""
    layers, clip = view.slice_logic.GetSliceCompositeNode(), result.proxy(role)
    if layers.GetBackgroundVolumeID() != clip.GetID():
        layers.SetForegroundVolumeID(None)
        layers.SetLabelVolumeID(None)
    if view.node.GetNodeReference(FITTED_TO) is clip:  # keep the user's slice and zoom
        layers.SetBackgroundVolumeID(clip.GetID())
    else:
        with slicer.util.NodeModify(view.node):
            views.face(view, result.worldGrid, axis)
            view.node.SetNodeReferenceID(FITTED_TO, clip.GetID())
        views.show_scan(view.slice_logic, clip)
        if focus := result.get("focus"):
            view.node.JumpSliceByOffsetting(*result.placeAt(focus))
    layers.SetLinkedControl(not axis)
    layers.SetHotLinkedControl(not axis)


def _showOverlay(over: Sequence[View], result: MotionResult) -> None:
    role = result.get("overlay", "heat")
    overlay = result.proxy(role) if result.reference(role) or not result.isComplete else None
    for view in over:
        layers = view.slice_logic.GetSliceCompositeNode()
        layers.SetForegroundVolumeID(overlay and overlay.GetID())
        layers.SetForegroundOpacity(1 if role == "stabilised" else HEAT_OPACITY)
    if overlay and role != "stabilised":
        titles = overlayTitles() | {"heat": result.get("unit"), "mismatch": _("Mismatch (%)")}
        legend = views.show_legend(overlay, titles[role])
        if role == "mismatch":
            legend.SetLabelFormat("%.0f")
        views.show_only_in(legend, over[:1])


def _showOwnNodes(result: MotionResult, *, visible: bool) -> None:
    originals = [view for view in (VIEWS[0], *ACROSS, PUBLISHED[0]) if view.node]
    others = [view for view in (*VIEWS[1:], *PUBLISHED[1:]) if view.node]
    for grid, view in zip(result.references("grids"), VIEWS, strict=False):
        views.show_only_in(grid.GetDisplayNode(), [view])
        grid.SetDisplayVisibility(visible and result.get("grid", False))
    if marker := result.reference("marker"):
        views.show_only_in(marker.GetDisplayNode(), originals)
        marker.SetDisplayVisibility(visible)
    for sequence in result.carried if result.reference("browser") else ():
        if proxy := result.browser.GetProxyNode(sequence):
            proxy.SetDisplayVisibility(visible)
            views.keep_out_of(others, [proxy])  # the tissue is elsewhere in those
    for envelope in result.envelopes:
        envelope.SetDisplayVisibility(visible and result.get("envelope", False))
        views.keep_out_of(others, [envelope])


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
