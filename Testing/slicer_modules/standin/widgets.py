"""The CTK and Slicer widgets that the panels use, with the habits of the real ones that can break a panel."""

from typing import ClassVar
from xml.etree import ElementTree

import slicer
from PySide6 import QtWidgets
from PySide6.QtCore import Property, QBuffer, QObject, Qt, Signal
from PySide6.QtUiTools import QUiLoader

from .pythonqt import Wrapper, members


def stored(kind, name, default, changed=None):
    def write(self, value):
        setattr(self, f"_{name}", value)
        if changed:
            getattr(self, changed)()

    return Property(kind, lambda self: getattr(self, f"_{name}", default), write)


def row_of(owner, *widgets):
    layout = QtWidgets.QHBoxLayout(owner)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)


class qMRMLWidget(QtWidgets.QWidget):
    pass


class ctkCollapsibleButton(QtWidgets.QGroupBox):
    text = Property(str, QtWidgets.QGroupBox.title, QtWidgets.QGroupBox.setTitle)
    collapsed = stored(bool, "collapsed", False, "fold")

    def fold(self):
        self.setMaximumHeight(self.fontMetrics().height() + 4 if self.collapsed else 10_000)


class ctkPathLineEdit(QtWidgets.QLineEdit):
    currentPathChanged = Signal(str)
    currentPath = Property(str, QtWidgets.QLineEdit.text, QtWidgets.QLineEdit.setText)

    def __init__(self, parent=None):
        super().__init__(parent)
        self.textChanged.connect(self.currentPathChanged)


class ctkSliderWidget(QtWidgets.QWidget):
    valueChanged = Signal(float)

    def __init__(self, parent=None):
        super().__init__(parent)
        self.box, self.slider = QtWidgets.QDoubleSpinBox(), QtWidgets.QSlider(Qt.Horizontal)
        self.slider.setValue(50)
        self.box.valueChanged.connect(self.moved)
        row_of(self, self.slider, self.box)

    def moved(self, value):
        self.slider.setValue(round(100 * (value - self.minimum) / (self.maximum - self.minimum)))
        self.valueChanged.emit(value)

    def setValue(self, value):
        self.box.setValue(value)

    value = Property(float, lambda self: self.box.value(), setValue)
    minimum = Property(float, lambda self: self.box.minimum(), lambda self, value: self.box.setMinimum(value))
    maximum = Property(float, lambda self: self.box.maximum(), lambda self, value: self.box.setMaximum(value))
    singleStep = stored(float, "singleStep", 1.0)
    pageStep = stored(float, "pageStep", 10.0)


class qMRMLSortFilterProxyModel(QObject):
    hidden = ()

    def hide(self, ids):
        if tuple(ids) != self.hidden:
            self.hidden = tuple(ids)
            self.parent().filter_again()

    hiddenNodeIDs = Property("QStringList", lambda self: list(self.hidden), hide)


class SceneComboBox(QtWidgets.QComboBox):
    """Follows the scene as qMRMLSceneModel does: at its priorities, and not during a batch."""

    watching: ClassVar[list] = []
    scene = None
    noneDisplay = stored(str, "noneDisplay", "None")
    noneEnabled = stored(bool, "noneEnabled", False)

    def setMRMLScene(self, scene):
        self.scene = scene
        for event, priority in ((scene.NodeAddedEvent, 10), (scene.NodeRemovedEvent, 10), (scene.EndImportEvent, 0)):
            self.watching.append(scene.AddObserver(event, self.fill, priority))
        self.watching.append(scene.AddObserver(scene.EndBatchProcessEvent, self.filter_again))
        self.fill()

    def filter_again(self, *event):
        self.fill()

    def fill(self, *event):
        """When the current entry goes, a neighbour is chosen, even if None is on offer."""
        if not self.scene or self.scene.IsBatchProcessing():
            return
        entries = [(self.noneDisplay, self.nothing)] * self.noneEnabled + self.entries()
        before, place = self.currentData() or self.nothing, self.currentIndex()
        self.blockSignals(True)
        self.clear()
        for text, key in entries:
            self.addItem(text, key)
        self.setCurrentIndex(found if (found := self.findData(before)) >= 0 else min(place, self.count() - 1))
        self.blockSignals(False)
        if (self.currentData() or self.nothing) != before:
            self.currentIndexChanged.emit(self.currentIndex())


