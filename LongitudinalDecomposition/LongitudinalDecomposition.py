import sys
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# An installed extension has the library beside this file. A checkout has it in src/.
if (_source := Path(__file__).resolve().parents[1] / "src" / "robustanatomy").is_dir():
    sys.path.insert(0, str(_source.parent))

from LongitudinalDecompositionLib.Display import LAYOUTS, reopened
from LongitudinalDecompositionLib.Logic import LongitudinalDecompositionLogic
from LongitudinalDecompositionLib.SelfTest import LongitudinalDecompositionTest
from LongitudinalDecompositionLib.Widget import LongitudinalDecompositionWidget
from robustanatomy.scene.interface import startup

__all__ = [
    "LongitudinalDecomposition",
    "LongitudinalDecompositionLogic",
    "LongitudinalDecompositionTest",
    "LongitudinalDecompositionWidget",
]


class LongitudinalDecomposition(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        parent.title = _("Longitudinal Decomposition")
        parent.categories = [translate("qSlicerAbstractCoreModule", "RobustAnatomy")]
        # Slicer loads dependencies early, and a reader that is loaded earlier wins: naming Segmentations here would
        # make it open every .stl file.
        parent.dependencies = ["SampleData"]
        parent.contributors = ["The RobustAnatomy contributors"]
        parent.helpText = _(
            "<p>Splits the motion in a cine scan into what repeats and what is rare, and lists each rare event with"
            " its time, place and size.</p>"
            "<p>Choose a Sequence or MultiVolume, or press <b>Load sample</b>, then press <b>Apply</b>. Click an event"
            " to go to it. To measure a structure, draw it on any frame and press <b>Carry through all frames</b>.</p>"
            "<p>Abnormal means rare within this clip, not diseased: a defect on every beat counts as normal. This is"
            " a research tool.</p>"
        )
        parent.acknowledgementText = _(
            "The method builds on Law, Siu and Lui's decomposition of longitudinal deformations by Beltrami"
            " descriptors."
        )

    def setup(self) -> None:
        logic, icon = LongitudinalDecompositionLogic(), self.resourcePath(f"Icons/{self.moduleName}.png")
        startup.add_layouts(LAYOUTS.values(), reopened)
        startup.offer_generated(_("Beating phantom"), logic.loadSample, icon)
        startup.offer_download(_("Heart MRI (biv-me)"), logic.loadCine, icon, self.resourcePath("Sample.json"))
        startup.show_offers()
