import numpy as np
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from robustanatomy.scene import space

from .Logic import LongitudinalDecompositionLogic


class LongitudinalDecompositionTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def test_the_phantom_has_events_where_the_abnormal_transform_moves_tissue(self) -> None:
        logic = LongitudinalDecompositionLogic()
        self.delayDisplay("Decomposing the phantom, in a child process")
        result = logic.decompose(logic.loadSample())
        self.assertIn("local", [event["kind"] for event in result.events])

        self.delayDisplay("Going to the clearest event")
        event = max(result.events, key=lambda event: event["score"])
        logic.goToEvent(result, result.events.index(event))
        self.assertEqual(result.browser.GetSelectedItemNumber(), event["peak_frame"])
        pixels = space.flipped(result.grid.to_lps(np.argwhere(np.ones(result.grid.shape))))
        transform = result.proxy("abnormalMotion").GetTransformToParent()
        moved = np.linalg.norm([transform.TransformPoint(pixel) - pixel for pixel in pixels], axis=1)
        self.assertAlmostEqual(moved.max(), event["size"], delta=0.2 * event["size"])
        self.assertLess(np.linalg.norm(pixels[moved.argmax()] - result.placeOf(event)), 10)
