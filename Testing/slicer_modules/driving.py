"""Loading the modules, using their panels as a person would, and building inputs."""

import time
from collections import Counter
from collections.abc import Generator
from pathlib import Path

import numpy as np
import slicer
import vtk
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from slicer_modules.standin import app, pythonqt

from robustanatomy.progress import silent
from robustanatomy.scene.background.jobs import completed

ROOT = Path(__file__).parents[2]
MODULES = {
    name: app.load_module(ROOT / name / f"{name}.py") for name in ("LongitudinalDecomposition", "RobustKernelSSM")
}
PATIENCE_S = 120  # far more than any job here takes, even on a busy machine
_outcomes = {}


def once(key):
    """A Run that does a task's work once for all tests, and fills each test's scene anew."""

    def run(task):
        if key not in _outcomes:
            outcome = task.work(progress=silent)
            _outcomes[key] = list(outcome) if isinstance(outcome, Generator) else [outcome]
        parts = iter(_outcomes[key])

        def receive():
            yield
            return next(parts)

        return completed(task.steps(receive))

    return run


def clear_scene():
    slicer.mrmlScene.Clear()
    app.processEvents()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline and not pythonqt.slot_errors
        time.sleep(0.005)
        app.processEvents()


def click(button):
    app.processEvents()
    assert button.enabled, f"{button.text} is disabled"
    button.target.click()


def finish(panel, button):
    """Click a button, and wait for its job to end well."""
    click(button)
    assert button.text == "Stop", panel.ui.messageLabel.text
    wait_until(lambda: button.text != "Stop")
    assert panel.ui.messageLabel.text == ""


def click_row(table, row):
    place = table.target.visualItemRect(table.target.item(row, 0)).center()
    QTest.mouseClick(table.target.viewport(), Qt.LeftButton, pos=place)


def cells(table):
    columns = range(table.target.columnCount())
    return [[table.item(row, column).text() for column in columns] for row in range(table.rowCount)]


def items(box):
    return [box.target.itemText(number) for number in range(box.target.count())]


def save_scene(path):
    assert slicer.mrmlScene.WriteToMRB(str(path))


def open_scene(path):
    clear_scene()
    assert slicer.mrmlScene.ReadFromMRB(str(path))
    app.processEvents()


def user_nodes():
    """What a user would find in the Data module."""
    shown = {node for node in slicer.mrmlScene.GetNodes() if not node.GetHideFromEditors()}
    return {node for node in shown if not node.GetSingletonTag() and not node.IsA("vtkMRMLSubjectHierarchyNode")}


def shared_file_names():
    """The files that the Save dialog would propose for more than one node."""
    nodes = [node for node in user_nodes() if node.IsA("vtkMRMLStorableNode") and node.AddDefaultStorageNode()]
    stores = [(node.GetName(), node.GetStorageNode()) for node in nodes]
    names = Counter(f"{name}.{store.GetDefaultWriteFileExtension()}" for name, store in stores if store)
    return [name for name, count in names.items() if count > 1]


def legend_is_drawn(node):
    return slicer.modules.colors.logic().GetColorLegendDisplayNode(node).GetID() in app.drawn_legends


def layers(view):
    return slicer.mrmlScene.GetSingletonNode(view, "vtkMRMLSliceCompositeNode")


def linear_transform(scale=1.0):
    transform = vtk.vtkTransform()
    transform.Translate(30, -20, 50)
    transform.RotateWXYZ(35, 1, 2, 3)
    transform.Scale(scale, scale, scale)
    return _transform_node(transform)


def warp_transform():
    """A smooth bend of a few millimetres over 200 mm, and a shift of 25 mm."""
    corners = np.array(np.meshgrid(*[[-100.0, 0, 100]] * 3)).reshape(3, -1).T
    ends = vtk.vtkPoints(), vtk.vtkPoints()
    for corner in corners:
        ends[0].InsertNextPoint(corner)
        ends[1].InsertNextPoint(corner + np.array([25, 0, 0]) + 6e-4 * corner[[1, 2, 0]] ** 2)
    transform = vtk.vtkThinPlateSplineTransform()
    transform.SetBasisToR()
    transform.SetSourceLandmarks(ends[0])
    transform.SetTargetLandmarks(ends[1])
    return _transform_node(transform)


def _transform_node(transform):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
    node.SetAndObserveTransformToParent(transform)
    return node


def shown_at(node, ijk):
    """Where a voxel of a volume node is in the world, by Slicer's own arithmetic."""
    matrix, world = vtk.vtkMatrix4x4(), [0.0] * 3
    node.GetIJKToRASMatrix(matrix)
    node.TransformPointToWorld(matrix.MultiplyPoint([*ijk, 1])[:3], world)
    return np.array(world)