class qMRMLNodeComboBox(SceneComboBox):
    nothing = ""
    currentNodeIDChanged = Signal(str)
    nodeTypes = stored("QStringList", "nodeTypes", [])
    baseName = stored(str, "baseName", "")
    addEnabled = stored(bool, "addEnabled", True)
    removeEnabled = stored(bool, "removeEnabled", True)
    renameEnabled = stored(bool, "renameEnabled", False)

    def __init__(self, parent=None):
        super().__init__(parent)
        self.proxy, self.offered = qMRMLSortFilterProxyModel(self), {}
        self.currentIndexChanged.connect(lambda: self.currentNodeIDChanged.emit(self.currentData() or ""))

    def filter_again(self, *event):
        self.offered.clear()
        self.fill()

    def entries(self):
        """A node is filtered as it is added, and not again when it changes."""
        nodes = {node.GetID(): node for node in self.scene.GetNodes() if any(map(node.IsA, self.nodeTypes))}
        self.offered = {
            key: self.offered.get(key, not node.GetHideFromEditors() and key not in self.proxy.hidden)
            for key, node in nodes.items()
        }
        return [(node.GetName(), key) for key, node in nodes.items() if self.offered[key]]

    def sortFilterProxyModel(self):
        return self.proxy

    def currentNode(self):
        return self.scene.GetNodeByID(self.currentData() or "")

    def setCurrentNode(self, node):
        self.setCurrentIndex(max(self.findData(node.GetID() if node else ""), 0 if self.noneEnabled else -1))


class qMRMLCheckableNodeComboBox(qMRMLNodeComboBox):
    checkedNodesChanged = Signal()
    checked = frozenset()

    def checkedNodes(self):
        return [self.scene.GetNodeByID(key) for _, key in self.entries() if key in self.checked]

    def check(self, node):
        self.checked |= {node.GetID()}
        self.checkedNodesChanged.emit()

    def uncheck(self, node):
        self.checked -= {node.GetID()}
        self.checkedNodesChanged.emit()


class qMRMLSubjectHierarchyComboBox(SceneComboBox):
    nothing = 0
    currentItemChanged = Signal(int)

    def __init__(self, parent=None):
        super().__init__(parent)
        self.currentIndexChanged.connect(lambda: self.currentItemChanged.emit(self.currentItem()))

    def entries(self):
        tree, items = self.scene.GetSubjectHierarchyNode(), []
        tree.GetItemChildren(tree.GetSceneItemID(), items, True)
        return [(tree.GetItemName(item), item) for item in items]

    def currentItem(self):
        return self.currentData() or 0

    def setCurrentItem(self, item):
        self.fill()
        self.setCurrentIndex(self.findData(item))


class qMRMLSequenceBrowserPlayWidget(QtWidgets.QWidget):
    RecordingControlsVisible = stored(bool, "RecordingControlsVisible", True)

    def __init__(self, parent=None):
        super().__init__(parent)
        row_of(self, QtWidgets.QPushButton("Play"))

    def setMRMLSequenceBrowserNode(self, browser):
        assert browser is None or browser.IsA("vtkMRMLSequenceBrowserNode")
        self.browser = browser


class qMRMLSequenceBrowserSeekWidget(QtWidgets.QSlider):
    def __init__(self, parent=None):
        super().__init__(Qt.Horizontal, parent)

    def setMRMLSequenceBrowserNode(self, browser):
        self.browser = browser
        if browser:
            self.setMaximum(browser.GetNumberOfItems() - 1)
            self.setValue(browser.GetSelectedItemNumber())

    def setSelectedItemNumber(self, number):
        self.browser.SetSelectedItemNumber(number)


class Loader(QUiLoader):
    def createWidget(self, class_name, parent=None, name=""):
        if class_name.startswith("Q"):
            return super().createWidget(class_name, parent, name)
        widget = globals()[class_name](parent)
        widget.setObjectName(name)
        return widget


def load_ui(path):
    """Qt's loader takes a misspelled property for a new one, so each is looked up first."""
    form = ElementTree.parse(path).getroot()
    for widget in form.iter("widget"):
        known = members(widget.get("class"), "properties")
        for one in widget.findall("property"):
            assert one.get("name") in known, f"{widget.get('class')} has no property {one.get('name')}"
            if one.get("name") == "filters":  # of a file dialog, which the stand-in does not open
                widget.remove(one)
    buffer = QBuffer()
    buffer.setData(ElementTree.tostring(form))
    return Wrapper(Loader().load(buffer))


def forget_scene():
    """Stop the selectors of closed panels from following the scene."""
    while SceneComboBox.watching:
        slicer.mrmlScene.RemoveObserver(SceneComboBox.watching.pop())
