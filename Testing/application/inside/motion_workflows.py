"""Each check_ function uses Longitudinal Decomposition, with a folder of its own for files."""

import hashlib
import json
from pathlib import Path

import numpy as np
import slicer
from scipy import ndimage
from using import (
    background,
    cells,
    click,
    click_row,
    drag,
    drop,
    finish,
    legend_is_drawn,
    open_module,
    picture,
    reopen,
    save_through_dialog,
    settle,
    shared_file_names,
    slice_widget,
    wait_until,
)

from LongitudinalDecompositionLib.Result import MotionResult
from robustanatomy import motion
from robustanatomy.geometry import Grid
from robustanatomy.io.outputs import sequences
from robustanatomy.report.motion.movies import Movies
from robustanatomy.scene.interface import startup
from robustanatomy.scene.volumes import add_cine


def opened():
    panel = open_module("LongitudinalDecomposition")
    click(panel.ui.sampleButton)
    return panel, panel.ui


def paint(start, end):
    editor = open_module("SegmentEditor").editor
    segmentation = editor.segmentationNode().GetSegmentation()
    if not segmentation.GetSegmentIDs():
        click(slicer.util.findChild(editor, "AddSegmentButton"))
    editor.setCurrentSegmentID(segmentation.GetNthSegmentID(0))
    editor.setActiveEffectByName("Paint")
    editor.activeEffect().setCommonParameter("BrushRelativeDiameter", 8)
    drag("MotionOriginal", start, end)
    return editor


def marked(node, volume):
    return slicer.util.arrayFromSegmentBinaryLabelmap(node, node.GetSegmentation().GetNthSegmentID(0), volume) > 0


def check_a_segment_painted_at_an_event_is_carried_from_that_frame_and_corrected(folder):
    panel, ui = opened()
    finish(panel, ui.applyButton)
    result = panel.need(MotionResult)
    assert ui.resultSelector.currentNode() is result.node
    assert slicer.modules.sequences.toolBar().activeBrowserNode() is result.browser
    click_row(ui.eventTable, 0)
    frame, original = result.events[0]["peak_frame"], result.proxy("original")
    assert result.browser.GetSelectedItemNumber() == frame

    editor = paint((0.4, 0.5), (0.6, 0.5))
    assert np.array_equal(*map(slicer.util.arrayFromVolume, (background("MotionOriginal"), original)))
    drawing = editor.segmentationNode()
    open_module("LongitudinalDecomposition")
    assert background("MotionNormal") is result.proxy("normal")
    ui.carrySection.collapsed = False
    ui.drawingSelector.setCurrentNode(drawing)
    finish(panel, ui.carryButton)
    carried = result.browser.GetProxyNode(result.carried[0])
    painted = marked(drawing, original)
    assert painted.any() and np.array_equal(marked(carried, original), painted)
    assert carried.GetDisplayVisibility() and not drawing.GetDisplayVisibility()

    editor.setSegmentationNode(carried)
    paint((0.5, 0.4), (0.5, 0.6))
    assert np.array_equal(*map(slicer.util.arrayFromVolume, (background("MotionOriginal"), original)))
    corrected = marked(carried, original)
    for step in (frame + 1, frame):
        result.browser.SetSelectedItemNumber(step)
    assert corrected.sum() > painted.sum() and np.array_equal(marked(carried, original), corrected)
    open_module("LongitudinalDecomposition")


def check_two_results_save_apart_and_reopen_with_their_legend(folder):
    panel, ui = opened()
    region = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsROINode")
    bounds = np.zeros(6)
    background("Red").GetRASBounds(bounds)
    region.SetCenter(bounds.reshape(3, 2).mean(axis=1))
    region.SetSize(*[0.8 * np.ptp(bounds[:2])] * 3)
    region.SetDisplayVisibility(False)
    ui.regionSelector.setCurrentNode(region)
    for _ in range(2):
        finish(panel, ui.applyButton)
    assert not shared_file_names()
    reopen(folder)
    result = panel.need(MotionResult)
    assert legend_is_drawn(result.proxy("heat"), slice_widget("MotionOriginal").sliceView())
    finish(panel, ui.strainButton)
    ui.gridBox.checked = True
    assert legend_is_drawn(result.proxy("area_change"), slice_widget("MotionOriginal").sliceView())
    save_through_dialog(ui.reportButton, folder / "motion.html")
    assert result.finding in (folder / "motion.html").read_text(encoding="utf-8")


def check_stop_after_the_first_picture_puts_the_scene_and_the_layout_back(folder):
    panel, ui = opened()
    settle()
    layout, volumes = slicer.app.layoutManager().layout, slicer.util.getNodesByClass("vtkMRMLVolumeNode")
    click(ui.applyButton)
    wait_until(lambda: ui.findingLabel.text)
    assert slicer.util.arrayFromVolume(background("MotionNormal")).any() and ui.applyButton.text == "Stop"
    ui.applyButton.click()
    settle()
    assert slicer.util.getNodesByClass("vtkMRMLVolumeNode") == volumes and not panel.chosen(MotionResult)
    assert slicer.app.layoutManager().layout == layout


