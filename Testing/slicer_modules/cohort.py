"""The sample cohort's review and model, computed once."""

from slicer_modules.driving import once

from robustanatomy import shape
from RobustKernelSSM import RobustKernelSSMLogic

CASES, POINTS = 8, 600
logic = RobustKernelSSMLogic()


def sample_review(nodes):
    return logic.review(nodes, settings=shape.RepairSettings(points=POINTS), run=once("review"))


def sample_model(nodes):
    return logic.buildModel(nodes, settings=shape.ModelSettings(points=POINTS, effort=0.4), run=once("model"))
