"""New cases in terms of a finished model."""

from collections.abc import Sequence

import numpy as np

from ...geometry.mesh import Surface, lengths
from ...geometry.procrustes import fit_pose
from ...parallel import Mapper, thread_map
from ...progress import Progress, silent
from ..cases import Case
from ..correspondence.rounds import match_to
from .shape_model import ShapeModel


def project(
    model: ShapeModel, cases: Sequence[Case], *, progress: Progress = silent, mapper: Mapper = thread_map
) -> list[tuple[Surface, np.ndarray]]:
    """For each case, the model's nearest shape in the case's coordinates, and each point's distance to the case."""
    results = []
    for points, doubted in model_points(model, cases, progress=progress, mapper=mapper):
        pose = fit_pose(points, model.mean, mirrored=None)
        projected = pose.inverse()(model.back_project(pose(points), ~doubted if model.method == "robust" else None))
        triangles = model.triangles[:, ::-1] if np.linalg.det(pose.matrix) < 0 else model.triangles
        results.append((Surface(projected, triangles), lengths(projected - points)))
    return results


def model_points(
    model: ShapeModel, cases: Sequence[Case], *, progress: Progress = silent, mapper: Mapper = thread_map
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each case's points that correspond to the model's, and the mask of those that may be damaged."""
    mean = model.mended.mean(axis=0, dtype=float)
    surfaces = [model.surface(part, mean) for part in range(len(model.parts))]
    return match_to(cases, model.parts, surfaces, progress=progress, mapper=mapper)
