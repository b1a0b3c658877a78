from types import SimpleNamespace

import numpy as np
import pytest
import slicer
from slicer_modules.cohort import CASES, logic, sample_model, sample_review
from slicer_modules.driving import (
    cells,
    click,
    click_row,
    finish,
    items,
    layers,
    legend_is_drawn,
    open_scene,
    save_scene,
    wait_until,
)
from slicer_modules.standin import app
from slicer_modules.standin.application import QFileDialog

from robustanatomy import io, shape
from robustanatomy.scene.meshes import add_model, to_mesh
from robustanatomy.scene.nodes import nodes_of
from robustanatomy.scene.segments import add_segmentation
from RobustKernelSSMLib.Fit import Fit
from RobustKernelSSMLib.Model import Model
from RobustKernelSSMLib.Review import Review


@pytest.fixture
def panel(open_panel):
    panel = open_panel("RobustKernelSSM")
    panel.ui.CorrespondenceSettings_points.value = 400
    return panel


def points(node):
    return slicer.util.arrayFromModelPoints(node).copy()


def checked(panel):
    wait_until(lambda: not panel.ui.cohortLabel.text.startswith("Checking"))
    return panel.ui.cohortLabel.text


def test_disabled_buttons_say_what_is_missing(panel):
    ui = panel.ui
    assert not any(button.enabled for button in (ui.reviewButton, ui.buildButton, ui.segmentButton, ui.acceptButton))
    assert "Cohort tab" in ui.reviewHint.text and "Model tab" in ui.segmentHint.text


def test_the_sample_is_reviewed_case_by_case(panel, tmp_path, monkeypatch):
    ui = panel.ui
    click(ui.sampleButton)
    ui.tabs.currentIndex = 1
    finish(panel, ui.reviewButton)
    assert checked(panel) == "12 cases, 12 with an image, 0 with a problem."
    first, second, third = (row[0] for row in cells(ui.reviewTable)[:3])
    assert {first, second, third} == {"case_02_leak", "case_06_leak", "case_10_leak"}
    click(ui.acceptButton)
    click(ui.rejectButton)
    assert [row[3] for row in cells(ui.reviewTable)[:3]] == ["Accepted", "Rejected", "Proposed"]

    click_row(ui.reviewTable, 0)
    review = panel.need(Review)
    assert ui.reviewSelector.currentNode() is review.node
    distance = slicer.util.arrayFromModelPointData(review.part("before"), "Distance")
    moved = np.linalg.norm(points(review.part("before")) - points(review.part("after")), axis=1)
    assert moved.max() > 3 and np.allclose(np.abs(distance), moved, atol=1)
    assert cells(ui.changeTable)[0][:2] == ["Leak removed", "bone"]
    assert slicer.mrmlScene.GetNodeByID(layers("ShapeSlice").GetBackgroundVolumeID()).GetName() == f"{first}_image"

    click(ui.correctButton)
    names = [node.GetName() for node in nodes_of("vtkMRMLSegmentationNode")]
    assert f"{first} corrected" in names and f"{second} corrected" not in names
    assert not any(node.GetDisplayVisibility() for node in nodes_of("vtkMRMLSegmentationNode"))
    monkeypatch.setattr(QFileDialog, "answer", str(tmp_path / "review"))
    click(ui.reviewReportButton)
    assert first in (tmp_path / "review.html").read_text()


def test_a_folder_on_disk_is_checked_built_saved_and_evaluated(panel, tmp_path, monkeypatch):
    ui, folder = panel.ui, tmp_path / "übrige Fälle; 1"
    folder.mkdir()
    for case in shape.sample_cases(6):
        io.write_volume(folder / f"{case.name}.nrrd", case.labels[0])
    (folder / "cut.nrrd").write_bytes(b"NRRD0004\n")
    ui.sourceBox.currentIndex, ui.casesPath.currentPath = 2, str(folder)
    assert checked(panel) == "7 cases, 0 with an image, 1 with a problem."
    assert cells(ui.caseTable)[0][0] == "cut" and "damaged" in cells(ui.caseTable)[0][2]

    (folder / "cut.nrrd").unlink()
    finish(panel, ui.buildButton)
    assert "6 cases" in ui.modelFinding.text and "shapes only" in ui.segmentHint.text
    ui.EvaluationSettings_samples.value = 20
    finish(panel, ui.evaluateButton)
    assert items(ui.chartBox) == ["Scores", "Generalisation", "Specificity", "Compactness"]
    ui.chartBox.currentIndex = 3
    assert nodes_of("vtkMRMLPlotViewNode")[0].GetPlotChartNode().GetTitle() == "Compactness"

    monkeypatch.setattr(QFileDialog, "answer", str(tmp_path / "bones.npz"))
    click(ui.saveButton)
    click(ui.loadButton)
    assert panel.need(Model).name == "bones" and len(Model.all()) == 2


