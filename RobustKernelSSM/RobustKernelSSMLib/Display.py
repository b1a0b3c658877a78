"""Showing reviews, models, studies and segmentations in the views."""

import numpy as np
from slicer.i18n import tr as _

from robustanatomy.report.shape.maps import scale_reach
from robustanatomy.scene import space, views
from robustanatomy.scene.nodes import Node, nodes_of
from robustanatomy.scene.records import Result
from robustanatomy.scene.tables import show_chart
from robustanatomy.scene.views import Layout, View

from .Cohorts import isCase
from .Fit import Fit
from .Model import Model
from .Review import DISTANCE, Review
from .Study import Study

BEFORE = View(views.THREE_D, "ShapeOriginal", _("Original"))
AFTER = View(views.THREE_D, "ShapeRepaired", _("Repaired"))
CUT = View(views.SLICE, "ShapeSlice", _("Slice"))
SHAPE = View(views.THREE_D, "ShapeModel", _("Model"))
MAP = View(views.THREE_D, "ShapeMap", _("Map"))
REVIEW_LAYOUT = Layout(47011, ((BEFORE, AFTER), (CUT,)))
MODEL_LAYOUT = Layout(47012, ((SHAPE,), (views.PLOT_VIEW,)))
STUDY_LAYOUT = Layout(47013, ((MAP,), (views.PLOT_VIEW,)))
LEAST_RANGE_MM = 1.0  # of the colours, so that a clean case does not look damaged


def showCase(review: Review, rank: int) -> None:
    """Before and after repair, coloured by the distance between them, with the largest change facing the viewer."""
    review.select(rank)
    if not REVIEW_LAYOUT.show():
        return
    _clearViews(Review, review, ("before", "after"), [BEFORE, AFTER, CUT])
    reach = max(float(np.abs(review.distances(rank)).max()), LEAST_RANGE_MM)
    for role, view in (("before", BEFORE), ("after", AFTER)):
        display = review.part(role).GetDisplayNode()
        views.show_only_in(display, [view, CUT])
        _colour(display, DISTANCE, review.part("colours"), reach)
        display.SetVisibility2D(True)
        display.SetSliceIntersectionThickness(2)
    views.show_only_in(views.show_legend(review.part("before"), _("Removed (mm)")), [BEFORE])
    views.show_scan(CUT.slice_logic, review.reference(f"image{rank}"))
    showChange(review, 0)


def showChange(review: Review, number: int) -> None:
    """Turn the views to one change of the case shown. Without any, they look at its centre."""
    if not REVIEW_LAYOUT.show():
        return
    points, changes = review.surface(review.rankShown, "before").points, review.cases[review.rankShown]["changes"]
    place = changes[number]["centre_lps"] if changes else None
    for view in (BEFORE, AFTER):
        views.look_at(view, points, place)
    CUT.node.JumpSliceByCentering(*space.flipped(np.array(place or points.mean(axis=0))))
    width, height, _depth = CUT.node.GetDimensions()
    scale = 1.2 * np.ptp(points, axis=0).max() / max(1, min(width, height))
    CUT.node.SetFieldOfView(width * scale, height * scale, CUT.node.GetFieldOfView()[2])


def showModel(model: Model) -> None:
    if MODEL_LAYOUT.show():
        _clearViews(Model, model, ("shape",), [SHAPE])
        views.show_only_in(model.shapeNode.GetDisplayNode(), [SHAPE])
        views.look_at(SHAPE, model.shapeModel.mean * 1.2)  # with room for the modes
        if model.charts:
            show_chart(model.charts[0])


def showStudy(study: Study, *, turn: bool = True) -> None:
    """The map that is selected, with its largest difference facing the viewer, over the scores."""
    if not STUDY_LAYOUT.show():
        return
    _clearViews(Study, study, ("shape",), [MAP])
    display, outward = study.shapeNode.GetDisplayNode(), study.array("Outward")
    views.show_only_in(display, [MAP])
    array = "SignificantOutward" if study.get("onlySignificant") else "Outward"
    _colour(display, array, study.part("colours"), scale_reach(outward))
    display.SetBackfaceCulling(False)  # an open sheet has a back
    views.show_only_in(views.show_legend(study.shapeNode, _("Outwards (mm)")), [MAP])
    MAP.node.SetOrientationMarkerType(MAP.node.OrientationMarkerTypeAxes)
    if turn:
        points, significant = study.array("ends")[1], study.array("SignificantOutward")
        views.look_at(MAP, points, points[np.abs(significant if significant.any() else outward).argmax()])
    if study.charts:
        show_chart(study.charts[0])


def showFit(fit: Fit) -> None:
    for other in Fit.all():  # another scan's result would look like a leak of this one
        if other.segmentation:
            other.segmentation.SetDisplayVisibility(other.node is fit.node)
    if views.show_in_usual_views(fit.part("scan")) and (node := fit.segmentation):
        node.CreateClosedSurfaceRepresentation()
        bounds = np.array(fit.get("bounds"))
        for view in filter(lambda view: view.node, views.USUAL_SLICES):
            view.node.JumpSliceByOffsetting(*space.flipped(bounds.mean(axis=0)))
        views.look_at(views.USUAL_3D, bounds)


def reopened() -> None:
    if REVIEW_LAYOUT.shown:
        for review in Review.all():
            views.renew_legend(review.reference("before"))
        views.reset_clipping(BEFORE)
        views.reset_clipping(AFTER)
    elif MODEL_LAYOUT.shown:
        views.reset_clipping(SHAPE)
    elif STUDY_LAYOUT.shown:
        for study in Study.all():
            views.renew_legend(study.reference("shape"))
            study.restoreChart()
        views.reset_clipping(MAP)


def _colour(display: Node, array: str, colours: Node, reach: float) -> None:
    display.SetActiveScalarName(array)
    display.SetAndObserveColorNodeID(colours.GetID())
    display.SetScalarRangeFlag(display.UseManualScalarRange)
    display.SetScalarRange(-reach, reach)
    display.SetScalarVisibility(True)


def _clearViews(kind: type[Result], shown: Result, roles: tuple[str, ...], ours: list[View]) -> None:
    """Leave only this result in our views."""
    for result in kind.all():
        for role in roles:
            if node := result.reference(role):
                node.SetDisplayVisibility(result.node is shown.node)
    inputs = filter(isCase, nodes_of("vtkMRMLModelNode", "vtkMRMLSegmentationNode"))
    views.keep_out_of(ours, [node for node in inputs if CUT in ours or _hasSurface(node)])


def _hasSurface(node: Node) -> bool:
    return node.IsA("vtkMRMLModelNode") or node.GetSegmentation().ContainsRepresentation("Closed surface")
