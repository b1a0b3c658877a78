"""The files that people have go in and arrays come out; results go in and whole files come out."""

from .cases.cohorts import CaseFiles, find_cases, read_case, read_cohort
from .cases.covariates import Covariates, listed_covariates, read_covariates
from .choices import CineChoices
from .cine.reading import read_cine, read_cine_labels
from .labels.any_labels import read_labels
from .mesh.files import read_mesh, write_mesh
from .models import load_model, model_bytes, model_from_bytes, save_model
from .raster.volumes import read_volume, write_volume
from .writing import write_whole

__all__ = [
    "CaseFiles",
    "CineChoices",
    "Covariates",
    "find_cases",
    "listed_covariates",
    "load_model",
    "model_bytes",
    "model_from_bytes",
    "read_case",
    "read_cine",
    "read_cine_labels",
    "read_cohort",
    "read_covariates",
    "read_labels",
    "read_mesh",
    "read_volume",
    "save_model",
    "write_mesh",
    "write_volume",
    "write_whole",
]
