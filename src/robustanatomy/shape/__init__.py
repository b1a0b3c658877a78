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
from .settings import METHODS, CorrespondenceSettings, EvaluationSettings, ModelSettings, RepairSettings

__all__ = [
    "METHODS",
    "Case",
    "Change",
    "Cohort",
    "CorrespondenceSettings",
    "Evaluation",
    "EvaluationSettings",
    "MethodEvaluation",
    "ModelSettings",
    "Overlap",
    "Part",
    "Repair",
    "RepairSettings",
    "RepairedCase",
    "Segmentation",
    "SegmentationSettings",
    "ShapeModel",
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
    "repair",
    "sample_cases",
    "segment",
    "segmentation_steps",
    "surface_distance",
]
