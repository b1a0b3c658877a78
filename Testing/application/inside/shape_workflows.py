"""Each check_ function uses Robust Kernel SSM, with a folder of its own for files."""

import zipfile

import numpy as np
import slicer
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
    reopen,
    save_through_dialog,
    settle,
    shared_file_names,
    wait_until,
)

from robustanatomy import io, shape
from RobustKernelSSMLib.Fit import Fit
from RobustKernelSSMLib.Model import Model
from RobustKernelSSMLib.Review import Review
from RobustKernelSSMLib.Study import Study

COHORT, REVIEW, MODEL, SEGMENT, STATISTICS = range(5)


def opened():
    panel = open_module("RobustKernelSSM")
    panel.ui.tabs.currentIndex, panel.ui.CorrespondenceSettings_points.value = COHORT, 500
    return panel, panel.ui


def checked(ui):
    settle()
    wait_until(lambda: not ui.cohortLabel.text.startswith("Checking"))
    return ui.cohortLabel.text


def check_the_sample_is_reviewed_corrected_and_reopened(folder):
    panel, ui = opened()
    click(ui.sampleButton)
    assert checked(ui) == "12 cases, 12 with an image, 0 with a problem."
    ui.tabs.currentIndex = REVIEW
    finish(panel, ui.reviewButton)
    assert ui.reviewSelector.currentNode() is panel.need(Review).node
    click(ui.acceptButton)
    click(ui.rejectButton)
    click_row(ui.reviewTable, 0)
    assert background("ShapeSlice").GetName() == f"{cells(ui.reviewTable)[0][0]}_image"
    click(ui.correctButton)
    corrected = slicer.util.getNodes("*corrected").values()
    assert corrected and not any(node.GetDisplayVisibility() for node in corrected)
    save_through_dialog(ui.reviewReportButton, folder / "review.html")
    assert "case_02_leak" in (folder / "review.html").read_text(encoding="utf-8")

    reopen(folder)
    assert [row[3] for row in cells(ui.reviewTable)[:3]] == ["Accepted", "Rejected", "Proposed"]
    view = slicer.app.layoutManager().threeDWidget("ViewShapeOriginal").threeDView()
    assert legend_is_drawn(panel.need(Review).part("before"), view)
    camera = view.cameraNode().GetCamera()
    assert camera.GetClippingRange()[0] < camera.GetDistance() < camera.GetClippingRange()[1]


