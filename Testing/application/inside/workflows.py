"""Running workflows one after the other, each on an empty scene."""

import json
import sys
import traceback
from importlib import import_module
from pathlib import Path

import slicer
from using import picture, settle


def run(folder, *names):
    outcomes, raised = {}, []
    sys.excepthook = lambda kind, error, trace: raised.append("".join(traceback.format_exception(error)))
    for name in names:
        module, function = name.split(".")
        own = Path(folder, function)
        own.mkdir()
        try:
            getattr(import_module(module), function)(own)
        except Exception:
            raised.append(traceback.format_exc())
        picture().save(str(own.with_suffix(".png")))
        slicer.util.selectModule("Data")
        slicer.mrmlScene.Clear()
        slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        settle()
        outcomes[name], raised[:] = "\n".join(raised), []
        Path(folder, "outcomes.json").write_text(json.dumps(outcomes))
