"""Statistical shape models from imperfect segmentations."""

from .building import build_model, model_of
from .cases import Case, Part
from .correspondence import correspond
from .evaluation import evaluate
from .matching import problems
from .mesh import Surface
from .methods import recover
from .metrics import overlap, surface_distance
from .model import ShapeModel
from .projection import project
from .repairing import repair
from .results import Change, Cohort, Evaluation, MethodEvaluation, Overlap, Repair, RepairedCase
from .samples import sample_cases
from .segmentation import Segmentation, SegmentationSettings, segment, segmentation_steps
from .settings import METHODS, CorrespondenceSettings, EvaluationSettings, ModelSettings, RepairSettings
from .voxels import mask_surface, rasterise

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
