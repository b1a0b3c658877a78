"""The linear model that a question asks for, and the reasons why one cannot be fitted."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import lgamma, log

import numpy as np

from ...errors import InputError
from .covariates import Column, text_of

LEAST_FREEDOM = 4  # one more than a point has coordinates
NEGLIGIBLE = 1e-7  # of a column's spread: what rounding leaves of it
ENTANGLED = 0.9  # with more of a term explained by the others, its standard error has tripled
MOST_GROUPS = 30


@dataclass(frozen=True, eq=False)
class Design:
    """A row is a case or, where the term mostly differs between subjects, the mean of a subject's scans."""

    term: Column
    others: tuple[Column, ...]
    subjects: np.ndarray | None  # (n,), each case's subject, from 0
    within: bool  # each subject is compared with itself

    @classmethod
    def of(cls, term: Column, others: Sequence[Column], subjects: np.ndarray | None) -> "Design":
        """From columns without gaps."""
        if subjects is None or subjects.max(initial=-1) + 1 == len(subjects):
            return cls(term, tuple(others), None, False)
        varying = sum(np.ptp(term.values[subjects == one]) > 0 for one in range(subjects.max() + 1))
        return cls(term, tuple(others), subjects, 2 * varying > subjects.max() + 1)

    def rows(self, values: np.ndarray) -> np.ndarray:
        """Centred values (n, d) as the test sees them."""
        if self.subjects is not None:
            means = np.array([values[self.subjects == one].mean(axis=0) for one in range(self.subjects.max() + 1)])
            values = values - means[self.subjects] if self.within else means
        return values - values.mean(axis=0)

    @property
    def tested(self) -> np.ndarray:
        return self.rows(self.term.matrix)

    @property
    def nuisance(self) -> np.ndarray:
        """An orthonormal basis of the constant and the other columns."""
        return self._basis(self.others)

    @property
    def units(self) -> int:
        """How many independent cases or subjects there are."""
        return len(self.term.values) if self.subjects is None else int(self.subjects.max()) + 1

    @property
    def freedom(self) -> int:
        """The degrees of freedom that the other columns leave."""
        return len(self.tested) - self.nuisance.shape[1] - (self.units - 1) * self.within

    def check(self, alpha: float) -> list[str]:
        """Raises where the term cannot be tested. Returns sentences on what weakens the test."""
        columns, name = (self.term, *self.others), self.term.name
        if self.units < 2:
            raise InputError(f"there are too few cases to test {name}: {self.units}", "Add cases, or fill in the gaps")
        for column in columns:
            check_varies(column)
        sizes = Counter(self.term.cells)
        if alone := next((group for group in self.term.groups if sizes[group] == 1), None):
            remedy = "Check its spelling, leave it out, or compare that one case with a normal group"
            raise InputError(f"only one case has {name} {alone!r}", remedy)
        if self.freedom - self.tested.shape[1] < LEAST_FREEDOM or self._log_arrangements() < -log(alpha):
            what = f"{self.units} {'cases' if self.subjects is None else 'subjects'}"
            what += f" ({', '.join(f'{sizes[one]} {one}' for one in self.term.groups)})" * bool(self.term.groups)
            remedy = "Add cases" + ", or adjust for less" * bool(self.others)
            raise InputError(f"{what} are too few for a test of {name} to reach p = {alpha:g}", remedy)
        self._check_apart(self.term, self.others)
        for other in self.others:  # over all scans: one that a subject's mean absorbs does no harm
            replace(self, subjects=None, within=False)._check_apart(other, [c for c in columns if c is not other])
        if (explained := 1 - self._own_share(self.term, self.others)) > ENTANGLED:
            return [f"The other columns explain {explained:.0%} of {name}, so a difference is hard to ascribe to it."]
        return []

    def _check_apart(self, column: Column, rest: Sequence[Column]) -> None:
        if self._own_share(column, rest) < NEGLIGIBLE:
            needed = [one for one in rest if self._own_share(column, [c for c in rest if c is not one]) > NEGLIGIBLE]
            causes = " and ".join(one.name for one in needed or rest) or "the subject"
            cause = f"{column.name} is confounded with {causes}, so their effects cannot be told apart"
            raise InputError(cause, "Leave one of them out")

    def _basis(self, columns: Sequence[Column]) -> np.ndarray:
        matrix = self.rows(np.column_stack([np.zeros(len(self.term.values)), *map(_standardised, columns)]))
        vectors, values, _ = np.linalg.svd(np.c_[np.ones(len(matrix)), matrix], full_matrices=False)
        return vectors[:, values > NEGLIGIBLE * np.sqrt(len(matrix))]

    def _own_share(self, column: Column, others: Sequence[Column]) -> float:
        """The least share of any of its contrasts that the other columns do not explain."""
        own, values, _ = np.linalg.svd(self.rows(_standardised(column)), full_matrices=False)
        overlap = np.linalg.norm(self._basis(others).T @ own, 2)
        return float(1 - overlap**2) if values[-1] > NEGLIGIBLE else 0.0

    def _log_arrangements(self) -> float:
        """Of the shuffles that give different statistics. No p can be less than one in so many."""
        if self.within:
            return (self.units - 1) * log(2)
        sizes = np.unique(self.tested.round(9), axis=0, return_counts=True)[1].tolist()
        swaps = list(Counter(sizes).values()) if self.term.groups else []
        return lgamma(self.units + 1) - sum(lgamma(count + 1) for count in sizes + swaps) + 1e-9


def design_of(
    term: Column, others: Sequence[Column], subjects: Column | None, names: Sequence[str], baseline: str
) -> tuple[Design, np.ndarray, dict[str, str]]:
    """The design, the mask of the cases that it uses, and the reason for each other."""
    used, left_out = complete_cases([term, *others, *filter(None, [subjects])], names)

    def among(chosen: np.ndarray) -> Design:
        own = term.among(chosen).starting_at(baseline) if baseline else term.among(chosen)
        owners = subjects.among(chosen).values.astype(int) if subjects else None
        return Design.of(own, [other.among(chosen) for other in others], owners)

    design = among(used)
    if design.within and design.subjects is not None:
        alone = np.flatnonzero(used)[np.bincount(design.subjects)[design.subjects] == 1]
        left_out |= {names[case]: "the only scan of its subject" for case in alone}
        used[alone] = False
    return among(used), used, left_out


def check_varies(column: Column) -> None:
    if not np.ptp(column.values):
        cause = f"{column.name} is constant: it is {text_of(column.cells[0])} in every case that is used"
        raise InputError(cause, "Choose a column that varies")
    if len(column.groups) > min(MOST_GROUPS, len(column.values) - 1):
        cause = f"{column.name} has {len(column.groups)} different texts in {len(column.values)} cases"
        raise InputError(cause, "Give numbers, or groups that several cases share")


def complete_cases(columns: Sequence[Column], names: Sequence[str]) -> tuple[np.ndarray, dict[str, str]]:
    """The mask of the cases without a gap, and the reason for each other."""
    known = np.array([np.ones(len(names), bool), *(column.known for column in columns)])
    complete: np.ndarray = np.logical_and.reduce(known)
    left_out = {
        names[case]: "no " + " or ".join(column.name for column in columns if not column.known[case])
        for case in np.flatnonzero(~complete).tolist()
    }
    return complete, left_out


def _standardised(column: Column) -> np.ndarray:
    matrix = column.matrix
    return (matrix - matrix.mean(axis=0)) / np.maximum(matrix.std(axis=0), np.finfo(float).tiny)
