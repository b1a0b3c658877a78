"""A study's question, answered from its cases or their model and its spreadsheet."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...errors import InputError
from ...parallel import Mapper, thread_map
from ...progress import Progress, portion, silent
from ..cases import Case
from ..correspondence.rounds import correspond
from ..model.kernel import Span
from ..model.shape_model import ShapeModel
from ..model.sizes import sizes_mm
from ..results import Cohort
from ..settings import StatisticsSettings
from .covariates import named, text_of
from .deviations import deviation
from .identifiers import coded, without_identifiers
from .question import Asked, Question
from .regression import test_of
from .results import Deviation, ShapeTest, left_out_sentence, listed
from .sample import Sample
from .separation import Separation, separate
from .superimposition import superimposed

MOST_MODES = 100  # that the classifier sees; later ones hold next to none of the variation
NAMED_SUSPECTS = 10


@dataclass(frozen=True, eq=False)
class Statistics:
    question: Question
    settings: StatisticsSettings
    sample: Sample
    covariates: Mapping[str, Sequence[str | float | None]]  # for each case of the sample; identifiers are left out
    left_out: Mapping[str, str]  # of the question, with the reason
    tests: tuple[ShapeTest, ...] = ()  # the tested column, then each that was adjusted for
    separation: Separation | None = None  # of the cases of the first test
    deviations: tuple[Deviation, ...] = ()
    notes: tuple[str, ...] = ()

    @cached_property
    def aligned(self) -> np.ndarray:
        """(n, p, 3): all cases of the sample, also those with gaps."""
        return superimposed(self.sample.points, self.sample.mirrored, self.settings.size == "keep")

    @cached_property
    def scores_mm(self) -> np.ndarray:
        """(n, modes): the principal components of the aligned shapes, as root mean squares over points."""
        return Span.of(self.aligned).coordinates

    @property
    def classes(self) -> dict[str, np.ndarray]:
        """The masks of the cases that share a colour in a plot: the groups, or the thirds of a covariate."""
        members = {one.name: [one.name] for one in self.deviations if not self.tests}
        for test in self.tests[:1]:
            values = test.design.term.values
            kinds = values if test.groups else np.digitize(values, np.quantile(values, [1 / 3, 2 / 3]), right=True)
            for kind in np.unique(kinds).astype(int):
                span = f"{test.term} {values[kinds == kind].min():.4g} to {values[kinds == kind].max():.4g}"
                members[test.groups[kind] if test.groups else span] = np.array(test.names)[kinds == kind].tolist()
        masks = {title: np.isin(self.sample.names, names) for title, names in members.items()}
        rest = ~np.isin(self.sample.names, [name for names in members.values() for name in names])
        return masks | ({"(other cases)": rest} if rest.any() else {})

    @property
    def sentences(self) -> list[str]:
        """The answer first."""
        said = [text for test in self.tests[:1] for text in (test.answer, test.size_answer, *test.notes)]
        said += [one.finding for one in (self.separation, *self.deviations) if one]
        said = said or [f"Aligned {len(self.sample.names)} cases; nothing was tested."]
        return list(filter(None, [*said, self.sample.provenance, left_out_sentence(self.left_out), *self.notes]))

    @property
    def finding(self) -> str:
        return " ".join(self.sentences)


def study(
    source: Sequence[Case] | Cohort | ShapeModel,
    covariates: Mapping[str, Iterable[object]],
    question: Question,
    settings: StatisticsSettings = StatisticsSettings(),  # noqa: B008 - frozen
    *,
    progress: Progress = silent,
    mapper: Mapper = thread_map,
) -> Statistics:
    """Covariates have a cell for each case, in the source's order."""
    cells = {name: list(column) for name, column in covariates.items()}
    if not isinstance(source, Cohort | ShapeModel):
        # A wrong question should not wait for the correspondence. Any sizes will do to check it.
        names = [case.name for case in source]
        Asked.of(question, cells, names, np.random.default_rng(0).random(len(names))).check(settings.alpha)
        for name in question.accept:
            named(name, names, "case")
        source = correspond(source, settings, progress=portion(progress, 0, 0.9), mapper=mapper)
        progress = portion(progress, 0.9, 1)
    sample = Sample.of(source, question.accept)
    sample = sample.of_part(question.part) if question.part else sample
    whole = sample.missing.sum(axis=1) == 0
    lacking = {
        name: "no " + " or ".join(part.title for part, gone in zip(sample.parts, row, strict=True) if gone)
        for name, row in zip(sample.names, sample.missing, strict=True)
        if row.any()
    }
    shown = {name: np.array(own)[whole].tolist() for name, own in without_identifiers(cells, len(whole)).items()}
    if not whole.any():
        raise InputError("no case has all of the parts", "Choose one part")
    sample, cells = sample.among(whole), {name: list(np.array(own, object)[whole]) for name, own in cells.items()}
    asked = Asked.of(question, cells, sample.names, sizes_mm(sample.points))
    shown |= {one.name: one.cells for one in asked.columns if one.name in cells}
    if asked.subjects:
        shown[asked.subjects.name] = list(coded(map(text_of, asked.subjects.cells)))
    result = Statistics(question, settings, sample, shown, lacking, notes=_suspects(sample))
    if asked.term:
        result = _tested(result, asked, progress)
    if asked.cases:
        normal, left_out = asked.normal_group()
        found = [deviation(sample, case, asked.unrelated(case, normal), asked.others, settings) for case in asked.cases]
        result = replace(result, deviations=tuple(found), left_out={**left_out, **result.left_out})
    progress("Done", 1)
    return result


def _tested(result: Statistics, asked: Asked, progress: Progress) -> Statistics:
    sample, settings, (design, used, left_out) = result.sample, result.settings, asked.design()
    cases, columns = sample.among(used), [design.term, *design.others]
    tests: list[ShapeTest] = []
    notes = list(result.notes)
    for number, column in enumerate(columns):
        own = design.of(column, [other for other in columns if other is not column], design.subjects)
        step = portion(progress, number / len(columns), (number + 1) / len(columns))
        try:
            tests.append(
                test_of(own, cases.points, cases.triangles, cases.mirrored, cases.names, left_out, settings, step)
            )
        except InputError as error:
            if not tests:
                raise
            notes.append(f"{column.name} was adjusted for but not tested itself, as {error.cause}.")
    separation = separate(result.scores_mm[used, :MOST_MODES], design, settings.seed)
    left_out = {**result.left_out, **left_out}
    return replace(result, tests=tuple(tests), separation=separation, left_out=left_out, notes=tuple(notes))


def _suspects(sample: Sample) -> tuple[str, ...]:
    names = listed(sample.suspect) if 0 < len(sample.suspect) <= NAMED_SUSPECTS else f"{len(sample.suspect)} cases"
    return (f"Repair would change {names}: check whether that is disease or a mistake.",) * bool(sample.suspect)
