import sys
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# An installed extension has the library beside this file. A checkout has it in src/.
if (_source := Path(__file__).resolve().parents[1] / "src" / "robustanatomy").is_dir():
    sys.path.insert(0, str(_source.parent))

from robustanatomy.scene.interface import startup
from RobustKernelSSMLib.Display import MODEL_LAYOUT, REVIEW_LAYOUT, STUDY_LAYOUT, reopened
from RobustKernelSSMLib.Logic import RobustKernelSSMLogic
from RobustKernelSSMLib.SelfTest import RobustKernelSSMTest
from RobustKernelSSMLib.Widget import RobustKernelSSMWidget

__all__ = ["RobustKernelSSM", "RobustKernelSSMLogic", "RobustKernelSSMTest", "RobustKernelSSMWidget"]


class RobustKernelSSM(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        parent.title = _("Robust Kernel SSM")
        parent.categories = [translate("qSlicerAbstractCoreModule", "RobustAnatomy")]
        # Slicer loads dependencies early, and a reader that is loaded earlier wins: naming Segmentations here would
        # make it open every .stl file.
        parent.dependencies = ["SampleData"]
        parent.contributors = ["The RobustAnatomy contributors"]
        parent.helpText = _(
            "<p>Learns a statistical shape model from imperfect segmentations. Work through the tabs:</p>"
            "<p><b>Cohort</b>: choose the cases, or press <b>Load sample</b>.<br>"
            "<b>Review</b>: see which cases are damaged, and accept or reject each repair.<br>"
            "<b>Model</b>: build the model, move it along its modes, and evaluate it.<br>"
            "<b>Segment</b>: find the organ in a new scan.<br>"
            "<b>Statistics</b>: test whether shapes differ by group or with a covariate, and see where.</p>"
            "<p>Repair can erase real pathology, so look at each change. Your nodes and files are never altered. This"
            " is a research tool.</p>"
        )
        parent.acknowledgementText = _(
            "The method builds on the robust kernel principal component analysis of Ma and colleagues."
        )

    def setup(self) -> None:
        logic, icon = RobustKernelSSMLogic(), self.resourcePath(f"Icons/{self.moduleName}.png")
        startup.add_layouts([REVIEW_LAYOUT, MODEL_LAYOUT, STUDY_LAYOUT], reopened)
        startup.offer_generated(_("Bones with leaks"), logic.loadSample, icon)
        startup.offer_download(_("Ankle bones (Lenz et al.)"), logic.loadMeshes, icon, self.resourcePath("Sample.json"))
        startup.show_offers()
