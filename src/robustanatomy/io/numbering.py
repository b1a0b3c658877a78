"""Frames that are told apart by numbers: their order, and whether one is missing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError

STRAY_SHARE = 0.2  # numbered pictures that are fewer than this share of the longest run are no series
NUMBER = r"\d+"
SAME_KIND = {".jpeg": ".jpg", ".tiff": ".tif"}
EVEN = 0.25  # steps within this share of the usual one are even: clocks and rounded names jitter
MOSTLY = 0.75  # with fewer even steps than this share, the numbers are irregular by design
RESTORE = "Restore the missing file, or give the frames on one side of the gap"


@dataclass(frozen=True)
class Run:
    """Pictures whose names differ only in their numbers."""

    name: str
    files: list[Path]

    def __str__(self) -> str:
        return f"'{self.name}' ({len(self.files)} pictures)"

    def in_order(self) -> list[Path]:
        """A frame that is missing or there twice would pass for a jump or a pause of the tissue."""
        numbers = _numbers(self.files)
        order = np.lexsort(numbers.T[::-1])
        files, numbers = [self.files[index] for index in order], numbers[order][:, np.ptp(numbers, axis=0) > 0]
        steps = np.diff(numbers, axis=0)
        if len(same := np.flatnonzero(~steps.any(axis=1))):
            cause = f"{files[same[0]].name} and {files[same[0] + 1].name} have the same number"
            raise InputError(cause, "Move one of them out of the folder")
        if steps.shape[1] == 1 and (gap := first_gap(steps[:, 0])) is not None:
            raise InputError(f"a frame is missing between {files[gap].name} and {files[gap + 1].name}", RESTORE)
        if steps.shape[1] == 2 and (again := _starts_again(numbers)):
            cause = f"the numbering starts again at {files[again].name}, so it holds several slices or clips"
            raise InputError(cause, "Put each in a folder of its own")
        return files


def pattern_of(name: str) -> str:
    """Equal for names that differ only in their numbers."""
    return re.sub(NUMBER, "#", name)


def numbered_runs(files: Sequence[Path]) -> dict[str, Run]:
    runs: dict[str, Run] = {}
    for file in files:
        if re.search(NUMBER, file.stem):
            name = pattern_of(file.stem.casefold()) + SAME_KIND.get(file.suffix.lower(), file.suffix.lower())
            runs.setdefault(name, Run(name, [])).files.append(file)
    longest = max((len(run.files) for run in runs.values()), default=0)
    return {name: run for name, run in runs.items() if len(run.files) > max(1, STRAY_SHARE * longest)}


def first_gap(steps: np.ndarray) -> int | None:
    """The first step that skips a frame, where the others are even."""
    usual = np.median(steps)
    if not usual > 0 or np.mean(np.abs(steps - usual) < EVEN * usual) < MOSTLY:
        return None
    return next(iter(np.flatnonzero(steps > (2 - EVEN) * usual).tolist()), None)


def _numbers(files: Sequence[Path]) -> np.ndarray:
    """A row for each file. In t0.25 and t1.5 the point makes a fraction; in 1.2.9 and 1.2.10 it does not."""
    whole = np.array([re.findall(NUMBER, file.stem) for file in files], float)
    if not all(len(re.findall(r"\d\.(?=\d)", file.stem)) == 1 for file in files):
        return whole
    fractions = np.array([re.findall(r"\d+(?:\.\d+)?", file.stem) for file in files], float)
    return min(whole, fractions, key=_unevenness)


def _unevenness(numbers: np.ndarray) -> float:
    changing = numbers[:, np.ptp(numbers, axis=0) > 0]
    if changing.shape[1] != 1:
        return np.inf
    steps = np.diff(np.sort(changing[:, 0]))
    return float(steps.std() / steps.mean())


def _starts_again(numbers: np.ndarray) -> int:
    """The first row of the second block, if two numbers make a table such as slices by frames. Else 0."""
    outer, inner = (len(np.unique(column)) for column in numbers.T)
    return inner if outer * inner == len(numbers) else 0