def check_a_model_is_built_evaluated_and_segments_from_a_box(folder):
    panel, ui = opened()
    _cases, scan = panel.logic.loadSample(8)
    ui.tabs.currentIndex, ui.ModelSettings_effort.value, ui.EvaluationSettings_samples.value = MODEL, 0.4, 20
    finish(panel, ui.buildButton)
    model = panel.need(Model)
    assert ui.modelSelector.currentNode() is model.node
    mean = slicer.util.arrayFromModelPoints(model.shapeNode).copy()
    panel.modelTab.sliders[0].value = 2
    assert np.abs(slicer.util.arrayFromModelPoints(model.shapeNode) - mean).max() > 1
    click(ui.modeShapesButton)
    finish(panel, ui.evaluateButton)
    assert ui.chartBox.currentText == "Generalisation"
    save_through_dialog(ui.saveButton, folder / "bones.npz")
    save_through_dialog(ui.loadButton, folder / "bones.npz")
    assert panel.need(Model).name == "bones"

    ui.tabs.currentIndex = SEGMENT
    click(ui.pointButton)
    drag("Red", (0.5, 0.5), (0.5, 0.5))
    assert ui.startSelector.currentNode().GetNumberOfDefinedControlPoints() == 1
    click(ui.boxButton)
    for corner in ((0.25, 0.2), (0.75, 0.8)):
        drag("Green", corner, corner)
    box = ui.startSelector.currentNode()
    assert box.IsA("vtkMRMLMarkupsROINode") and min(box.GetSize()) > 10
    assert len(slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")) == 1
    finish(panel, ui.segmentButton)
    fit = panel.need(Fit)
    assert ui.fitSelector.currentNode() is fit.node and background("Red") is scan

    io.write_volume(folder / "truth.nii.gz", shape.sample_cases(9, leaks=False)[-1].labels[0])
    ui.referenceSelector.setCurrentNode(drop(folder / "truth.nii.gz", "SegmentationFile"))
    ui.compareSection.collapsed = False
    finish(panel, ui.compareButton)
    assert [float(row[1]) > 0.85 for row in cells(ui.overlapTable)] == [True, True]
    assert not shared_file_names()
    click(ui.editButton)
    editor = slicer.util.getModuleWidget("SegmentEditor").editor
    assert (editor.segmentationNode(), editor.sourceVolumeNode()) == (fit.segmentation, scan)


def check_nifti_cases_pair_with_their_images_however_they_were_loaded(folder):
    for name in ("images", "labels"):
        (folder / name).mkdir()
    for number, case in enumerate(shape.sample_cases(5, leaks=False)):
        image, labels = (folder / name / f"case_{number}.nii.gz" for name in ("images", "labels"))
        io.write_volume(image, case.image)
        io.write_volume(labels, case.labels[0])
        drop(image, "VolumeFile")
        drop(labels, "SegmentationFile") if number % 2 else slicer.util.loadLabelVolume(str(labels))
    _panel, ui = opened()
    click(ui.allButton)
    assert checked(ui) == "5 cases, 5 with an image, 0 with a problem."
    reopen(folder)
    assert checked(ui) == "5 cases, 5 with an image, 0 with a problem."
    assert all(case.startswith(image) for case, image, _problems in cells(ui.caseTable))
    ui.sourceBox.currentIndex = 2
    ui.casesPath.currentPath, ui.imagesPath.currentPath = str(folder / "labels"), str(folder / "images")
    assert checked(ui) == "5 cases, 5 with an image, 0 with a problem."


def check_a_study_is_tested_exported_and_reopened(folder):
    panel, ui = opened()
    ui.tabs.currentIndex = STATISTICS
    click(ui.studySampleButton)
    finish(panel, ui.studyButton)
    assert "differs" in ui.studyFinding.text and ui.mapBox.currentText == "patient against control"
    patients = slicer.util.arrayFromModelPoints(panel.need(Study).shapeNode).copy()
    ui.studySlider.value, ui.significantBox.checked = 0, True
    moved = slicer.util.arrayFromModelPoints(panel.need(Study).shapeNode) - patients
    assert ui.positionLabel.text == "control" and moved[:, 1].max() > 2  # the swelling at the back has gone

    save_through_dialog(ui.studyFilesButton, folder / "study.zip")
    wait_until(lambda: ui.studyFilesButton.text != "Stop")
    zipfile.ZipFile(folder / "study.zip").extractall(folder)
    marks = drop(folder / "points/unaligned/case_02.mrk.json")
    expected = np.loadtxt(folder / "points/unaligned/case_02_local.particles") * [-1, -1, 1]
    assert np.allclose(slicer.util.arrayFromMarkupsControlPoints(marks), expected, atol=1e-3)
    mesh = drop(folder / "maps/patient_against_control.vtp", "ModelFile")
    assert slicer.util.arrayFromModelPointData(mesh, "SignificantOutward").max() > 2
    for node in (marks, mesh):
        slicer.mrmlScene.RemoveNode(node)
    assert not shared_file_names()

    ui.studySlider.value = 80
    reopen(folder)
    assert (ui.testBox.currentText, ui.studySlider.value, ui.significantBox.checked) == ("group", 80, True)
    view = slicer.app.layoutManager().threeDWidget("ViewShapeMap").threeDView()
    assert legend_is_drawn(panel.need(Study).shapeNode, view)
    assert slicer.app.layoutManager().plotWidget(0).plotView().chart().GetNumberOfPlots() == 2


def check_a_model_is_tested_against_a_spreadsheet_however_it_was_loaded(folder):
    panel, ui = opened()
    cases, _table = panel.logic.loadSampleStudy(10)
    ui.tabs.currentIndex = MODEL
    finish(panel, ui.buildButton)
    rows = [f"{case.GetName()};{'MF'[at % 2]};{30 + 5 * at},5" for at, case in enumerate(cases)]
    (folder / "typed.csv").write_text("\n".join(["id;sex;age", *rows]))
    (folder / "plain.csv").write_text((folder / "typed.csv").read_text().replace(",", ".").replace(";", ","))
    ui.tabs.currentIndex, ui.shapesBox.currentIndex = STATISTICS, 1
    ui.tableSelector.setCurrentNode(drop(folder / "plain.csv", "TableFile"))
    panel.statisticsTab.adjusters[0].currentText, ui.testBox.currentText = "sex", "age"
    finish(panel, ui.studyButton)
    plain = ui.studyFinding.text
    save_through_dialog(ui.tableButton, folder / "typed.csv")
    ui.singleCaseSection.collapsed, ui.singleCaseBox.currentIndex = False, 2
    finish(panel, ui.studyButton)
    assert ui.tableSelector.currentNode().GetName() == "typed" and ui.studyFinding.text[:80] == plain[:80]
    ui.studySlider.value = 50
    assert ui.positionLabel.text == "age 53" and ui.mapBox.count == 2


def check_the_shape_self_test_passes(folder):
    slicer.selfTests["RobustKernelSSM"]()
