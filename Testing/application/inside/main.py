"""What Slicer runs: main.py MODULE.FUNCTION ARGUMENT... calls a function of this folder, and then exits."""

import sys
import traceback
from importlib import import_module
from pathlib import Path

import qt
import slicer


def main(script, name, *arguments):
    sys.path.append(str(Path(script).parent))
    module, function = name.split(".")
    try:
        slicer.util.mainWindow().resize(1500, 950)
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        getattr(import_module(module), function)(*arguments)
    except BaseException:
        traceback.print_exc()
        slicer.util.exit(1)
    else:
        slicer.util.exit(0)


qt.QTimer.singleShot(0, lambda arguments=tuple(sys.argv): main(*arguments))
