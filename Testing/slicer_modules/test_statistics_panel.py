from zipfile import ZipFile

import numpy as np
import pytest
import slicer
from shape_samples import cohort_of
from slicer_modules.cohort import logic
from slicer_modules.driving import click, finish, items, legend_is_drawn, once, open_scene, save_scene
from slicer_modules.standin.application import QFileDialog
from study_samples import halves, shapes, swollen

from robustanatomy import io, shape
from robustanatomy.errors import InputError
from robustanatomy.scene.tables import add_table
from RobustKernelSSMLib.Model import Model
from RobustKernelSSMLib.Study import Study

STATISTICS = 4
NAMES = [f"s{number}" for number in range(24)]


@pytest.fixture
def panel(open_panel):
    panel = open_panel("RobustKernelSSM")
    panel.ui.tabs.currentIndex = STATISTICS
    return panel


@pytest.fixture
def model():
    """The odd cases are swollen."""
    return Model.add("Blobs", io.model_bytes(shape.model_of(cohort_of(swollen(shapes(), 6 * halves())))))


def test_the_tab_says_what_is_missing_step_by_step(panel, model):
    ui = panel.ui
    assert "Cohort tab" in ui.studyHint.text
    ui.shapesBox.currentIndex = 1
    assert "Model tab" in ui.studyHint.text
    panel.choose(model)
    assert "table of covariates" in ui.studyHint.text
    ui.tableSelector.setCurrentNode(add_table("Others", {"case": ["x"], "age": [1]}))
    assert "Others: no column of the table names the cases" in ui.studyHint.text and not ui.studyButton.enabled
    ui.tableSelector.setCurrentNode(add_table("Ours", {"case": NAMES, "age": np.linspace(20, 80, 24)}))
    assert "column to test" in ui.studyHint.text and items(ui.testBox) == ["Nothing", "case", "age", "size"]


def test_a_spreadsheet_gives_a_map_and_a_slider_that_a_saved_scene_keeps(panel, model, tmp_path, monkeypatch):
    ui, rows = panel.ui, (f"{name};{('well', 'ill')[at % 2]};{at},5" for at, name in enumerate(NAMES[:-1]))
    (tmp_path / "subjects.csv").write_text("\n".join(["id;state;age", *rows]))
    panel.choose(model)
    ui.shapesBox.currentIndex = 1
    monkeypatch.setattr(QFileDialog, "answer", str(tmp_path / "subjects.csv"))
    click(ui.tableButton)
    ui.testBox.currentText, panel.statisticsTab.adjusters[0].currentText = "state", "age"
    ui.baselineBox.currentText, ui.singleCaseBox.currentText, ui.normalBox.currentText = "well", "s1", "state=well"
    finish(panel, ui.studyButton)
    assert "by state, adjusted for age" in ui.studyFinding.text and "Left out: s23" in ui.studyFinding.text
    assert items(ui.mapBox) == ["ill against well", "s1"] and legend_is_drawn(panel.need(Study).shapeNode)
    ill = slicer.util.arrayFromModelPoints(panel.need(Study).shapeNode).copy()
    ui.studySlider.value, ui.significantBox.checked = 50, True
    save_scene(tmp_path / "scene.mrb")
    open_scene(tmp_path / "scene.mrb")
    node = panel.need(Study).shapeNode
    assert (slicer.util.arrayFromModelPoints(node) - ill)[:, 1].max() == pytest.approx(3, abs=0.8)
    assert node.GetDisplayNode().GetActiveScalarName() == "SignificantOutward"
    assert (ui.testBox.currentText, ui.positionLabel.text) == ("state", "50% of the way from well to ill")
    ui.mapBox.currentIndex = 1
    assert slicer.util.arrayFromModelPointData(node, "Z").max() > 3


def test_the_logic_exports_the_commands_files_and_points_that_slicer_reads(model, tmp_path):
    table = add_table("Subjects", {"case": NAMES, "group": halves()})
    with pytest.raises(InputError, match="no question"):
        logic.study(model, table, shape.Question())
    study = logic.study(model, table, shape.Question(test="group"))
    ZipFile(logic.exportStudy(study, tmp_path / "all.zip", run=once("its export"))).extractall(tmp_path)
    assert all((tmp_path / name).exists() for name in ("report.html", "tests.csv", "points/aligned.tps", "figures"))
    marks = slicer.modules.markups.logic().LoadMarkups(str(tmp_path / "points/unaligned/s0.mrk.json"))
    placed = slicer.util.arrayFromMarkupsControlPoints(slicer.mrmlScene.GetNodeByID(marks))
    assert placed == pytest.approx(shapes()[0] * [-1, -1, 1], abs=1e-3)


def test_one_case_needs_no_table(model):
    study = logic.study(model, None, shape.Question(cases=["s1"]))
    assert [one["name"] for one in study.maps] == ["s1"] and "23 normal cases" in study.finding


def test_only_repairs_that_were_accepted_in_the_review_reach_a_study():
    cases, _scan = logic.loadSample(8)
    review = logic.review(cases, settings=shape.RepairSettings(points=400), run=once("review for a study"))
    review.decide("case_02_leak", accept=True)
    study = logic.study(cases, None, shape.Question(test="size"), review=review)
    assert "accepted repairs of case_02_leak." in study.finding and "would change case_06_leak" in study.finding
