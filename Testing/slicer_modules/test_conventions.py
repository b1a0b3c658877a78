"""What holds for both panels, and what makes the stand-in for PythonQt worth testing against."""

import ast
import re
from contextlib import redirect_stdout
from io import StringIO

import pytest
import qt
import slicer
from PySide6 import QtWidgets
from slicer_modules.driving import MODULES, ROOT
from slicer_modules.standin import app, pythonqt

from robustanatomy.scene.nodes import nodes_of

CONTROLS = (
    QtWidgets.QAbstractButton,
    QtWidgets.QComboBox,
    QtWidgets.QAbstractSpinBox,
    QtWidgets.QLineEdit,
    QtWidgets.QTableView,
)
SOURCES = [path for folder in (*MODULES, "src/robustanatomy/scene") for path in (ROOT / folder).rglob("*.py")]


@pytest.mark.parametrize("name", MODULES)
def test_every_control_has_a_tooltip_and_advanced_settings_are_folded(open_panel, name):
    for widget in open_panel(name).parent.target.findChildren(QtWidgets.QWidget):
        if isinstance(widget, CONTROLS) and not isinstance(widget.parent(), (*CONTROLS, QtWidgets.QTabBar)):
            assert widget.toolTip() or widget.parent().toolTip(), widget.objectName()
        if widget.property("text") == "Advanced":
            assert widget.collapsed


def test_sentences_in_the_code_go_through_translation():
    """A sentence here is a string that starts with a capital and has a second word in lower case."""
    untranslated = ("SelfTest", "Work", "StudyWork", "Measuring", "child", "jobs")
    for path in (path for path in SOURCES if path.stem not in untranslated):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        exempt = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}  # docstrings
        calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
        exempt |= {call.args[0] for call in calls if getattr(call.func, "id", "") == "_"}
        plain = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in exempt]
        sentences = {text for text in plain if isinstance(text, str) and re.match(r"[A-Z][a-z]* [a-z]", text)}
        assert sentences <= {"Binary labelmap", "Closed surface", "The RobustAnatomy contributors"}, path


def test_sample_data_is_registered_and_generated():
    for sample in app.samples.values():
        if not sample.uris:
            sample.load(None)
    assert len(nodes_of("vtkMRMLSequenceNode")) == 1 and len(nodes_of("vtkMRMLSegmentationNode")) == 12


def test_each_module_offers_real_data_at_a_fixed_commit_with_checksums():
    real = [sample for sample in app.samples.values() if sample.uris]
    assert len(real) == len(MODULES)
    for sample in real:
        assert all(re.match(r"https://.*/[0-9a-f]{40}/", uri) for uri in sample.uris)
        assert all(re.fullmatch(r"SHA256:[0-9a-f]{64}", checksum) for checksum in sample.checksums)


@pytest.mark.parametrize("name", MODULES)
def test_no_dependency_changes_which_reader_gets_a_file(name):
    """Slicer loads dependencies out of turn, and of two readers that are equally sure, the first loaded wins."""
    assert not {"Markups", "Models", "Segmentations", "Sequences", "Volumes"} & set(MODULES[name].parent.dependencies)


def test_the_stand_in_is_as_strict_as_pythonqt():
    box = qt.QComboBox()
    box.addItems(["a"])
    assert box.count == 1 and isinstance(box.children(), tuple)
    for mistake in (lambda: box.count(), lambda: qt.QLabel(text="a"), lambda: setattr(box, "currentIndex", "a")):
        with pytest.raises(TypeError):
            mistake()
    for mistake in (lambda: setattr(box, "curentIndex", 0), lambda: box.connect("currentIndexChanged()", print)):
        with pytest.raises(AttributeError):
            mistake()
    box.connect("currentIndexChanged(int)", lambda: slicer.no_such_thing)
    box.clear()
    assert isinstance(pythonqt.slot_errors.pop(), AttributeError)


@pytest.mark.parametrize(("number", "printed"), [(0, "events in"), (1, "model of 5 cases")])
def test_the_console_examples_of_the_manual_run(number, printed):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "slicer-scripting.md").read_text(), re.DOTALL)
    with redirect_stdout(StringIO()) as output:
        exec(examples[number], {})
    assert printed in output.getvalue()
