"""The page of a study: the answer, where the shapes differ, the scores, and the method."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from ...shape import Contrast, Deviation, RegressionSettings, ShapeTest, Statistics, Surface
from ...shape.statistics.results import p_text, percent
from .. import pictures
from ..charts import Curve, chart, legend
from ..html import Html, described, figure, note, page, row, section, table, tag
from .maps import map_figures
from .method import method_paragraph

PICTURED_CASES = 20
WIDE = (950, 300)


@dataclass(frozen=True, eq=False)
class MapFigure:
    found: Contrast | Deviation
    only_significant: bool
    picture: Image.Image

    @property
    def title(self) -> str:
        return self.found.name + " significant" * self.only_significant


def statistics_figures(result: Statistics) -> list[MapFigure]:
    maps: list[tuple[Surface, Contrast | Deviation]] = []
    maps += [(test.mean, one) for test in result.tests[:1] for one in test.contrasts]
    maps += [(one.surface, one) for one in result.deviations[:PICTURED_CASES]]
    return [
        MapFigure(found, *drawn)
        for surface, found in maps
        for drawn in map_figures(surface, found, result.settings.alpha)
    ]


def statistics_page(result: Statistics, figures: list[MapFigure] | None = None) -> str:
    """Figures that were drawn already can be passed in."""
    answer, *rest = result.sentences
    figures = statistics_figures(result) if figures is None else figures
    settings = RegressionSettings(
        **{one.name: getattr(result.settings, one.name) for one in RegressionSettings.options()}
    )
    return page(
        "Statistics of shape",
        answer,
        tag("p", " ".join(rest)),
        section("Where", _maps(figures), note(_reading(result))) if figures else None,
        section("Tests", _tests(result), _contrasts(result.tests[0])) if result.tests else None,
        section("Scores", _scores(result)),
        section("Method", tag("p", method_paragraph(result)), [note(text) for text in result.sample.notes]),
        settings=described(settings) | {"Points": f"{len(result.sample.part_of_point):,}"},
    )


def _maps(figures: list[MapFigure]) -> list[Html]:
    content = []
    for one in figures:
        name = one.found.name + " against the normal group" * isinstance(one.found, Deviation)
        content += [tag("h3", f"{name}: where it is significant" if one.only_significant else name)]
        content += [figure(pictures.image(one.picture, f"Map of {name}", style="max-height:none"))]
    return content


def _reading(result: Statistics) -> str:
    size = "with size kept in" if result.settings.size == "keep" else "once size is taken out"
    return (
        f"Red is where the surface lies further out, {size}. A map shows chance differences too: only a part that is "
        "marked as significant is a finding. A point that slides along the surface can be significant without a "
        "colour. Directions are those of the cases' average pose."
    )


def _p(p: float | None) -> str:
    return "" if p is None else p_text(p)


def _tests(result: Statistics) -> list[Html]:
    rows = [
        [
            test.term,
            _p(test.p),
            f"{test.r_squared:.1%} (by chance {test.chance_r_squared:.1%})",
            percent(test.significant_share()),
            _p(test.point_p.min()),
            _p(test.overall_p),
            _p(test.size_p),
        ]
        for test in result.tests
    ]
    headings = [
        "Term",
        "Whole shape, p",
        "Variation explained",
        "Significant surface",
        "Best point, p",
        "Both, p",
        "Size, p",
    ]
    return [
        table(headings, rows),
        note(
            'Each term is adjusted for the others. "Both" allows for having tested the whole shape and its points, and '
            "decides the answer. No p is corrected for the test of size, or for the number of terms."
        ),
    ]


def _contrasts(test: ShapeTest) -> Html:
    rows = [
        [
            one.name,
            _p(one.p),
            f"{one.distance_mm:.3g} mm",
            f"{one.outward_mm.min():+.2g} to {one.outward_mm.max():+.2g} mm",
            percent(test.significant_share(one.point_p)),
            f"{one.size_change:+.1%}",
        ]
        for one in test.contrasts
    ]
    return table(["Difference", "p", "Root mean square", "Inwards to outwards", "Significant surface", "Length"], rows)


def _scores(result: Statistics) -> list[Html]:
    scores, names = np.pad(result.scores_mm, ((0, 0), (0, 1))), np.array(result.sample.names)
    shares = scores.var(axis=0) / (scores.var(axis=0).sum() + 1e-300)
    curves = [
        Curve(title, scores[own, 0], scores[own, 1], point_names=names[own].tolist())
        for title, own in result.classes.items()
    ]
    titles = [f"Mode {mode + 1} (mm), {shares[mode]:.0%} of the variation" for mode in (0, 1)]
    caption = "The two largest ways in which all cases vary, whatever their columns say. Point at a dot for its name."
    if not result.separation:
        return [figure(chart(curves, titles[0], titles[1], WIDE), caption), legend(curves)]
    return [row(figure(chart(curves, titles[0], titles[1]), caption), _separation(result)), legend(curves)]


def _separation(result: Statistics) -> Html:
    test, separation = result.tests[0], result.separation
    assert separation
    labels, scores, names = test.design.term.values.astype(int), separation.scores, np.array(test.names)
    own = np.arange(len(test.groups)) == labels[:, None]
    margins = scores[own] - np.where(own, -np.inf, scores).max(axis=1)
    places = np.lexsort((margins, labels)).argsort() + 1
    curves = [
        Curve(group, places[members], margins[members], point_names=names[members].tolist())
        for group, members in zip(test.groups, own.T, strict=True)
    ]
    recalls = ", ".join(f"{group} {share:.0%}" for group, share in zip(test.groups, separation.recall, strict=True))
    caption = f"Each case when it is held out. Above 0, it is assigned to its own group: {recalls}."
    return figure(chart(curves, "Cases", "Lead of the case's own group"), caption)
