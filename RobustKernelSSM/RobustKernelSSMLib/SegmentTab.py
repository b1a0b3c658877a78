"""Segmenting a new scan with the chosen model."""

import slicer
from slicer.i18n import tr as _

from robustanatomy.scene.background.tasks import Run
from robustanatomy.scene.interface.forms import set_rows
from robustanatomy.scene.interface.panel import Panel
from robustanatomy.scene.nodes import Node, nodes_of
from robustanatomy.scene.views import show_in_usual_views
from robustanatomy.shape import SegmentationSettings

from . import Display
from .Cohorts import isScan
from .Fit import Fit
from .Model import Model


class SegmentTab:
    def __init__(self, panel: Panel) -> None:
        self.panel, self.ui = panel, panel.ui
        ui = self.ui
        panel.bindNode(ui.volumeSelector, "volume", isScan)
        panel.bindNode(ui.startSelector, "start")
        panel.bindNode(ui.referenceSelector, "reference")
        panel.bindSettings(SegmentationSettings, ui.segmentForm, ui.segmentAdvanced)
        panel.addAction(ui.pointButton, lambda: self._place("vtkMRMLMarkupsFiducialNode"), self._noVolume)
        panel.addAction(ui.boxButton, lambda: self._place("vtkMRMLMarkupsROINode"), self._noVolume)
        panel.addJob(ui.segmentButton, self._segment, self._segmented, self._cannotSegment, ui.segmentHint)
        panel.bindResult(ui.fitSelector, Fit, Display.showFit)
        panel.addAction(ui.editButton, self._edit, self._noSegmentation)
        panel.addReportExport(ui.fitReportButton, Fit)
        panel.addJob(ui.compareButton, self._compare, self._compared, self._cannotCompare, ui.compareHint)
        panel.mirror(self._show)

    def chooseDefaults(self) -> None:
        self.panel.chooseNewest("volume", list(filter(isScan, nodes_of("vtkMRMLScalarVolumeNode"))))

    def _noVolume(self) -> str:
        return "" if self.panel.parameters.reference("volume") else _("Choose a volume to segment.")

    def _cannotSegment(self) -> str:
        if not (model := self.panel.chosen(Model)):
            return _("Build or load a model in the Model tab.")
        if not model.shapeModel.appearance:
            return _("This model knows shapes only. Build one from cases that have images.")
        return self._noVolume()

    def _noSegmentation(self) -> str:
        return "" if (fit := self.panel.chosen(Fit)) and fit.segmentation else _("Segment a volume first.")

    def _cannotCompare(self) -> str:
        return self._noSegmentation() or (
            "" if self.panel.parameters.reference("reference") else _("Choose a reference.")
        )

    def _place(self, className: str) -> None:
        show_in_usual_views(self.panel.parameters.reference("volume"))
        self.panel.parameters.refer("start", self.panel.logic.placeStart(className))

    def _segment(self, run: Run) -> None:
        parameters = self.panel.parameters
        volume, start = parameters.reference("volume"), parameters.reference("start")
        settings = parameters.settings(SegmentationSettings)
        self.panel.logic.segment(self.panel.need(Model), volume, start, settings, run=run)

    def _segmented(self, fit: Fit) -> None:
        Display.showFit(fit)
        self.panel.choose(fit)

    def _edit(self) -> None:
        fit = self.panel.need(Fit)
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setSegmentationNode(fit.segmentation)
        editor.setSourceVolumeNode(fit.part("scan"))

    def _compare(self, run: Run) -> None:
        self._comparing = self.panel.need(Fit)
        self.panel.logic.compare(self._comparing.segmentation, self.panel.parameters.reference("reference"), run=run)

    def _compared(self, table: Node) -> None:
        self._comparing.refer("overlap", table)

    def _show(self) -> None:
        fit = self.panel.chosen(Fit)
        self.ui.fitFinding.text = fit.finding if fit else ""
        table: Node = fit.reference("overlap") if fit else None
        rows = [
            (table.GetCellText(row, 0), *(f"{table.GetTable().GetValue(row, n).ToDouble():.3f}" for n in (1, 2, 3)))
            for row in range(table.GetNumberOfRows() if table else 0)
        ]
        set_rows(self.ui.overlapTable, rows)
