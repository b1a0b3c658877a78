"""Statistical shape models from imperfect segmentations."""

from .cases import Case, Part
from .mesh import Surface
from .results import Change, Cohort, Evaluation, MethodEvaluation, Overlap, Repair, RepairedCase
from .samples import sample_cases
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
    "Surface",
    "mask_surface",
    "rasterise",
    "sample_cases",
]
