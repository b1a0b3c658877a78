"""Generalisation, specificity and compactness (Ma et al., equation 20), by number of modes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...geometry.mesh import lengths
from ...geometry.procrustes import fit_pose
from ...parallel import batches
from ...progress import Progress, silent
from ..cases import Case
from ..results import Evaluation, MethodEvaluation
from ..settings import EvaluationSettings
from .cross_validation import nearest_distances
from .kernel import Space, Span
from .methods import BY_NAME
from .projection import model_points
from .robust_projection import left_out_errors
from .shape_model import ShapeModel

SAMPLE_BATCH = 2000


def evaluate(
    model: ShapeModel,
    settings: EvaluationSettings = EvaluationSettings(),  # noqa: B008 - frozen
    *,
    references: Sequence[Case] | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Measure the model, and other methods on the same training shapes.

    References are clean versions of some or all of the training cases, under the same names.
    """
    cases, truths = np.arange(len(model.names)), _as_modelled(model, model.given)
    if references:
        progress("Matching the references", 0)
        cases, truths = _reference_shapes(model, references)
    names, methods = list(dict.fromkeys([model.method, *settings.method_names])), []
    held_out = np.arange(len(cases))
    if "robust" in names:  # the other methods get the same sample, so that they can be compared
        held_out = np.sort(np.random.default_rng(settings.seed).permutation(held_out)[: settings.held_out])
    for done, name in enumerate(names):
        progress(f"Evaluating {name}", done / len(names))
        methods.append(_evaluate(model, name, cases, truths, held_out, settings))
    progress("Done", 1)
    return Evaluation(
        names=model.names,
        methods=tuple(curves for curves, _ in methods),
        against_references=bool(references),
        settings=settings,
        mode_count=model.mode_count,
        variance_share=float(model.variance_shares.sum()),
        generalisation_mm=methods[0][1],
    )


def _as_modelled(model: ShapeModel, shapes: np.ndarray) -> np.ndarray:
    return shapes * model.size_factors.astype(np.float32) if model.size_removed else shapes


def _reference_shapes(model: ShapeModel, references: Sequence[Case]) -> tuple[np.ndarray, np.ndarray]:
    for case in references:
        if case.name not in model.names:
            remedy = f"Name each reference like its training case, such as {model.names[0]!r}"
            raise InputError("the model has no case of this name", remedy, case.name)
    shapes = np.array([points for points, _ in model_points(model, references)])
    cases = np.array([model.names.index(case.name) for case in references])
    return cases, fit_pose(shapes, model.mean, mirrored=None, scale=model.size_removed)(shapes)


def _coordinates(shapes: np.ndarray, cases: np.ndarray, truths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the training shapes and the truths. No truth is compared with another, so all share the axis off the span."""
    span = Span.of(shapes)
    training = np.pad(span.coordinates, ((0, 0), (0, 1)))
    located = training[cases]
    differs = np.array([not np.array_equal(truth, shapes[case]) for case, truth in zip(cases, truths, strict=True)])
    located[differs] = span.locate(truths[differs])
    return training, located


def _evaluate(
    model: ShapeModel,
    name: str,
    cases: np.ndarray,
    truths: np.ndarray,
    held_out: np.ndarray,
    settings: EvaluationSettings,
) -> tuple[MethodEvaluation, float]:
    """The method's curves, and its generalisation with the modes that the model keeps if it is the model's own."""
    method, count = BY_NAME[name], len(model.names)
    own = name == model.method
    shapes = (
        model.shapes
        if own
        else method.training_shapes(*(_as_modelled(model, one) for one in (model.given, model.mended)))
    )
    training, located = _coordinates(shapes, cases, truths)
    width = model.kernel_width if own else method.width(training)
    space, most = method.space(training, width), max(1, min(settings.modes, count - 2))
    # The last count is for the finding: the modes that the model keeps, as far as the other cases have so many.
    counts = np.r_[1 : most + 1, min(model.mode_count, max(1, count - 2)) if own else most]
    cases = cases[held_out]
    if name == "robust":
        projecting = model.projection_width if own else np.inf
        measured = left_out_errors(shapes, model.part_of_point, projecting, cases, truths[held_out], counts)
    else:
        measured = space.left_out_errors(cases, located[held_out], counts.max(), method.nguyen)[:, counts - 1]
    errors = np.full((count, most), np.nan)
    errors[cases] = measured[:, :-1]
    spare = (0, max(0, most - len(space.variances)))  # a low-rank method can have fewer modes
    curves = MethodEvaluation(
        method=name,
        kernel_width=width,
        generalisation_mm=errors[cases].mean(axis=0),
        specificity_mm=_specificity(space, located, most, settings),
        compactness=np.pad(space.variances, spare).cumsum()[:most] / space.variances.sum(),
        case_errors_mm=errors,
        scores=np.pad(space.own_scores / np.sqrt(space.variances), ((0, 0), spare))[:, :most],
    )
    return curves, float(measured[:, -1].mean())


def _specificity(space: Space, truths: np.ndarray, most: int, settings: EvaluationSettings) -> np.ndarray:
    if np.isinf(space.sigma):
        # A linear model's modes are the first coordinates, so the rest of a truth counts only by its length.
        space = replace(space, shapes=np.pad(space.shapes[:, :most], ((0, 0), (0, 1))))
        truths = np.c_[truths[:, :most], lengths(truths[:, most:])]
    normal = np.random.default_rng(settings.seed).standard_normal((settings.samples, most))
    nearest = [
        [nearest_distances(space.sample(normal[some, :modes]), truths) for modes in range(1, most + 1)]
        for some in batches(len(normal), SAMPLE_BATCH)
    ]
    return np.hstack(nearest).mean(axis=1)
