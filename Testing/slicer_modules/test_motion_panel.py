import numpy as np
import pytest
import slicer
from slicer_modules import child_work
from slicer_modules.clips import cine_node, sample_result, sliding_frames
from slicer_modules.driving import (
    cells,
    clear_scene,
    click,
    click_row,
    finish,
    items,
    layers,
    legend_is_drawn,
    open_scene,
    save_scene,
    user_nodes,
    wait_until,
)
from slicer_modules.standin import app
from slicer_modules.standin.application import QFileDialog

from LongitudinalDecompositionLib import Work
from LongitudinalDecompositionLib.Display import PUBLISHED, VIEWS, isShown
from LongitudinalDecompositionLib.Result import CLIPS, MotionResult
from robustanatomy.geometry import Volume
from robustanatomy.motion import MotionSettings
from robustanatomy.scene.nodes import add_node, nodes_of
from robustanatomy.scene.segments import add_segmentation
from robustanatomy.shape import Part


@pytest.fixture
def panel(open_panel):
    return open_panel("LongitudinalDecomposition")


def test_two_clicks_show_three_clips_and_a_third_goes_to_an_event(panel):
    ui = panel.ui
    assert not ui.applyButton.enabled and "Load sample" in ui.applyHint.text
    click(ui.sampleButton)
    finish(panel, ui.applyButton)
    result = panel.need(MotionResult)
    assert [layers(view.tag).GetBackgroundVolumeID() for view in VIEWS] == [
        result.proxy(clip).GetID() for clip in CLIPS
    ]
    assert layers(VIEWS[0].tag).GetForegroundVolumeID() == result.proxy("heat").GetID()
    assert slicer.modules.colors.logic().GetColorLegendDisplayNode(result.proxy("heat")).GetTitleText() == "mm"
    assert items(ui.cineSelector) == ["None", "Phantom"] and result.finding in ui.findingLabel.text
    assert ui.resultSelector.currentNode() is result.node

    click_row(ui.eventTable, len(cells(ui.eventTable)) - 1)
    event = result.events[-1]
    assert result.browser.GetSelectedItemNumber() == event["peak_frame"]
    assert np.allclose(result.part("marker").GetNthControlPointPositionWorld(0), result.placeOf(event))
    assert slicer.util.arrayFromTableColumn(result.part("cursor"), "x")[0] == pytest.approx(event["peak_s"])
    assert slicer.util.arrayFromVolume(result.proxy("heat")).max() > 0.5 * event["size"]


def test_a_reopened_scene_keeps_its_settings_and_goes_on_to_strain_segments_and_the_report(
    panel, tmp_path, monkeypatch
):
    ui = panel.ui
    ui.MotionSettings_reference.value, ui.MotionSettings_frame_time_s.value = 0, 0.25
    cine_node(sliding_frames())
    finish(panel, ui.applyButton)
    ui.gridBox.checked = True
    save_scene(tmp_path / "scene.mrb")
    clear_scene()
    assert (ui.MotionSettings_reference.text, ui.findingLabel.text) == ("Automatic", "")

    open_scene(tmp_path / "scene.mrb")
    result = panel.need(MotionResult)
    assert (ui.MotionSettings_frame_time_s.value, result.get("times")[1], ui.gridBox.checked) == (0.25, 0.25, True)
    assert result.references("grids")[0].GetParentTransformNode() is result.proxy("motion")
    assert legend_is_drawn(result.proxy("heat"))
    finish(panel, ui.strainButton)
    ui.overlayBox.currentText = "Distortion"
    assert layers(VIEWS[0].tag).GetForegroundVolumeID() == result.proxy("distortion").GetID()

    labels = np.zeros(result.grid.shape, np.uint8)
    labels[0, 10:20, 10:20] = 1
    assert "Draw on any frame" in ui.carryHint.text
    ui.drawingSelector.setCurrentNode(add_segmentation("drawn", [Part("square")], [Volume(labels, result.grid)]))
    finish(panel, ui.carryButton)
    assert result.carried[0].GetNumberOfDataNodes() == 6 and ui.chartBox.currentText == "Area: drawn carried"
    assert not ui.drawingSelector.currentNode().GetDisplayVisibility()

    monkeypatch.setattr(QFileDialog, "answer", str(tmp_path / "motion.html"))
    click(ui.reportButton)
    assert result.finding in (tmp_path / "motion.html").read_text()


def test_a_second_run_leaves_an_edited_result_alone(panel):
    first = sample_result()
    slicer.util.arrayFromVolume(first.sequence("normal").GetNthDataNode(0))[:] = 7
    second = sample_result()
    assert (slicer.util.arrayFromVolume(first.sequence("normal").GetNthDataNode(0)) == 7).all()
    for result in (second, first):
        panel.ui.resultSelector.setCurrentNode(result.node)
        assert layers(VIEWS[1].tag).GetBackgroundVolumeID() == result.proxy("normal").GetID()
    slicer.mrmlScene.RemoveNode(first.sequence("normal"))
    click(panel.ui.showButton)
    assert "has been deleted" in panel.ui.messageLabel.text


@pytest.mark.parametrize("interruption", ["stop", "delete", "close"])
def test_an_interrupted_job_leaves_nothing_behind(panel, interruption):
    """The fixture clean_slicer looks for the process and its files."""
    sequence, _ = cine_node(sliding_frames())
    before = user_nodes()
    click(panel.ui.applyButton)
    assert panel.ui.progressBar.visible
    if interruption == "stop":
        click(panel.ui.applyButton)
    elif interruption == "delete":
        slicer.mrmlScene.RemoveNode(sequence)
    else:
        slicer.mrmlScene.Clear()
    assert panel.runner.task is None
    app.processEvents()
    assert panel.ui.applyButton.text == "Apply" and not panel.ui.progressBar.visible and user_nodes() <= before


