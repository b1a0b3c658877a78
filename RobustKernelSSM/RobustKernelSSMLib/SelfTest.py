import numpy as np
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from robustanatomy import shape
from robustanatomy.scene.segments import add_segmentation

from .Logic import RobustKernelSSMLogic

CASES, POINTS = 8, 600  # few, to be quick


class RobustKernelSSMTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def test_leaks_are_found_and_a_new_scan_is_segmented(self) -> None:
        logic = RobustKernelSSMLogic()
        cases, scan = logic.loadSample(CASES)

        self.delayDisplay("Looking for leaks, in a child process")
        review = logic.review(cases, settings=shape.RepairSettings(points=POINTS))
        logic.showCase(review, 0)
        leaky = {node.GetName() for node in cases if "leak" in node.GetName()}
        self.assertEqual({case["name"] for case in review.cases[: len(leaky)]}, leaky)

        self.delayDisplay("Building a model")
        model = logic.buildModel(cases, settings=shape.ModelSettings(points=POINTS, effort=0.4))
        logic.showModel(model)
        mean = slicer.util.arrayFromModelPoints(model.shapeNode).copy()
        model.setWeights([2.0])
        self.assertGreater(np.abs(slicer.util.arrayFromModelPoints(model.shapeNode) - mean).max(), 1)

        self.delayDisplay("Segmenting")
        fit = logic.segment(model, scan)
        logic.showFit(fit)
        truth = shape.sample_cases(CASES + 1, leaks=False)[-1]
        overlap = logic.compare(fit.segmentation, add_segmentation("truth", truth.parts, truth.labels))
        self.assertGreater(slicer.util.arrayFromTableColumn(overlap, "dice").min(), 0.85)
