"""What a study asks, and the columns and cases that it means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from .covariates import Column, named
from .design import Design, complete_cases, design_of

SIZE = "size"  # the shapes' own, unless a column has that name


@dataclass(frozen=True)
class Question:
    """Columns, groups and cases may be named in any letter case."""

    test: str = ""  # the column to test
    adjust: Sequence[str] = ()
    subject: str = ""  # the column that has the same value for all scans of one subject
    groups: Sequence[str] = ()  # columns whose numbers are codes for groups
    baseline: str = ""  # the group that the others are compared with
    cases: Sequence[str] = ()  # each is compared with the normal group
    normal: str = ""  # COLUMN=VALUE; if empty, all the other cases
    part: str = ""  # the one part to study
    accept: Sequence[str] = ()  # the cases whose repair is used


@dataclass(frozen=True, eq=False)
class Asked:
    names: Sequence[str]
    term: Column | None
    others: list[Column]
    subjects: Column | None
    baseline: str
    cases: list[int]
    normal: tuple[Column, str] | None

    @classmethod
    def of(
        cls, question: Question, cells: Mapping[str, Sequence[object]], names: Sequence[str], sizes: np.ndarray
    ) -> "Asked":
        cells = dict(cells)
        if not any(name.casefold() == SIZE for name in cells):
            cells[SIZE] = sizes.tolist()
        groups = {named(name, cells, "column") for name in question.groups}

        def column(wanted: str, as_groups: bool = False) -> Column:
            name = named(wanted, cells, "column")
            return Column.of(name, cells[name], names, as_groups or name in groups)

        term = column(question.test) if question.test else None
        others = {one.name: one for one in map(column, question.adjust)}
        if term and term.name in others:
            raise InputError(f"{term.name} is both tested and adjusted for", "Name it once")
        if question.baseline and not (term and term.groups):
            raise InputError("a baseline is one of the groups that are tested", "Test a column of groups")
        normal = None
        if question.normal:
            heading, equals, value = question.normal.partition("=")
            if not equals:
                raise InputError(f"the normal group cannot be {question.normal!r}", "Give it as COLUMN=VALUE")
            marks = column(heading, as_groups=True)
            normal = marks, named(value, marks.groups, f"group of {marks.name}")
        cases = list(dict.fromkeys(names.index(named(name, names, "case")) for name in question.cases))
        subjects = column(question.subject, as_groups=True) if question.subject else None
        return cls(names, term, list(others.values()), subjects, question.baseline, cases, normal)

    @property
    def columns(self) -> list[Column]:
        return list(filter(None, [self.term, *self.others, self.normal and self.normal[0]]))

    def check(self, alpha: float) -> None:
        if self.term:
            self.design()[0].check(alpha)
        self.normal_group()

    def design(self) -> tuple[Design, np.ndarray, dict[str, str]]:
        assert self.term
        return design_of(self.term, self.others, self.subjects, self.names, self.baseline)

    def normal_group(self) -> tuple[np.ndarray, dict[str, str]]:
        """Its mask, and the reasons for the normal cases that have gaps."""
        complete, reasons = complete_cases([*self.others, *filter(None, [self.subjects])], self.names)
        for case in self.cases:
            if not complete[case]:
                raise InputError(
                    f"{self.names[case]} has {reasons[self.names[case]]}", "Fill it in, or adjust for less"
                )
        normal = np.array([cell == self.normal[1] for cell in self.normal[0].cells]) if self.normal else True
        normal = normal & ~np.isin(np.arange(len(self.names)), self.cases)
        return normal & complete, {name: why for name, why in reasons.items() if normal[self.names.index(name)]}

    def unrelated(self, case: int, normal: np.ndarray) -> np.ndarray:
        """The normal group with one scan of each subject, and none of the case's own."""
        if not self.subjects:
            return normal
        owners = np.where(normal & (self.subjects.values != self.subjects.values[case]), self.subjects.values, -1)
        return np.isin(np.arange(len(normal)), np.unique(owners, return_index=True)[1]) & (owners >= 0)
