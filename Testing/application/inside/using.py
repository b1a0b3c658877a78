"""Using the application as a person would."""

import time
from collections import Counter

import qt
import slicer

PATIENCE_S = 300  # far more than any job here takes, even on a busy machine


def settle():
    for _ in range(3):
        time.sleep(0.02)
        slicer.app.processEvents()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
        slicer.app.processEvents()


def open_module(name):
    slicer.util.selectModule(name)
    settle()
    return slicer.util.getModuleWidget(name)


def click(button):
    slicer.app.processEvents()
    assert button.enabled and button.visible, f"{button.text} cannot be pressed"
    button.click()


def finish(panel, button):
    """Click a button, and wait for its job to end well."""
    click(button)
    assert button.text == "Stop", panel.ui.messageLabel.text
    wait_until(lambda: button.text != "Stop")
    assert not panel.ui.messageLabel.styleSheet, panel.ui.messageLabel.text


def click_row(table, row):
    table.scrollToItem(table.item(row, 0))
    place = qt.QPointF(table.visualItemRect(table.item(row, 0)).center())
    for kind in (qt.QEvent.MouseButtonPress, qt.QEvent.MouseButtonRelease):
        event = qt.QMouseEvent(kind, place, qt.Qt.LeftButton, qt.Qt.LeftButton, qt.Qt.NoModifier)
        qt.QApplication.sendEvent(table.viewport(), event)
    settle()


def save_through_dialog(button, path):
    """Click a button that asks for a file, and type the path."""

    def answer():
        dialog = slicer.app.activeModalWidget()
        slicer.util.findChild(dialog, "fileNameEdit").text = str(path)
        dialog.accept()

    slicer.app.processEvents()
    qt.QTimer.singleShot(300, answer)
    button.click()


def cells(table):
    return [[table.item(row, column).text() for column in range(table.columnCount)] for row in range(table.rowCount)]


def slice_widget(name):
    return slicer.app.layoutManager().sliceWidget(name)


def background(name):
    return slice_widget(name).sliceLogic().GetBackgroundLayer().GetVolumeNode()


def drag(name, start, end):
    """In a slice view, between places given as shares of its width and height."""
    size = slice_widget(name).mrmlSliceNode().GetDimensions()
    start, end = ([round(share * side) for share, side in zip(place, size, strict=False)] for place in (start, end))
    slicer.util.clickAndDrag(slice_widget(name), "None", start, start, 1)
    slicer.util.clickAndDrag(slice_widget(name), "Left", start, end, 1 if start == end else 5)
    settle()


def drop(path, file_type=None):
    """With the reader that Add Data proposes, unless the user picks another."""
    return slicer.util.loadNodeFromFile(str(path), file_type or slicer.app.coreIOManager().fileType(str(path)))


def reopen(folder):
    assert slicer.util.saveScene(str(folder / "scene.mrb"))
    slicer.mrmlScene.Clear()
    settle()
    slicer.util.loadScene(str(folder / "scene.mrb"))
    settle()


def legend_is_drawn(node, view):
    legend = slicer.modules.colors.logic().GetColorLegendDisplayNode(node)
    actor = view.displayableManagerByClassName("vtkMRMLColorLegendDisplayableManager").GetColorLegendActor(legend)
    return bool(actor and actor.GetVisibility())


def shared_file_names():
    """The files that the Save dialog proposes for more than one node."""
    names = []

    def read():
        dialog = slicer.app.activeModalWidget()
        table = slicer.util.findChild(dialog, "FileWidget")
        names.extend(table.item(row, 0).text() for row in range(table.rowCount))
        dialog.reject()

    qt.QTimer.singleShot(0, read)
    slicer.util.openSaveDataDialog()
    assert len(names) > 1
    return [name for name, count in Counter(names).items() if count > 1]


def picture():
    settle()
    slicer.util.forceRenderAllViews()
    return slicer.util.mainWindow().grab()
