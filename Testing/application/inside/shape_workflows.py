"""Each check_ function uses Robust Kernel SSM, with a folder of its own for files."""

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

COHORT, REVIEW, MODEL, SEGMENT = range(4)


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


def check_the_shape_self_test_passes(folder):
    slicer.selfTests["RobustKernelSSM"]()
