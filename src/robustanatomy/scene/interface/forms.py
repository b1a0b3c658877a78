"""Controls made from the library's description of its settings, and small helpers for Qt's lists."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import ceil, log10
from typing import Any

import qt
from slicer.i18n import tr as _
from slicer.i18n import translate

from ...settings import Option

CONTEXT = "RobustAnatomy.Library"  # for translations of the library's texts


@dataclass(frozen=True)
class Control:
    """A widget as one value."""

    widget: Any
    signal: str
    read: Callable[[], Any]
    write: Callable[[Any], None]

    @classmethod
    def of(cls, widget: Any, name: str, signal: str) -> "Control":
        """The widget's Qt property of that name."""
        return cls(widget, signal, lambda: getattr(widget, name), lambda value: setattr(widget, name, value))


def add_option(form: Any, option: Option) -> Control:
    if option.choices:
        box = qt.QComboBox()
        box.addItems(list(option.choices))
        control = Control(
            box,
            "currentIndexChanged(int)",
            lambda: option.choices[box.currentIndex],
            lambda value: setattr(box, "currentIndex", option.choices.index(value)),
        )
    elif option.kind is bool:
        control = Control.of(qt.QCheckBox(), "checked", "toggled(bool)")
    elif option.limits:
        control = _number(option, *option.limits)
    else:
        control = Control.of(qt.QLineEdit(), "text", "textChanged(QString)")
    control.widget.toolTip = translate(CONTEXT, option.help)
    form.addRow(_("{label}:").format(label=translate(CONTEXT, option.label)), control.widget)
    return control


def _number(option: Option, low: float, high: float) -> Control:
    """A setting that can be worked out has one more value below its range, which reads Automatic."""
    whole = option.kind is int
    box = qt.QSpinBox() if whole else qt.QDoubleSpinBox()
    if not whole:
        box.decimals, box.singleStep = max(2, ceil(-log10(low or 1))), 0.1
    automatic = int(low) - 1 if whole else 0.0
    box.minimum = automatic if option.default is None else option.kind(low)
    box.maximum = option.kind(high)
    box.keyboardTracking = False
    box.specialValueText = _("Automatic") if option.default is None else ""
    box.suffix = f" {option.unit}" if option.unit else ""
    return Control(
        box,
        "valueChanged(int)" if whole else "valueChanged(double)",
        lambda: None if option.default is None and box.value < low else box.value,
        lambda value: box.setValue(automatic if value is None else value),
    )


def set_items(box: Any, texts: Sequence[str], current: int) -> None:
    if [box.itemText(n) for n in range(box.count)] != list(texts):
        box.clear()
        box.addItems(list(texts))
    box.currentIndex = min(current, len(texts) - 1)
    box.enabled = len(texts) > 0


def set_paragraphs(label: Any, text: str) -> None:
    """Slicer's module panel can shrink to its least height, for which a wrapped label counts as one line."""
    label.text, label.minimumHeight = text, 0
    label.minimumHeight = max(0, label.heightForWidth(label.width))


def set_rows(table: Any, rows: Iterable[Sequence[str]]) -> None:
    """Only cells that differ are replaced, so that the selection and the scroll position stay."""
    rows = list(rows)
    table.rowCount = len(rows)
    for row, texts in enumerate(rows):
        for column, text in enumerate(texts):
            if not (item := table.item(row, column)) or item.text() != text:
                table.setItem(row, column, qt.QTableWidgetItem(text))
    for column in range(table.columnCount - 1):  # the last one takes the rest
        table.resizeColumnToContents(column)


def ask_open_path(parent: Any, title: str, file_filter: str) -> str:
    dialog = qt.QFileDialog(parent, title, "", file_filter)
    dialog.fileMode = qt.QFileDialog.ExistingFile
    return _answer(dialog)


def ask_save_path(parent: Any, title: str, name: str, file_filter: str) -> str:
    """Empty if the user cancels. The dialog adds the ending itself, so that it asks before it replaces that file."""
    dialog = qt.QFileDialog(parent, title, "", file_filter)
    dialog.acceptMode = qt.QFileDialog.AcceptSave
    dialog.defaultSuffix = name.rpartition(".")[2]
    dialog.selectFile(name)
    return _answer(dialog)


def _answer(dialog: Any) -> str:
    path = dialog.selectedFiles()[0] if dialog.exec_() else ""
    dialog.deleteLater()
    return path
