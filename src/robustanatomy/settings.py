"""Settings described once, for the library, the command line and the panels alike."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from types import NoneType
from typing import Any, get_args, get_type_hints

from .errors import InputError


@dataclass(frozen=True)
class Option:
    """All that an interface needs to offer one setting. A default of None means "work it out"."""

    name: str
    kind: type
    default: Any
    label: str
    help: str
    unit: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    advanced: bool = False

    def check(self, value: Any) -> None:
        if value is None and self.default is None:
            return
        if self.choices and value not in self.choices:
            raise InputError(f"there is no {self.name} {value!r}", f"Choose one of {', '.join(self.choices)}")
        if self.limits:
            low, high = self.limits
            if not (isinstance(value, Integral if self.kind is int else Real) and low <= value <= high):  # type: ignore[operator]
                number = "whole number" if self.kind is int else "number"
                raise InputError(f"{self.name} cannot be {value}", f"Give a {number} from {low:g} to {high:g}")


def setting(default: Any, label: str, help: str, **details: Any) -> Any:
    """A field of a Settings dataclass; details are those of Option."""
    return field(default=default, metadata={"label": label, "help": help, **details})


@dataclass(frozen=True)
class Settings:
    """The base of each job's settings. Values are checked on creation."""

    def __post_init__(self) -> None:
        for option in self.options():
            option.check(getattr(self, option.name))

    @classmethod
    def options(cls) -> tuple[Option, ...]:
        hints = get_type_hints(cls)
        return tuple(Option(f.name, _without_none(hints[f.name]), f.default, **f.metadata) for f in fields(cls))


def _without_none(hint: Any) -> type:
    return next((kind for kind in get_args(hint) if kind is not NoneType), hint)
