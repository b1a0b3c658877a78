"""slicer.app and slicer.modules over the real scene and logics."""

import importlib
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType, SimpleNamespace

import slicer
import vtk
from PySide6 import QtCore, QtWidgets

from . import widgets
from .pythonqt import FACTS, Wrapper, constructor

LOGICS = {
    "Colors": slicer.vtkSlicerColorLogic,
    "Cameras": slicer.vtkSlicerCamerasModuleLogic,
    "Volumes": slicer.vtkSlicerVolumesLogic,
    "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic,
    "Markups": slicer.vtkSlicerMarkupsLogic,
    "Sequences": slicer.vtkSlicerSequencesLogic,
}
VIEW_SIZE = (400, 400, 1)
MODULE_PROPERTIES = ("path", "title", "categories", "dependencies", "contributors", "helpText", "acknowledgementText")


class QFileDialog(QtWidgets.QFileDialog):
    """Types what the test has put in `answer`, and accepts."""

    answer = ""

    def exec(self):
        self.setOption(self.Option.DontUseNativeDialog)
        self.findChild(QtWidgets.QLineEdit).setText(self.answer)
        return bool(self.answer)


class ModuleDescription:
    __slots__ = MODULE_PROPERTIES


class Application:
    def __init__(self):
        self.qt = QtWidgets.QApplication([])
        self.samples, self.toolbar_browser, self.drawn_legends = {}, None, set()
        self.translate = lambda context, text: text
        slicer.app, slicer.modules = self, SimpleNamespace()
        self._make_scene()
        self._add_python_modules()

    def applicationLogic(self):
        return self._logic

    def layoutManager(self):
        return self._layout

    def processEvents(self):
        self.qt.processEvents()

    def load_module(self, path):
        """As for a module that is dropped on a running Slicer, which does not signal the end of its start-up again."""
        path, description = Path(path), ModuleDescription()
        sys.path.insert(0, str(path.parent))
        description.path = str(path)
        setattr(slicer.modules, path.stem.lower(), description)
        module = getattr(importlib.import_module(path.stem), path.stem)(description)
        module.setup()
        return module

    def open_panel(self, name):
        parent = QtWidgets.QWidget()
        QtWidgets.QVBoxLayout(parent)
        panel = getattr(sys.modules[name], f"{name}Widget")(Wrapper(parent))
        panel.setup()
        panel.enter()
        parent.show()
        return panel

    def _make_scene(self):
        scene = slicer.mrmlScene = slicer.vtkMRMLScene()
        files = slicer.vtkDataIOManager()
        files.SetCacheManager(slicer.vtkCacheManager())
        scene.SetCacheManager(files.GetCacheManager())
        scene.SetDataIOManager(files)
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
        self._logic = slicer.vtkSlicerApplicationLogic()
        self._home = TemporaryDirectory()  # the wheel has no colour files, and the colour logic looks for them
        Path(self._home.name, "share", "ColorFiles").mkdir(parents=True)
        self._logic.SetHomeDirectory(self._home.name)
        self._logic.SetShareDirectory("share")
        self._logic.SetMRMLScene(scene)
        self._logic.SetSliceLogics(vtk.vtkCollection())
        for name, kind in LOGICS.items():
            logic = self._attached(kind())
            self._logic.SetModuleLogic(name, logic)
            setattr(slicer.modules, name.lower(), SimpleNamespace(logic=lambda logic=logic: logic))
        slicer.modules.sequences.showSequenceBrowser = partial(setattr, self, "toolbar_browser")
        self._logic.SetColorLogic(slicer.modules.colors.logic())
        slicer.modules.colors.logic().AddDefaultColorNodes()
        self._layout = self._attached(slicer.vtkMRMLLayoutLogic())
        self._layout.GetLayoutNode().AddObserver("ModifiedEvent", self._open_views, -1)
        self._open_views()
        scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _remove_item)
        scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _show_another_volume)
        scene.AddObserver(scene.NodeAddedEvent, self._note_legend)
        scene.AddObserver(scene.EndCloseEvent, lambda *event: self.drawn_legends.clear())

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _note_legend(self, scene, event, node):
        """A view draws only the legends added after it was made, and an opened scene's views are made last."""
        if node.IsA("vtkMRMLColorLegendDisplayNode") and not scene.IsImporting():
            self.drawn_legends.add(node.GetID())

    def _attached(self, logic):
        logic.SetMRMLApplicationLogic(self._logic)
        logic.SetMRMLScene(slicer.mrmlScene)
        return logic

    def _open_views(self, *event):
        """What the view widgets do for each view of a layout."""
        for view in list(self._layout.GetViewNodes()):
            name = view.GetLayoutName()
            if view.IsA("vtkMRMLSliceNode") and not self._logic.GetSliceLogicByLayoutName(name):
                logic = self._attached(slicer.vtkMRMLSliceLogic())
                logic.SetSliceNode(view)
                logic.ResizeSliceNode(*VIEW_SIZE[:2])
                self._logic.GetSliceLogics().AddItem(logic)
            elif view.IsA("vtkMRMLViewNode") and not slicer.modules.cameras.logic().GetViewActiveCameraNode(view):
                camera = slicer.vtkMRMLCameraNode()
                camera.SetLayoutName(name)
                slicer.mrmlScene.AddNode(camera)

    def _add_python_modules(self):
        from . import scripted

        def register(category, sampleName, uris, fileNames, thumbnailFileName, customDownloader, checksums=()):
            assert len(uris) == len(fileNames) == len(checksums) and Path(thumbnailFileName).is_file()
            self.samples[sampleName] = SimpleNamespace(uris=uris, checksums=checksums, load=customDownloader)

        names = [name for name in FACTS if name.startswith("Q")]
        classes = {name: getattr(QtWidgets, name, None) or getattr(QtCore, name) for name in names}
        _add_module(
            "qt", **{name: constructor(kind) for name, kind in (classes | {"QFileDialog": QFileDialog}).items()}
        )
        _add_module("ctk", ctkSliderWidget=constructor(widgets.ctkSliderWidget))
        _add_module("SampleData", SampleDataLogic=SimpleNamespace(registerCustomSampleDataSource=register))
        _add_module(
            "slicer.i18n", tr=lambda text: self.translate("", text), translate=lambda *both: self.translate(*both)
        )
        sys.modules["slicer.ScriptedLoadableModule"] = scripted
        slicer.util.loadUI = widgets.load_ui


@vtk.calldata_type(vtk.VTK_OBJECT)
def _remove_item(scene, event, node):
    """What the application's subject hierarchy logic does. Without it, removing a folder never ends."""
    if not (scene.IsClosing() or node.IsA("vtkMRMLSubjectHierarchyNode")):
        tree = scene.GetSubjectHierarchyNode()
        if item := tree.GetItemByDataNode(node):
            tree.RemoveItem(item, False, False)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _show_another_volume(scene, event, node):
    """What a slice view's own selector does when its volume goes."""
    if node.IsA("vtkMRMLVolumeNode") and not scene.IsClosing():
        others = [other.GetID() for other in scene.GetNodes() if other.IsA("vtkMRMLVolumeNode") and other is not node]
        for layers in list(scene.GetNodes()):
            if others and layers.IsA("vtkMRMLSliceCompositeNode") and layers.GetBackgroundVolumeID() == node.GetID():
                layers.SetBackgroundVolumeID(others[0])


def _add_module(name, **members):
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(members)