def breathing_volume():
    """A bright ball in a texture, all of which moves 6 mm through the slices and back."""
    shape, spacing = (36, 56, 64), (3.0, 2.0, 2.0)
    scene = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(44, 56, 64)), 1.5) * 1000
    scene += 300 * (np.linalg.norm((np.indices(scene.shape).T - (22, 28, 32)) * spacing, axis=-1).T < 15)
    frames = np.stack([ndimage.shift(scene, (shift, 0, 0))[4:-4] for shift in (0, 0.5, 1.5, 2, 1.5, 0.5)])
    return motion.Cine(frames.astype(np.int16), Grid.upright(shape, spacing))


def check_a_volume_is_shown_in_three_planes_and_a_target_gets_its_range_and_envelope(folder):
    panel = open_module("LongitudinalDecomposition")
    ui, _ = panel.ui, add_cine("breathing", breathing_volume())
    settle()
    assert all(box.visible for box in (ui.MotionSettings_stack, ui.MotionSettings_zero_frame, ui.MotionSettings_method))
    finish(panel, ui.applyButton)
    result = panel.need(MotionResult)
    names = ("MotionOriginal", "MotionAcross1", "MotionAcross2")
    assert [slice_widget(name).mrmlSliceNode().GetOrientation() for name in names] == ["Axial", "Coronal", "Sagittal"]
    assert all(background(name) is result.proxy("original") for name in names)

    drawing = paint((0.45, 0.5), (0.55, 0.5)).segmentationNode()
    points = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "marks")
    points.AddControlPoint(result.placeAt((18, 28, 32)), "centre")
    open_module("LongitudinalDecomposition")
    for node in (drawing, points):
        ui.drawingSelector.setCurrentNode(node)
        finish(panel, ui.carryButton)
    assert [abs(float(row[3].split()[0]) - 6) < 0.3 for row in cells(ui.rangeTable)] == [True, True]
    ui.envelopeBox.checked = True
    finish(panel, ui.strainButton)
    assert ui.overlayBox.currentText == "Volume change"
    picture().save(str(folder / "strain.png"))
    finish(panel, ui.stabiliseButton)
    reopen(folder)
    result = panel.need(MotionResult)
    result.browser.SetSelectedItemNumber(3)
    ui.overlayBox.currentText = "Doubtful tracking"
    assert legend_is_drawn(result.proxy("mismatch"), slice_widget("MotionOriginal").sliceView())
    assert len(cells(ui.rangeTable)) == 2 and result.envelopes[0].GetDisplayVisibility()
    place = result.browser.GetProxyNode(result.carried[1]).GetNthControlPointPositionWorld(0)
    assert np.allclose(place, result.placeAt((20, 28, 32)), atol=0.3)


def check_the_papers_method_is_shown_under_the_default(folder):
    panel, ui = opened()
    finish(panel, ui.compareButton)
    result = panel.need(MotionResult)
    click_row(ui.eventTable, 0)
    assert background("MotionNormal") is result.proxy("normal")
    assert background("PublishedNormal") is result.published.proxy("normal")
    assert legend_is_drawn(result.published.proxy("heat"), slice_widget("PublishedOriginal").sliceView())
    ui.cycleSection.collapsed = False
    click_row(ui.cycleTable, 2)
    assert result.browser.GetSelectedItemNumber() == round(result.get("cycles")[2]["start_frame"])
    click_row(ui.eventTable, 0)
    assert ui.findingLabel.height >= ui.findingLabel.heightForWidth(ui.findingLabel.width)
    result.export_report(folder / "both.html")


def check_the_command_lines_sequences_open_as_what_they_are(folder):
    analysis = motion.analyse(motion.sample_cine())
    sequences.write_results(folder, analysis, vars(Movies.of(analysis)))
    for name in sequences.FILES:
        frame = drop(folder / name).GetNthDataNode(0)
        assert frame.IsA("vtkMRMLTransformNode" if "transform" in name else "vtkMRMLScalarVolumeNode"), name


def check_sample_data_fetches_a_listing_and_checks_it(folder):
    """From local files: no test reaches the real addresses."""
    (folder / "clip.txt").write_bytes(content := b"frames")
    listing = {
        "address": f"{folder.as_uri()}/",
        "prefix": "local_",
        "sha256": {"clip.txt": hashlib.sha256(content).hexdigest()},
    }
    (folder / "listing.json").write_text(json.dumps(listing))
    slicer.mrmlScene.GetCacheManager().SetRemoteCacheDirectory(str(folder / "cache"))
    loaded = []
    startup.offer_download("Local", loaded.extend, "", str(folder / "listing.json"))
    startup.show_offers()
    click(slicer.util.findChild(open_module("SampleData").parent, "LocalPushButton"))
    assert loaded == [Path(folder, "cache", "local_clip.txt")] and loaded[0].read_bytes() == content


def check_the_motion_self_test_passes(folder):
    slicer.selfTests["LongitudinalDecomposition"]()
