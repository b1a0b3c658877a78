"""The page of a model: how good it is, and what its modes look like."""

from dataclasses import replace

import numpy as np
from PIL import ImageColor

from ...geometry.mesh import dot
from ...shape import Evaluation, ShapeModel, Surface
from ...shape.statistics.superimposition import outward_normals
from .. import pictures
from ..charts import Curve, chart, legend
from ..html import Html, bar, described, facts, figure, note, page, row, section, table, tag
from .maps import scale_reach
from .slices import part_colours
from .surfaces import Camera

PICTURED_MODES = 3
SHOWN_CASES = 12
THIRD = (310, 230)


def evaluation_page(evaluation: Evaluation, model: ShapeModel) -> str:
    about = {
        "Cases": len(model.names),
        "Parts": ", ".join(part.title for part in model.parts),
        "Points": f"{len(model.mean):,}",
        "Modes kept": model.mode_count,
        "Method": f"{model.method}, {_kernel(model.kernel_width)}",
        "Size": "removed" if model.size_removed else "kept",
        "Can segment": "no, built without images" if model.appearance is None else "yes",
    }
    return page(
        "Evaluation of a statistical shape model",
        evaluation.finding,
        section("The model", facts(about), [note(text) for text in model.notes]),
        section("How good it is", _curves(evaluation), _methods(evaluation)),
        section("Modes of variation", _modes(model)),
        section("Cases", _cases(evaluation)),
        settings=described(evaluation.settings),
    )


def _kernel(width: float) -> str:
    return f"kernel width {width:.2g}" if np.isfinite(width) else "linear"


def _curves(evaluation: Evaluation) -> list[Html]:
    against = "its clean reference" if evaluation.against_references else "a shape left out of training"
    measures = (
        ("generalisation_mm", 1, "Generalisation (mm)", f"The distance of a fit from {against}. Lower is better."),
        ("specificity_mm", 1, "Specificity (mm)", "How far a random shape is from any real one. Lower is better."),
        ("compactness", 100, "Compactness (%)", "The share of the variation that the modes hold. Higher is better."),
    )
    figures = []
    for name, factor, title, meaning in measures:
        curves = [Curve(one.method, one.modes, factor * getattr(one, name)) for one in evaluation.methods]
        curves[0] = replace(curves[0], width=4)  # the model's own shows even under an equal curve
        figures.append(tag("div", figure(chart(curves, "Modes", title, THIRD), meaning), style="flex-basis:260px"))
    return [row(figures)] + [legend(curves)] * (len(curves) > 1)


def _methods(evaluation: Evaluation) -> Html:
    rows = [
        [
            one.method,
            _kernel(one.kernel_width),
            one.modes[-1],
            f"{one.generalisation_mm[-1]:.2f} mm",
            f"{one.specificity_mm[-1]:.2f} mm",
            f"{one.compactness[-1]:.0%}",
        ]
        for one in evaluation.methods
    ]
    return table(["Method", "Kind", "At modes", "Generalisation", "Specificity", "Compactness"], rows)


def _modes(model: ShapeModel) -> list[Html]:
    count, limit = min(PICTURED_MODES, model.mode_count), model.mode_limit
    shapes = [[model.shape_at(sign * limit * np.eye(count)[mode]) for sign in (-1, 1)] for mode in range(count)]
    camera = Camera.framing(np.vstack([model.mean, *(points for pair in shapes for points in pair)]))
    colours = np.array([ImageColor.getrgb(colour) for colour in part_colours(model.parts)])[model.part_of_point]

    normals = outward_normals(model.mean, model.triangles)

    def shown(points: np.ndarray, caption: str, colours: np.ndarray = colours, key: Html | None = None) -> Html:
        picture = pictures.image(camera.draw(Surface(points, model.triangles), colours), caption)
        return figure(picture, caption, key and tag("div", key))

    mean, content = shown(model.mean, "Mean"), []
    for mode, (low, high) in enumerate(shapes):
        ends = [
            shown(points, f"{sign}{limit:.2g} standard deviations") for sign, points in (("\u2212", low), ("+", high))
        ]
        content += [tag("h3", f"Mode {mode + 1}: {model.variance_shares[mode]:.0%} of the variation")]
        outward = dot(high - low, normals) / 2
        reach = scale_reach(outward)
        key = pictures.SIGNED.key(f"{reach:.3g} mm in", f"{reach:.3g} out")
        moves = shown(model.mean, "What moves towards +", pictures.SIGNED(0.5 + outward / (2 * reach)), key)
        content += [row(ends[0], mean, ends[1], moves)]
    return content


def _cases(evaluation: Evaluation) -> list[Html]:
    own = evaluation.methods[0]
    errors, scores = np.nan_to_num(own.case_errors_mm[:, -1]), own.scores[:, :PICTURED_MODES]
    rows = [
        [
            evaluation.names[case],
            bar(errors[case] / errors.max(), f"{errors[case]:.2f} mm") if errors[case] else "",
            *(f"{score:+.1f}" for score in scores[case]),
        ]
        for case in np.argsort(-errors)
    ]
    listing = table(
        ["Case", "Error when left out", *(f"Mode {mode + 1}" for mode in range(scores.shape[1]))],
        rows,
        fold_after=SHOWN_CASES,
    )
    explanation = note("Each case's place along the modes, in standard deviations. Point at a dot for its name.")
    if scores.shape[1] < 2:
        return [listing]
    dots = Curve("", scores[:, 0], scores[:, 1], point_names=evaluation.names)
    return [chart([dots], "Mode 1", "Mode 2", (950, 300)), explanation, listing]