def test_a_scan_is_segmented_compared_and_handed_to_the_editor(panel, monkeypatch):
    ui, (nodes, scan) = panel.ui, logic.loadSample(CASES)
    ui.modelSelector.setCurrentNode(sample_model(nodes).node)
    click(ui.pointButton)
    click(ui.segmentButton)
    assert "no point yet" in ui.messageLabel.text
    ui.startSelector.setCurrentNode(None)
    finish(panel, ui.segmentButton)
    assert layers("Red").GetBackgroundVolumeID() == scan.GetID()

    truth = shape.sample_cases(CASES + 1, leaks=False)[-1]
    ui.referenceSelector.setCurrentNode(add_segmentation("truth", truth.parts, truth.labels))
    finish(panel, ui.compareButton)
    assert [(row[0], float(row[1]) > 0.85) for row in cells(ui.overlapTable)] == [("bone", True), ("cap", True)]

    given = []
    editor = SimpleNamespace(setSegmentationNode=given.append, setSourceVolumeNode=given.append)
    monkeypatch.setattr(slicer.util, "selectModule", given.append)
    monkeypatch.setattr(slicer.util, "getModuleWidget", lambda name: SimpleNamespace(editor=editor))
    click(ui.editButton)
    assert given == ["SegmentEditor", panel.need(Fit).segmentation, scan]


@pytest.mark.parametrize(("button", "kind"), [("pointButton", "Fiducial"), ("boxButton", "ROI")])
def test_the_next_click_places_the_kind_of_start_that_was_asked_for(panel, button, kind):
    logic.loadSample(1)
    click(getattr(panel.ui, button))
    selection, mouse = app.applicationLogic().GetSelectionNode(), app.applicationLogic().GetInteractionNode()
    assert selection.GetActivePlaceNodeClassName() == f"vtkMRMLMarkups{kind}Node"
    assert selection.GetActivePlaceNodeID() == panel.ui.startSelector.currentNode().GetID()
    assert mouse.GetCurrentInteractionMode() == mouse.Place


def test_a_reopened_review_has_its_legend(tmp_path):
    logic.showCase(sample_review(logic.loadSample(CASES)[0]), 0)
    save_scene(path := tmp_path / "scene.mrb")
    open_scene(path)
    assert legend_is_drawn(Review.all()[0].part("before"))


def test_sliders_decisions_settings_and_the_folder_survive_a_reload(panel, tmp_path):
    ui, (nodes, _) = panel.ui, logic.loadSample(CASES)
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    ui.sourceBox.currentIndex = 1
    ui.folderSelector.setCurrentItem(tree.GetItemByName("Sample cohort"))
    ui.reviewSelector.setCurrentNode(sample_review(nodes).node)
    click(ui.rejectButton)
    ui.modelSelector.setCurrentNode(sample_model(nodes).node)
    ui.ModelSettings_method.currentText = "rkpca"
    first, second = panel.modelTab.sliders[:2]
    first.value, second.value = 1.5, -1.0
    expected = panel.need(Model).shapeModel.shape_at([1.5, -1.0]) * [-1, -1, 1]
    assert np.allclose(points(panel.need(Model).shapeNode), expected, atol=1e-4)

    save_scene(tmp_path / "scene.mrb")
    open_scene(tmp_path / "scene.mrb")
    assert (first.value, second.value, ui.ModelSettings_method.currentText) == (1.5, -1.0, "rkpca")
    assert cells(ui.reviewTable)[0][3] == "Rejected" and len(cells(ui.caseTable)) == CASES
    model = panel.need(Model)
    second.value = 0.0
    assert np.allclose(points(model.shapeNode), model.shapeModel.shape_at([1.5]) * [-1, -1, 1], atol=1e-4)
    click_row(ui.reviewTable, 1)
    assert panel.need(Review).rankShown == 1 and ui.segmentButton.enabled and ui.messageLabel.text == ""


def test_ticked_nodes_are_the_cohort_and_stay_out_of_the_model_view(panel):
    ui, (nodes, _) = panel.ui, logic.loadSample(CASES)
    model = sample_model(nodes)
    mesh = add_model("mesh", to_mesh(model.shapeModel.surface(0)))
    click(ui.allButton)
    ui.nodesSelector.uncheck(nodes[0])
    assert [row[0] for row in cells(ui.caseTable)] == [node.GetName() for node in [*nodes[1:], mesh]]
    ui.modelSelector.setCurrentNode(model.node)
    shown = [mesh.GetDisplayNode().IsDisplayableInView(f"vtkMRMLViewNode{tag}") for tag in ("1", "ShapeModel")]
    assert shown == [True, False]
