"""PySide6 objects as PythonQt shows them, and no more forgiving.

facts.json lists the members of each class that may be used, as Qt 5.15, CTK and Slicer declare them: properties,
signals and slots are from moc's tables, and methods are the plain ones that PythonQt wraps for Qt's own classes.
"""

import enum
import inspect
import json
from pathlib import Path

from PySide6 import QtCore, QtWidgets

FACTS = json.loads(Path(__file__).with_name("facts.json").read_text())
VALUE_TYPES = {"bool": bool, "int": int, "double": (int, float), "QString": str, "QStringList": (list, tuple)}
slot_errors = []  # Slicer only prints what a slot raises; here it fails the test


def lineage(name):
    while name:
        yield FACTS[name]
        name = FACTS[name].get("super")


def members(name, kind):
    return [member for facts in lineage(name) for member in facts.get(kind, ())]


class Wrapper:
    def __init__(self, target):
        name = next(kind.__name__ for kind in type(target).__mro__ if kind.__name__ in FACTS)
        types = {key: kind for facts in lineage(name) for key, kind in facts.get("properties", {}).items()}
        vars(self).update(target=target, _class=name, _types=types)

    def __getattr__(self, name):
        name = "objectName" if name == "name" else name
        if name in self._types:
            return wrap(self.target.property(name))
        if name in members(self._class, "slots") + members(self._class, "methods"):
            method = getattr(self.target, "exec" if name == "exec_" else name)
            return lambda *arguments: wrap(method(*map(unwrap, arguments)))
        raise AttributeError(f"{self._class} has no attribute named {name!r}")

    def __setattr__(self, name, value):
        kind = self._types.get(name, " ro")
        if kind.endswith(" ro"):
            raise AttributeError(f"{name!r} is not a writable property of {self._class}")
        if not isinstance(value, VALUE_TYPES.get(kind, object)):
            raise TypeError(f"{self._class}.{name} takes a {kind}, not {value!r}")
        assert self.target.setProperty(name, unwrap(value)), f"the stand-in for {self._class} lacks {name}"

    def __eq__(self, other):
        return self.target is unwrap(other)

    def connect(self, signature, slot):
        if signature not in members(self._class, "signals"):
            raise AttributeError(f"{self._class} has no signal {signature}")
        name, _, types = signature[:-1].partition("(")
        count = len(types.split(",")) if types else 0

        def deliver(*arguments):
            try:
                slot(*map(wrap, arguments[: min(count, _arity(slot))]))
            except Exception as error:
                slot_errors.append(error)

        getattr(self.target, name).connect(deliver)


def _arity(function):
    parameters = inspect.signature(function).parameters.values()
    return 99 if any(one.kind is one.VAR_POSITIONAL for one in parameters) else len(parameters)


def wrap(value):
    if isinstance(value, list):
        return tuple(map(wrap, value))
    if isinstance(value, enum.Enum):
        return value.value
    return Wrapper(value) if isinstance(value, QtCore.QObject | QtWidgets.QTableWidgetItem) else value


def unwrap(value):
    return value.target if isinstance(value, Wrapper) else value


def constructor(kind):
    """Takes no keywords, and offers the class's enumerators."""

    def construct(*arguments):
        return Wrapper(kind(*map(unwrap, arguments)))

    for name, enumerators in FACTS[kind.__name__].get("enums", {}).items():
        for enumerator in enumerators:
            setattr(construct, enumerator, getattr(kind, name)[enumerator])
    return construct
