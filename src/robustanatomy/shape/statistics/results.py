"""What a test returns, and its answer in words. n counts the cases that were used, p points."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...geometry.mesh import Surface, dot
from ..settings import RegressionSettings
from .covariates import named, text_of
from .design import Design


@dataclass(frozen=True, eq=False)
class Contrast:
    """A group against the baseline, or a covariate's highest value against its lowest.

    Each p is also corrected for the number of contrasts.
    """

    name: str
    shift_mm: np.ndarray  # (p, 3)
    outward_mm: np.ndarray  # (p,), along the mean's normals; negative is inwards
    point_p: np.ndarray  # (p,)
    p: float
    size_change: float  # as a fraction of length, not of volume
    size_p: float | None

    @property
    def distance_mm(self) -> float:
        """The root mean square of the shift."""
        return float(np.sqrt(dot(self.shift_mm, self.shift_mm).mean()))


@dataclass(frozen=True, eq=False)
class ShapeTest:
    design: Design
    names: tuple[str, ...]
    left_out: Mapping[str, str]  # the reason for each case
    p: float  # for the whole shape
    overall_p: float  # for the whole shape and the points together; it decides the answer
    r_squared: float  # the term's share of the variation that the other columns leave
    size_p: float | None  # None where the sizes are equal, or follow from the columns
    point_p: np.ndarray  # (p,), corrected for the number of points
    pillai: np.ndarray  # (p,), Pillai's trace at each point
    contrasts: tuple[Contrast, ...]
    mean: Surface
    area_shares: np.ndarray  # (p,)
    labels: tuple[str, ...]  # the groups, baseline first; or the covariate's lowest and highest value
    stages: np.ndarray  # (len(labels), p, 3): the shape for each, at the mean of the other columns
    settings: RegressionSettings
    notes: tuple[str, ...] = ()

    @property
    def term(self) -> str:
        return self.design.term.name

    @property
    def groups(self) -> tuple[str, ...]:
        return self.design.term.groups

    @property
    def chance_r_squared(self) -> float:
        """What an unrelated column would explain."""
        return len(self.contrasts) / self.design.freedom

    def significant_share(self, point_p: np.ndarray | None = None) -> float:
        """Of the surface."""
        return float(self.area_shares @ ((self.point_p if point_p is None else point_p) <= self.settings.alpha))

    def shape_at(self, value: str | float) -> np.ndarray:
        """(p, 3): the mean of a group, or the shape at any value of a covariate."""
        if self.groups:
            return self.stages[self.groups.index(named(text_of(value), self.groups, f"group of {self.term}"))]
        if isinstance(value, str):
            raise InputError(f"{self.term} holds numbers, not {value!r}", "Give a number")
        values = self.design.term.values
        return self.stages[0] + (value - values.min()) / np.ptp(values) * self.contrasts[0].shift_mm

    @property
    def answer(self) -> str:
        """One sentence."""
        alpha, share = self.settings.alpha, percent(self.significant_share())
        what = "shape" if self.settings.size == "remove" else "form (shape and size)"
        by = f"{'by' if self.groups else 'with'} {self.term}"
        if self.design.others:
            by += f", adjusted for {listed(other.name for other in self.design.others)}"
        differs = f"{what.capitalize()} {'differs' if self.groups else 'changes'}"
        local = self.point_p.min() <= alpha
        if self.overall_p > alpha and (local or self.p <= alpha):
            return (
                f"The evidence for a difference in {what} {by} is inconclusive: {stated(self.p)} for the whole shape "
                f"and {p_text(self.point_p.min())} at the best point, but {p_text(self.overall_p)} for both together."
            )
        if self.p <= alpha:
            where = f"and {share} of the surface differs" if local else "but no single point differs"
            explains = f"it explains {percent(self.r_squared)} of the variation"
            explains += " within subjects" * self.design.within
            return f"{differs} {by} ({stated(self.p)}): {explains}, {where} significantly."
        if local:
            return (
                f"{differs} locally {by}: over {share} of the surface (corrected {stated(self.point_p.min())}), "
                f"though not detectably as a whole ({stated(self.p)})."
            )
        return f"In {len(self.names)} cases, no difference in {what} was found {by} ({stated(self.p)})."

    @property
    def size_answer(self) -> str:
        if self.size_p is None:
            return ""
        if self.size_p > self.settings.alpha:
            return f"No difference in size was found ({stated(self.size_p)})."
        clear = [one for one in self.contrasts if (one.size_p or 1) <= self.settings.alpha]
        changes = ", ".join(f"{one.size_change:+.1%} in length for {one.name}" for one in clear)
        return f"Size differs ({stated(self.size_p)}){': ' * bool(clear)}{changes}."

    @property
    def finding(self) -> str:
        return " ".join(filter(None, [self.answer, self.size_answer, *self.notes, left_out_sentence(self.left_out)]))


@dataclass(frozen=True, eq=False)
class Deviation:
    """One case against a normal group."""

    name: str
    normal_count: int
    surface: Surface  # the case, in the pose of the normal group
    expected: np.ndarray  # (p, 3), what the normal group predicts for it
    outward_mm: np.ndarray  # (p,), from that; negative is inwards
    z: np.ndarray  # (p,), the same in standard deviations of a prediction
    point_p: np.ndarray  # (p,): the share of cases whose largest |z| is as large; at least 1 / (normal_count + 1)
    alpha: float

    @property
    def finding(self) -> str:
        at, needed = int(np.abs(self.z).argmax()), int(np.ceil(1 / self.alpha - 1 - 1e-9))
        way = f"{abs(self.outward_mm[at]):.2g} mm {'outwards' if self.outward_mm[at] > 0 else 'inwards'}"
        most = f"at its most unusual point it lies {way}, {abs(self.z[at]):.1f} standard deviations"
        if self.normal_count < needed:
            return f"{self.name} is untested, as {self.normal_count} normal cases are fewer than {needed}: {most}."
        verdict = "deviates" if self.point_p[at] <= self.alpha else "does not deviate significantly"
        return f"{self.name} {verdict} from {self.normal_count} normal cases ({stated(self.point_p[at])}): {most}."


def stated(p: float) -> str:
    return f"p = {p_text(p)}"


def p_text(p: float) -> str:
    """Three digits near the usual levels, so that 0.0504 is not shown as 0.05."""
    return np.format_float_positional(p, 3 if p < 0.1 else 2, fractional=False, trim="-")


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 or not share else "under 1%"


def listed(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def left_out_sentence(left_out: Mapping[str, str]) -> str:
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return f"Left out: {'; '.join(f'{listed(names)} ({why})' for why, names in by_reason.items())}." * bool(left_out)
