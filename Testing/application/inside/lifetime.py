"""What happens as the modules are added, and as Slicer dies."""

import json
import os
import time
from pathlib import Path

import qt
import slicer
import vtk
from using import click, open_module, wait_until


def list_readers(folder):
    sphere, image = vtk.vtkSphereSource(), vtk.vtkImageEllipsoidSource()
    writers = {
        "a.stl": (vtk.vtkSTLWriter(), sphere),
        "a.vtk": (vtk.vtkPolyDataWriter(), sphere),
        "a.nii.gz": (vtk.vtkNIFTIImageWriter(), image),
    }
    for name, (writer, source) in writers.items():
        writer.SetInputConnection(source.GetOutputPort())
        writer.SetFileName(f"{folder}/{name}")
        writer.Write()
    readers = {name: slicer.app.coreIOManager().fileType(f"{folder}/{name}") for name in writers}
    Path(folder, "readers.json").write_text(json.dumps(readers))


def add_modules(folder, *modules):
    """As the dialog does that follows a drop."""
    list_readers(folder)
    open_module("SampleData")
    factory = slicer.app.moduleManager().factoryManager()
    for module in map(Path, modules):
        factory.registerModule(qt.QFileInfo(str(module / f"{module.name}.py")))
    assert factory.loadModules([Path(module).name for module in modules])
    samples = open_module("SampleData").parent
    for title in ("Beating phantom", "Bones with leaks"):
        click(slicer.util.findChild(samples, f"{title}PushButton"))
    assert open_module("LongitudinalDecomposition").ui.applyButton.enabled
    assert open_module("RobustKernelSSM").ui.reviewButton.enabled


def start_a_job(folder):
    panel = open_module("LongitudinalDecomposition")
    click(panel.ui.sampleButton)
    click(panel.ui.applyButton)
    wait_until(lambda: panel.ui.progressBar.value > 0)
    Path(folder, "unfinished").write_text(str(os.getpid()))
    Path(folder, "unfinished").rename(Path(folder, "pid"))
    time.sleep(60)
