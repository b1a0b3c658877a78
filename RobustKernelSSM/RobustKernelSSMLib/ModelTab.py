"""Building, exploring and evaluating a model."""

from typing import Any

import ctk
import qt
from slicer.i18n import tr as _

from robustanatomy.scene.background.tasks import Run
from robustanatomy.scene.interface.forms import Control, ask_open_path, ask_save_path
from robustanatomy.scene.interface.panel import Panel
from robustanatomy.scene.tables import show_chart
from robustanatomy.shape import EvaluationSettings, ModelSettings

from . import Display
from .CohortTab import CohortTab
from .Model import Model
from .Review import Review

SLIDERS = 8  # later modes hardly show; the Logic moves any number


class ModelTab:
    def __init__(self, panel: Panel, cohort: CohortTab) -> None:
        self.panel, self.ui, self.cohort = panel, panel.ui, cohort
        ui = self.ui
        panel.bindSettings(ModelSettings, ui.buildAdvanced, ui.buildAdvanced)
        panel.bindSettings(EvaluationSettings, ui.evaluationSection, ui.evaluationSection)
        panel.bind(Control.of(ui.referencesPath, "currentPath", "currentPathChanged(QString)"), "referencesPath", "")
        panel.addJob(ui.buildButton, self._build, self._adopt, cohort.missing, ui.buildHint)
        panel.bindResult(ui.modelSelector, Model, Display.showModel)
        panel.addAction(ui.loadButton, self._load, str)
        panel.addAction(ui.saveButton, self._save, self._noModel)
        panel.addAction(ui.meanButton, self._showMean, self._noModel)
        panel.addAction(ui.modeShapesButton, self._createModeShapes, self._noModel)
        panel.addJob(ui.evaluateButton, self._evaluate, self._evaluated, self._noModel)
        panel.addReportExport(ui.modelReportButton, Model)
        panel.bindCharts(ui.chartBox, Model)
        self.labels, self.sliders = zip(*(self._addSlider() for _mode in range(SLIDERS)), strict=True)
        panel.mirror(self._show)

    def _addSlider(self) -> tuple[Any, Any]:
        label, slider = qt.QLabel(), ctk.ctkSliderWidget()
        slider.singleStep, slider.pageStep = 0.05, 0.5
        slider.toolTip = _("Move the shape along this mode, in standard deviations.")
        self.ui.sliderForm.layout().addRow(label, slider)
        self.panel.on(slider, "valueChanged(double)", self._slid)
        return label, slider

    def _noModel(self) -> str:
        return "" if self.panel.chosen(Model) else _("Build or load a model first.")

    def _build(self, run: Run) -> None:
        settings = self.panel.parameters.settings(ModelSettings)
        self.panel.logic.buildModel(*self.cohort.source, settings, self.panel.chosen(Review), run=run)

    def _adopt(self, model: Model) -> None:
        Display.showModel(model)
        self.panel.choose(model)

    def _load(self) -> None:
        if path := ask_open_path(self.panel.parent, _("Load model"), _("Shape model (*.npz)")):
            self._adopt(self.panel.logic.loadModel(path))

    def _save(self) -> None:
        if path := ask_save_path(self.panel.parent, _("Save model"), "model.npz", _("Shape model (*.npz)")):
            self.panel.logic.saveModel(self.panel.need(Model), path)
            self.panel.say(_("The model is in {path}.").format(path=path))

    def _slid(self) -> None:
        model = self.panel.need(Model)
        weights = model.weights
        weights[:SLIDERS] = [slider.value for slider in self.sliders[: len(weights)]]
        model.setWeights(weights)
        if not Display.MODEL_LAYOUT.shown:
            Display.showModel(model)

    def _showMean(self) -> None:
        model = self.panel.need(Model)
        model.setWeights([])
        Display.showModel(model)
        self.panel.refresh()

    def _createModeShapes(self) -> None:
        count = len(self.panel.logic.createModeShapes(self.panel.need(Model)))
        self.panel.say(
            _("{count} shapes are in the model's folder of the Data module. Click an eye there to see one.").format(
                count=count
            )
        )

    def _evaluate(self, run: Run) -> None:
        parameters, self._evaluating = self.panel.parameters, self.panel.need(Model)
        references = parameters.get("referencesPath", "").strip()
        self.panel.logic.evaluate(self._evaluating, parameters.settings(EvaluationSettings), references, run=run)

    def _evaluated(self, table: Any) -> None:
        self._adopt(self._evaluating)
        show_chart(self._evaluating.charts[-3])

    def _show(self) -> None:
        model = self.panel.chosen(Model)
        self.ui.modelFinding.text = f"{model.finding} {model.get('evaluationFinding', '')}" if model else ""
        weights = model.weights if model else []
        for mode, (label, slider) in enumerate(zip(self.labels, self.sliders, strict=True)):
            label.visible = slider.visible = mode < len(weights)
            if model and mode < len(weights):
                shapes = model.shapeModel
                label.text = _("Mode {number} ({share}):").format(
                    number=mode + 1, share=f"{shapes.variance_shares[mode]:.0%}"
                )
                slider.minimum, slider.maximum, slider.value = -shapes.mode_limit, shapes.mode_limit, weights[mode]
