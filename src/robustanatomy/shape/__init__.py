"""Imperfect segmentations go in; repairs, a shape model and new segmentations come out (Ma et al.)."""

from ..geometry.masks import mask_surface, rasterise
from ..geometry.mesh import Surface
from ..geometry.parts import Part
from .building import build_model, model_of
from .cases import Case
from .correspondence.part_matching import problems
from .correspondence.rounds import correspond
from .metrics import compare, overlap, surface_distance
from .model.evaluation import evaluate
from .model.methods import recover
from .model.projection import project
from .model.shape_model import ShapeModel
from .phantoms import sample_cases
from .repairing.ranking import repair
from .results import Change, Cohort, Evaluation, MethodEvaluation, Overlap, Repair, RepairedCase
from .segmentation import Segmentation, SegmentationSettings, segment, segmentation_steps
from .settings import (
    METHODS,
    CorrespondenceSettings,
    EvaluationSettings,
    ModelSettings,
    RegressionSettings,
    RepairSettings,
    StatisticsSettings,
)
from .statistics.phantoms import sample_study
from .statistics.question import Question
from .statistics.regression import regress
from .statistics.results import Contrast, Deviation, ShapeTest
from .statistics.study import Statistics, study

__all__ = [
    "METHODS",
    "Case",
    "Change",
    "Cohort",
    "Contrast",
    "CorrespondenceSettings",
    "Deviation",
    "Evaluation",
    "EvaluationSettings",
    "MethodEvaluation",
    "ModelSettings",
    "Overlap",
    "Part",
    "Question",
    "RegressionSettings",
    "Repair",
    "RepairSettings",
    "RepairedCase",
    "Segmentation",
    "SegmentationSettings",
    "ShapeModel",
    "ShapeTest",
    "Statistics",
    "StatisticsSettings",
    "Surface",
    "build_model",
    "compare",
    "correspond",
    "evaluate",
    "mask_surface",
    "model_of",
    "overlap",
    "problems",
    "project",
    "rasterise",
    "recover",
    "regress",
    "repair",
    "sample_cases",
    "sample_study",
    "segment",
    "segmentation_steps",
    "study",
    "surface_distance",
]