def test_the_first_picture_comes_before_the_sequences_and_stop_takes_it_away(panel):
    cine_node(frames := sliding_frames())
    nodes_of("vtkMRMLSequenceBrowserNode")[0].SetSelectedItemNumber(3)
    before, layout = user_nodes(), app.layoutManager().GetLayoutNode()
    layout.SetViewArrangement(layout.SlicerLayoutOneUpRedSliceView)
    click(panel.ui.applyButton)
    wait_until(lambda: panel.ui.findingLabel.text)
    shown = slicer.mrmlScene.GetNodeByID(layers(VIEWS[0].tag).GetBackgroundVolumeID())
    assert np.array_equal(slicer.util.arrayFromVolume(shown), frames[3]) and len(nodes_of("vtkMRMLSequenceNode")) == 1
    panel.ui.applyButton.click()
    app.processEvents()
    assert panel.runner.task is None and user_nodes() == before
    assert layout.GetViewArrangement() == layout.SlicerLayoutOneUpRedSliceView


def test_coming_back_from_the_segment_editor_shows_the_result_again(panel):
    _, volume = cine_node(sliding_frames())
    finish(panel, panel.ui.applyButton)
    panel.exit()
    for view in VIEWS:
        layers(view.tag).SetBackgroundVolumeID(volume.GetID())
    panel.enter()
    assert layers(VIEWS[1].tag).GetBackgroundVolumeID() == panel.need(MotionResult).proxy("normal").GetID()


def test_an_error_in_the_child_says_what_to_do(panel):
    cine_node(sliding_frames())
    before, panel.ui.MotionSettings_reference.value = user_nodes(), 6
    click(panel.ui.applyButton)
    wait_until(lambda: panel.ui.applyButton.text == "Apply")
    assert "from 0 to 5" in panel.ui.messageLabel.text and user_nodes() == before
    app.processEvents()
    assert not isShown()


def test_a_child_that_dies_is_reported_and_the_panel_recovers(panel, monkeypatch, caplog):
    monkeypatch.setattr(Work, "decompose", child_work.die)
    monkeypatch.setattr(Work, "Request", lambda *parts: parts)  # that child cannot import Work
    cine_node(sliding_frames())
    click(panel.ui.applyButton)
    wait_until(lambda: panel.ui.applyButton.text == "Apply")
    assert "status 9" in panel.ui.messageLabel.text and "status 9" in caplog.text and panel.ui.applyButton.enabled


def test_deleting_the_region_does_not_choose_another(panel):
    regions = [add_node("vtkMRMLMarkupsROINode", name) for name in "ab"]
    panel.ui.regionSelector.setCurrentNode(regions[0])
    slicer.mrmlScene.RemoveNode(regions[0])
    app.processEvents()
    assert panel.parameters.reference("region") is None and panel.ui.regionSelector.currentNode() is None


def test_one_button_shows_the_papers_method_under_the_default(panel, tmp_path):
    cine_node(sliding_frames())
    assert panel.ui.MotionSettings_method.visible and "Law, Siu and Lui" in panel.ui.MotionSettings_method.itemText(1)
    panel.ui.MotionSettings_method.currentIndex = 2
    finish(panel, panel.ui.compareButton)
    result = panel.need(MotionResult)
    for views, own, method in ((VIEWS, result, "robust"), (PUBLISHED, result.published, "paper")):
        assert own.settings(MotionSettings).method == method and own.browser is result.browser
        assert [layers(view.tag).GetBackgroundVolumeID() for view in views] == [own.proxy(c).GetID() for c in CLIPS]
    assert "The paper's method" in panel.ui.findingLabel.text and "both methods" in panel.ui.chartBox.currentText
    result.export_report(tmp_path / "both.html")
    assert "Beside the paper" in (tmp_path / "both.html").read_text(encoding="utf-8")


def test_stopping_a_comparison_takes_both_results_away(panel):
    cine_node(sliding_frames())
    before = user_nodes()
    click(panel.ui.compareButton)
    wait_until(lambda: len(MotionResult.all()) == 2)
    panel.ui.compareButton.click()
    app.processEvents()
    assert panel.runner.task is None and user_nodes() == before


def test_a_segment_editor_that_starts_on_the_abnormal_clip_is_turned_to_the_original(panel):
    result, editor = sample_result(), add_node("vtkMRMLSegmentEditorNode", "editor")
    editor.SetAndObserveSegmentationNode(add_node("vtkMRMLSegmentationNode", "drawn"))
    editor.SetAndObserveSourceVolumeNode(result.proxy("abnormal"))
    app.processEvents()
    assert editor.GetSourceVolumeNode() is result.proxy("original")


def test_the_panel_says_what_was_judged_and_a_click_on_a_cycle_goes_to_its_start(panel):
    result = sample_result()
    panel.ui.resultSelector.setCurrentNode(result.node)
    starts = slicer.util.arrayFromTableColumn(result.cycleTable, "start_frame")
    assert len(cells(panel.ui.cycleTable)) == len(starts) > 5 and result.get("scope")[0] in panel.ui.scopeLabel.text
    panel.ui.cycleSection.collapsed = False
    click_row(panel.ui.cycleTable, 2)
    assert result.browser.GetSelectedItemNumber() == round(starts[2])
