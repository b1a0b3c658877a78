"""The cells of a spreadsheet's column, as numbers or as groups."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...errors import InputError

# "None" is not among them: it is as often a group, as of treatments.
GAPS = {"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "<na>", "missing", "unknown", "?", ".", "-", "--", "\u2013"}
BASELINES = {"control", "controls", "ctrl", "normal", "healthy", "baseline", "before", "pre", "no", "none", "false"}
NUMBER = re.compile(r"([-+]?(?:\d+(?:[.,' ]\d+)*[.,]?|[.,]\d+)(?:e[-+]?\d+)?) ?([^\W\d]+\.?|%|°|kg/m2)?")
THOUSANDS = r"[-+]?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?"  # with the marks for thousands and for decimals


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: np.ndarray  # (n,): numbers, or indices into groups; NaN for a gap
    groups: tuple[str, ...] = ()  # the first is the baseline

    @classmethod
    def of(cls, name: str, cells: Iterable[object], cases: Sequence[str], as_groups: bool = False) -> "Column":
        """Text is groups, in any letter case. So are numbers of only two values, such as 0 and 1."""
        texts = [text_of(cell) for cell in cells]
        if len(texts) != len(cases):
            raise InputError(f"{name} has {len(texts)} values for {len(cases)} cases", "Give one for each case")
        if unread := next((text for text in texts if "\ufffd" in text), None):
            raise InputError(f"in {name}, {unread} is not in Unicode", "Save the table as CSV UTF-8")
        numbers = None if as_groups else _numbers(name, texts, cases)
        if numbers is None:
            return cls._grouped(name, texts)
        if len(np.unique(numbers[np.isfinite(numbers)])) == 2:
            return cls._grouped(name, [text_of(number) for number in numbers])
        return cls(name, numbers)

    @classmethod
    def _grouped(cls, name: str, texts: list[str]) -> "Column":
        spellings = {text.casefold(): text for text, _ in reversed(Counter(filter(None, texts)).most_common())}
        keys = sorted(spellings, key=lambda key: (key not in BASELINES, re.sub(r"\d+", lambda n: n[0].zfill(20), key)))
        places = {key: place for place, key in enumerate(keys)}
        values = np.array([places.get(text.casefold(), np.nan) for text in texts], float)
        return cls(name, values, tuple(spellings[key] for key in keys))

    @property
    def known(self) -> np.ndarray:
        return np.isfinite(self.values)

    @property
    def cells(self) -> list[str | float | None]:
        return [None if np.isnan(v) else self.groups[int(v)] if self.groups else v for v in self.values.tolist()]

    @property
    def matrix(self) -> np.ndarray:
        """(n, q): the numbers, or whether a case is in each group but the first."""
        return 1.0 * (self.values[:, None] == np.arange(1, len(self.groups))) if self.groups else self.values[:, None]

    def among(self, chosen: np.ndarray) -> "Column":
        """For some cases that have no gap. Groups without any of them go."""
        if not self.groups:
            return replace(self, values=self.values[chosen])
        present, values = np.unique(self.values[chosen].astype(int), return_inverse=True)
        return Column(self.name, values.astype(float), tuple(self.groups[place] for place in present))

    def starting_at(self, baseline: str) -> "Column":
        first = self.groups.index(named(baseline, self.groups, f"group of {self.name}"))
        values = np.where(self.values == first, 0, self.values + (self.values < first))
        return Column(self.name, values, (self.groups[first], *self.groups[:first], *self.groups[first + 1 :]))


def text_of(cell: object) -> str:
    """Without stray spaces; empty for a gap."""
    if isinstance(cell, float | np.floating):
        return f"{cell:.15g}" if np.isfinite(cell) else ""
    text = unicodedata.normalize("NFKC", "" if cell is None else str(cell))
    text = " ".join("".join(letter for letter in text if unicodedata.category(letter) != "Cf").split())
    return "" if text.casefold() in GAPS else text


def named(wanted: str, names: Iterable[str], what: str) -> str:
    """The name that is meant: as it is spelt, else in another letter case, else without its punctuation and unit."""
    names = list(names)
    for key in (str, lambda name: text_of(name).casefold(), _bare):
        matches = [name for name in names if key(name) == key(wanted)]
        if len(matches) == 1:
            return matches[0]
    choices = ", ".join(names[:20]) + ", ..." * (len(names) > 20)
    raise InputError(f"there is no {what} called {wanted!r}", f"Choose one of {choices}" if names else "Add one")


def _bare(name: str) -> str:
    return re.sub(r"[(\[].*|[\W_]", "", name.casefold())


def _numbers(name: str, texts: list[str], cases: Sequence[str]) -> np.ndarray | None:
    """None where the cells are groups. A unit may follow, if it is the same throughout."""
    given = {index: text.casefold().replace("\u2212", "-").lstrip("'") for index, text in enumerate(texts) if text}
    found = {index: match for index, text in given.items() if (match := NUMBER.fullmatch(text))}
    units = Counter(match[2] for match in found.values())
    if 2 * len(found) <= len(given) or 2 * len(units.keys() - {None}) > max(2, len({*given.values()})):  # as 1a, 1b
        return None
    unit = next((unit for unit, _ in units.most_common() if unit), None)
    digits = {index: re.sub("[' ]", "", match[1]) for index, match in found.items() if match[2] in (unit, None)}
    comma = _has_decimal_commas(name, list(digits.values()))
    values = np.full(len(texts), np.nan)
    for index in given:
        text = digits.get(index, "")
        if re.fullmatch(THOUSANDS.format(*(".," if comma else ",.")), text):
            if comma and "," not in text and text.count(".") == 1:
                raise _ambiguous(name, text)
            text = text.replace("." if comma else ",", "")
        try:
            values[index] = float(text.replace(",", "."))
        except ValueError:
            cause = f"{name} holds numbers, but {cases[index]} has {texts[index]!r}"
            raise InputError(cause, "Correct or empty that cell, or have the column taken as groups") from None
    return np.where(np.isfinite(values), values, np.nan)


def _has_decimal_commas(name: str, numbers: list[str]) -> bool:
    with_commas = [text for text in numbers if "," in text]
    if not all(re.fullmatch(THOUSANDS.format(",", "."), text) for text in with_commas):
        return True
    if with_commas and not any("." in text or text.count(",") > 1 for text in numbers):
        raise _ambiguous(name, with_commas[0])
    return False


def _ambiguous(name: str, text: str) -> InputError:
    cause = f"in {name}, {text} could have decimals or thousands"
    return InputError(cause, "Write the column with decimal points, and without a mark for thousands")
