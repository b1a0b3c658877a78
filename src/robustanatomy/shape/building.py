"""From cases to a model."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..geometry.procrustes import align
from ..parallel import Mapper, thread_map
from ..progress import Progress, portion, silent
from .cases import Case
from .correspondence.part_matching import check_images
from .correspondence.rounds import correspond, require_cases
from .model.cross_validation import choose_modes
from .model.kernel import Span
from .model.methods import BY_NAME, LEAST_CASES
from .model.shape_model import ShapeModel
from .model.sizes import size_factors
from .recovery.prediction import MOST_MODES
from .repairing.ranking import check_kept, corrected_cases, keeping
from .results import Cohort
from .segmentation import learn_appearance
from .settings import ModelSettings
from .statistics.identifiers import without_identifiers


def build_model(
    cases: Sequence[Case],
    settings: ModelSettings = ModelSettings(),  # noqa: B008 - frozen
    *,
    keep: Collection[str] = (),
    covariates: Mapping[str, Iterable[object]] | None = None,
    progress: Progress = silent,
    mapper: Mapper = thread_map,
) -> ShapeModel:
    """A model of the cases' shapes and, where they have images, of their appearance.

    The robust method leaves the cases named in keep as they are. Of the covariates, which have a cell for each
    case, the model keeps those that identify nobody.
    """
    require_cases(len(cases), LEAST_CASES, "a model")
    check_kept(cases, keep)
    check_images(cases)
    columns = without_identifiers(covariates or {}, len(cases))
    share = 0.4 if any(case.image for case in cases) else 0.95
    cohort = keeping(correspond(cases, settings, progress=portion(progress, 0, share), mapper=mapper), keep)
    progress("Finding the modes", share)
    model = replace(model_of(cohort, settings), covariates=columns)
    if any(case.image for case in cases):
        if settings.method == "robust":
            cases = corrected_cases(cases, cohort, keep, mapper)
        else:
            poses = align(cohort.repaired, cohort.mirrored)
            cohort = replace(cohort, repaired=poses.inverse()(model.shapes / model.size_factors))
        model = replace(
            model,
            appearance=learn_appearance(
                cases, cohort, effort=settings.effort, progress=portion(progress, share, 1), mapper=mapper
            ),
        )
    progress("Done", 1)
    return model


def model_of(cohort: Cohort, settings: ModelSettings = ModelSettings()) -> ShapeModel:  # noqa: B008 - frozen
    """The model of shapes that already correspond."""
    method, poses = BY_NAME[settings.method], align(cohort.repaired, cohort.mirrored)
    given, mended = (poses(points).astype(np.float32) for points in (cohort.points, cohort.repaired))
    factors = size_factors(mended).astype(np.float32) if settings.size == "remove" else 1
    shapes = method.training_shapes(given * factors, mended * factors).astype(np.float32)
    coordinates = Span.of(shapes).coordinates
    width = float(method.width(coordinates, settings.kernel_width))
    space = method.space(coordinates, width)
    # The robust method's ridge damps weak modes, so it gains nothing by dropping them.
    modes = settings.modes or (MOST_MODES if settings.method == "robust" else choose_modes(space))
    return ShapeModel(
        names=cohort.names,
        parts=cohort.parts,
        triangles=cohort.triangles,
        part_of_point=cohort.part_of_point,
        mirrored=cohort.mirrored,
        given=given,
        mended=mended,
        shapes=shapes,
        method=settings.method,
        kernel_width=width,
        mode_count=min(modes, len(space.variances)),
        notes=cohort.notes,
        projection_width=settings.kernel_width or np.inf,
        size_removed=settings.size == "remove",
        poses=poses,
        missing=cohort.missing,
    )
