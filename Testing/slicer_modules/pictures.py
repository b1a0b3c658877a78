"""Makes the README's pictures: PYTHONPATH=Testing python -m slicer_modules.pictures DATA OUTPUT

The slice and 3D views are drawn by Slicer's own displayable managers. The panel is the stand-in's, and the plot is
drawn here from the chart node, so neither looks exactly as in the application.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import slicer
import vtk
from PIL import Image, ImageDraw, ImageFont, ImageQt
from scipy.ndimage import map_coordinates
from slicer_modules.driving import cells, clear_scene, click_row, finish
from slicer_modules.standin import app
from vtkmodules.util.numpy_support import vtk_to_numpy

from robustanatomy import io
from robustanatomy.scene import views
from robustanatomy.scene.segments import add_segmentation
from robustanatomy.scene.volumes import add_cine
from robustanatomy.shape import Part

PANEL_WIDTH, WIDTH, HEIGHT, FOOTER = 440, 1280, 760, 22
BULGE_FRAME = 250
BONES = (Part("tibia", 1), Part("fibula", 2), Part("talus", 3))
MANAGERS = {
    views.SLICE: ("ModelSlice", "ColorLegend", "Markups", "Segmentations2D"),
    views.THREE_D: ("Camera", "View", "Model", "ColorLegend", "Segmentations3D"),
}


def picture_of(window):
    window.Render()
    grab = vtk.vtkWindowToImageFilter()
    grab.SetInput(window)
    grab.ReadFrontBufferOff()
    grab.Update()
    pixels = vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars())
    return Image.fromarray(pixels.reshape(*window.GetSize()[::-1], 3)[::-1])


def open_view(view, size):
    """A function that draws the view."""
    window, renderer, interactor = vtk.vtkRenderWindow(), vtk.vtkRenderer(), vtk.vtkGenericRenderWindowInteractor()
    window.SetOffScreenRendering(True)
    window.SetSize(*size)
    window.AddRenderer(renderer)
    interactor.SetRenderWindow(window)
    if view.class_name == views.PLOT:
        return lambda: draw_chart(view.node.GetPlotChartNode(), window, renderer)
    if view.class_name == views.SLICE:
        view.slice_logic.ResizeSliceNode(*size)
        image, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        image.SetColorWindow(255)
        image.SetColorLevel(127.5)
        renderer.AddViewProp(actor)
    group = slicer.vtkMRMLDisplayableManagerGroup()
    group.SetRenderer(renderer)
    for name in MANAGERS[view.class_name]:
        stem, dimensions = name.removesuffix("2D").removesuffix("3D"), name[-2:] * name.endswith("D")
        manager = getattr(slicer, f"vtkMRML{stem}DisplayableManager{dimensions}")()
        manager.SetMRMLApplicationLogic(app.applicationLogic())
        group.AddDisplayableManager(manager)
    group.SetMRMLDisplayableNode(view.node)

    def draw():
        if view.class_name == views.SLICE and view.slice_logic.GetImageDataConnection():
            image.SetInputConnection(view.slice_logic.GetImageDataConnection())
            actor.SetMapper(image)
        elif view.class_name == views.SLICE:
            renderer.RemoveViewProp(actor)
        renderer.ResetCameraClippingRange()
        picture = picture_of(interactor.GetRenderWindow())
        group.SetMRMLDisplayableNode(None)
        ImageDraw.Draw(picture).text((8, 6), view.label, "white", ImageFont.load_default(15))
        return picture

    return draw


def draw_chart(node, window, renderer):
    chart, actor = vtk.vtkChartXY(), vtk.vtkContextActor()
    chart.SetTitle(node.GetTitle())
    chart.SetShowLegend(node.GetLegendVisibility())
    chart.GetAxis(1).SetTitle(node.GetXAxisTitle())
    chart.GetAxis(0).SetTitle(node.GetYAxisTitle())
    for series in map(node.GetNthPlotSeriesNode, range(node.GetNumberOfPlotSeriesNodes())):
        plot = chart.AddPlot(chart.POINTS if series.GetMarkerStyle() else chart.LINE)
        plot.SetInputData(series.GetTableNode().GetTable(), series.GetXColumnName(), series.GetYColumnName())
        plot.SetColorF(*series.GetColor())
        plot.SetLabel(series.GetName())
        plot.SetWidth(4 if series.GetMarkerStyle() else 2)
    actor.GetScene().AddItem(chart)
    renderer.SetBackground(1, 1, 1)
    renderer.AddActor(actor)
    return picture_of(window)


def save_window(panel, rows, show, path, credit=""):
    """The panel beside the views of a layout, after show() has filled them."""
    drawers = {}
    for down, row in enumerate(rows):
        width, height = (WIDTH - PANEL_WIDTH) // len(row), HEIGHT // len(rows)
        for across, view in enumerate(row):
            drawers[PANEL_WIDTH + across * width, down * height] = open_view(view, (width - 2, height - 2))
    show()
    panel.refresh()
    panel.parent.target.resize(PANEL_WIDTH, HEIGHT)
    app.processEvents()
    picture = Image.new("RGB", (WIDTH, HEIGHT + FOOTER), "white")
    picture.paste(ImageQt.fromqpixmap(panel.parent.target.grab()).crop((0, 0, PANEL_WIDTH, HEIGHT)))
    for corner, draw in drawers.items():
        picture.paste(draw(), corner)
    footer = f"Drawn by the test harness from Slicer's scene, not taken in the application. {credit}"
    ImageDraw.Draw(picture).text((8, HEIGHT + 4), footer, "#444444", ImageFont.load_default(12))
    picture.save(path, quality=85, optimize=True)


def with_bulge(frames, peak=BULGE_FRAME, centre=(0.4, 0.62), size=3.0, width=7.0):
    frames, pixels = frames.copy(), np.indices(frames.shape[2:], float)
    offset = pixels - np.multiply(centre, frames.shape[2:])[:, None, None]
    bump = np.exp(-(offset**2).sum(axis=0) / (2 * width**2))
    for frame in range(peak - 8, peak + 9):
        shift = size * np.cos(np.pi * (frame - peak) / 18) ** 2 * bump
        frames[frame, 0] = map_coordinates(frames[frame, 0], [pixels[0], pixels[1] - shift], mode="nearest")
    return frames


def with_leak(case, radius_mm=11):
    voxels, grid = case.labels[0].voxels.copy(), case.labels[0].grid
    talus = grid.to_lps(np.argwhere(voxels == 3))
    places = grid.to_lps(np.moveaxis(np.indices(grid.shape), 0, -1))
    voxels[(np.linalg.norm(places - talus[talus[:, 0].argmax()], axis=-1) < radius_mm) & (voxels == 0)] = 3
    return replace(case, labels=(replace(case.labels[0], voxels=voxels),))


def main(data, output):
    from LongitudinalDecompositionLib.Display import LAYOUT
    from LongitudinalDecompositionLib.Result import MotionResult
    from RobustKernelSSMLib.Display import REVIEW_LAYOUT

    panel = app.open_panel("LongitudinalDecomposition")
    cine = io.read_cine(data / "cine" / "heart_free_breathing.npz")
    add_cine("Heart", replace(cine, frames=with_bulge(cine.frames)))
    finish(panel, panel.ui.applyButton)
    credit = "Heart MRI: Kunz, Ruschke and Heckel, Apache-2.0, with one bulge added."
    nearest = np.argmin([abs(event["peak_frame"] - BULGE_FRAME) for event in panel.need(MotionResult).events])
    show = partial(click_row, panel.ui.eventTable, int(nearest))
    save_window(panel, LAYOUT.rows, show, output / "LongitudinalDecomposition.jpg", credit)

    clear_scene()
    panel = app.open_panel("RobustKernelSSM")
    cases = io.read_cohort(data / "shapes" / "ankles" / "labels")
    cases[3] = with_leak(cases[3])
    panel.parameters.refer("cases", *(add_segmentation(case.name, BONES, case.labels) for case in cases))
    panel.ui.tabs.currentIndex = 1
    finish(panel, panel.ui.reviewButton)
    credit = "Ankles: Lenz et al., CC0, with one leak added."
    show = partial(
        click_row, panel.ui.reviewTable, [row[0] for row in cells(panel.ui.reviewTable)].index(cases[3].name)
    )
    save_window(panel, REVIEW_LAYOUT.rows, show, output / "RobustKernelSSM.jpg", credit)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
