"""format_1.mrb holds a decomposition of three of clips.sliding_frames, and a review and model of five sample cases."""

from pathlib import Path

import numpy as np
import pytest
import slicer
from slicer_modules.clips import SHIFTS
from slicer_modules.driving import cells, click, open_scene

from LongitudinalDecompositionLib.Result import MotionResult
from robustanatomy.scene.nodes import nodes_of
from RobustKernelSSMLib.Model import Model

SCENE = Path(__file__).parent / "fixtures" / "format_1.mrb"


def test_the_motion_result_of_format_1_still_works(open_panel, tmp_path):
    open_scene(SCENE)
    panel = open_panel("LongitudinalDecomposition")
    result = panel.need(MotionResult)
    click(panel.ui.showButton)
    assert panel.ui.MotionSettings_reference.value == 0 and panel.ui.messageLabel.text == ""
    assert np.allclose(result.tracking().parts()[0][1].field()[:, 12, 14], SHIFTS[:3, ::-1] * (0.8, 1.3), atol=0.25)
    assert len(panel.logic.mapStrain(result)) == 4
    result.export_report(tmp_path / "report.html")
    assert result.finding in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_review_and_model_of_format_1_still_work(open_panel):
    panel = open_panel("RobustKernelSSM")
    open_scene(SCENE)
    assert len(cells(panel.ui.caseTable)) == 5 and cells(panel.ui.reviewTable)[0][::3] == ["case_02_leak", "Accepted"]
    click(panel.ui.correctButton)
    assert "case_02_leak corrected" in [node.GetName() for node in nodes_of("vtkMRMLSegmentationNode")]
    node, slider = panel.need(Model).shapeNode, panel.modelTab.sliders[0]
    saved = slicer.util.arrayFromModelPoints(node).copy()
    assert slider.value == 1.5
    slider.value = 0.0
    assert np.abs(slicer.util.arrayFromModelPoints(node) - saved).max() > 1
    slider.value = 1.5
    assert slicer.util.arrayFromModelPoints(node) == pytest.approx(saved, abs=1e-3)
