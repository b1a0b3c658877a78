"""What the user says where a file could be read in several ways."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from ..errors import InputError
from ..settings import Settings, setting

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class CineChoices(Settings):
    series: str | None = setting(None, "Series", "The series to read, where a folder holds several.")
    time_axis: str | None = setting(
        None, "Time axis", "The axis that is time, where a 3D file does not say.", choices=("i", "j", "k")
    )
    slice: int | None = setting(
        None, "Slice", "The one slice of a stack to read, counted from 0. By default, all.", limits=(0, 9999)
    )
    partial: bool = setting(
        False, "Partial series", "Read a DICOM series although frames are missing from its start or end."
    )
    keep_overlays: bool = setting(
        False, "Keep overlays", "Use the whole picture, with any burned-in text and traces, in results and reports."
    )


def choose_series(candidates: Mapping[str, Choice], wanted: str | None) -> Choice:
    """The wanted or only candidate. Each describes itself, starting with its name."""
    if wanted is not None and wanted in candidates:
        return candidates[wanted]
    if wanted is None and len(candidates) == 1:
        return next(iter(candidates.values()))
    cause = f"it holds {len(candidates)} series" if wanted is None else f"it has no series {wanted}"
    raise InputError(
        cause, f"Give the folder of one, or pick it with --series: {'; '.join(map(str, candidates.values()))}"
    )
