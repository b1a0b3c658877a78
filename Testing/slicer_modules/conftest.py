import re
import tempfile

import psutil
import pytest
from slicer_modules.driving import MODULES, clear_scene
from slicer_modules.standin import app, pythonqt, widgets

OBLIQUE_VIEW = "invalid orientation preset name: Reformat"  # Slicer logs this on opening any scene with such a view


@pytest.fixture(autouse=True)
def clean_slicer(capfd, tmp_path_factory, monkeypatch):
    """Each test starts on an empty scene, and may leave no complaint from VTK or Qt, no process and no file."""
    scratch = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    before = set(psutil.Process().children(recursive=True))
    yield
    clear_scene()
    errors, pythonqt.slot_errors[:] = pythonqt.slot_errors[:], []
    assert not errors
    complaints = re.findall(r".*(?:ERR\||WARN\||Traceback|Designer:).*", capfd.readouterr().err)
    assert not [line for line in complaints if OBLIQUE_VIEW not in line]
    assert set(psutil.Process().children(recursive=True)) <= before
    assert not list(scratch.iterdir())


@pytest.fixture
def open_panel(clean_slicer):
    panels = []

    def open_it(name):
        assert name in MODULES
        panels.append(app.open_panel(name))
        return panels[-1]

    yield open_it
    for panel in panels:
        panel.cleanup()
        panel.parent.target.hide()
    widgets.forget_scene()
