"""Options that several commands share, and those that derive from the library's settings."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any, TypeVar

from ..errors import InputError
from ..settings import Settings

Chosen = TypeVar("Chosen", bound=Settings)


def add_settings(parser: ArgumentParser, kind: type[Settings], title: str = "settings") -> None:
    group = parser.add_argument_group(title)
    for option in kind.options():
        details: dict[str, Any] = {"type": option.kind, "choices": option.choices or None}
        if option.kind is bool:
            details = {"action": BooleanOptionalAction if option.default else "store_true"}
        elif not option.choices:
            details["metavar"] = option.unit.upper() or {int: "N", float: "X"}.get(option.kind, "TEXT")
        default = "" if option.default in (None, "") or option.kind is bool else f" Default: {option.default}."
        flag, text = f"--{option.name.replace('_', '-')}", (option.help + default).replace("%", "%%")
        group.add_argument(flag, default=option.default, help=text, **details)


def settings_from(arguments: Namespace, kind: type[Chosen]) -> Chosen:
    return kind(**{option.name: getattr(arguments, option.name) for option in kind.options()})


def add_output(parser: ArgumentParser, metavar: str = "DIR", default: Path | None = None) -> None:
    text = "Where to write." + (f" Default: {default}." if default else "")
    parser.add_argument("-o", "--output", type=Path, metavar=metavar, default=default, required=not default, help=text)
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="Also replace files that came from other input, or were edited since. An input is never replaced.",
    )


def add_scheduler(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://host:8786, not on this machine."
    )


def add_cohort(parser: ArgumentParser, images: str = "") -> None:
    """Images says what the scans are used for, if they are."""
    text = "Label maps, .seg.nrrd files, DICOM SEG or RTSTRUCT files, or meshes; folders of them; or a CSV list."
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=text)
    if images:
        parser.add_argument("--images", type=Path, metavar="DIR", help=f"Scans, named like their labels, {images}.")


def add_keep(parser: ArgumentParser) -> None:
    text = "Leave this case as it is, such as one with real pathology. Repeat the option for several."
    parser.add_argument("--keep", action="append", default=[], metavar="NAME", help=text)


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL.npz", help="A model from build-model.")


def lps_points(numbers: list | None, ras: bool) -> list | None:
    """Typed coordinates as a list of points."""
    import numpy as np  # here, so that --help need not wait for it

    if numbers and not np.isfinite(numbers).all():
        raise InputError("the point or box is not made of numbers", "Give millimetres")
    return numbers and (np.reshape(numbers, (-1, 3)) * ((-1, -1, 1) if ras else 1)).tolist()
