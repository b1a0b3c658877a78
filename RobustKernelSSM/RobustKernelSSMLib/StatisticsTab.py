"""Asking whether, where and with what the shapes differ."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import qt
from slicer.i18n import tr as _

from robustanatomy.errors import InputError
from robustanatomy.scene.background.tasks import Run
from robustanatomy.scene.interface.forms import Control, ask_open_path, ask_save_path, set_items
from robustanatomy.scene.interface.panel import Panel
from robustanatomy.shape import Question, RegressionSettings, StatisticsSettings
from robustanatomy.shape.statistics.covariates import Column
from robustanatomy.shape.statistics.question import SIZE

from . import Display
from .Cohorts import CohortSource
from .CohortTab import CohortTab
from .Model import Model
from .Review import Review
from .Study import Study
from .Subjects import Subjects

COHORT, MODEL = range(2)  # the entries of shapesBox
ADJUSTERS = 6  # the Logic takes any number
MOST_GROUPS = 12  # a column with more names cases, and is not offered as a normal group


class StatisticsTab:
    def __init__(self, panel: Panel, cohort: CohortTab) -> None:
        self.panel, self.ui, self.cohort = panel, panel.ui, cohort
        self._names: list[str] = []
        self._columns: dict[str, list[str]] = {}
        self._problem = ""
        self._choices: dict[str, Callable[[], list[str]]] = {}
        ui = self.ui
        panel.bind(Control.of(ui.shapesBox, "currentIndex", "currentIndexChanged(int)"), "studyShapes", COHORT)
        panel.bind(Control.of(ui.repairsBox, "checked", "toggled(bool)"), "studyRepairs", False)
        for name in ("studyPart", "studyGroups"):
            panel.bind(Control.of(getattr(ui, name), "text", "textChanged(QString)"), name, "")
        panel.bindNode(ui.tableSelector, "covariates")
        panel.mirror(self._read)
        panel.on(ui.tabs, "currentChanged(int)", panel.refresh)  # the table may have been edited meanwhile
        self._bindChoice(ui.testBox, "studyTest", _("Nothing"), self._terms)
        self.adjusters = [self._addAdjuster(number) for number in range(ADJUSTERS)]
        self._bindChoice(ui.subjectBox, "studySubject", _("None: one scan each"), lambda: list(self._columns))
        self._bindChoice(
            ui.baselineBox, "studyBaseline", _("Automatic"), lambda: self._groups(self._chosen("studyTest"))
        )
        self._bindChoice(ui.singleCaseBox, "studyCase", _("None"), lambda: self._names)
        self._bindChoice(ui.normalBox, "studyNormal", _("All other cases"), self._normalGroups)
        panel.bindSettings(RegressionSettings, ui.questionForm, ui.studyAdvanced)
        panel.on(ui.studySampleButton, "clicked()", panel.logic.loadSampleStudy)
        panel.addAction(ui.tableButton, self._loadTable, self._noShapes)
        panel.addJob(ui.studyButton, self._start, self._adopt, self._missing, ui.studyHint)
        panel.bindResult(ui.studySelector, Study, Display.showStudy)
        panel.on(ui.mapBox, "currentIndexChanged(int)", self._mapChosen)
        panel.on(ui.significantBox, "toggled(bool)", self._mapChosen)
        panel.on(ui.studySlider, "valueChanged(double)", self._slid)
        panel.addReportExport(ui.studyReportButton, Study)
        panel.addJob(ui.studyFilesButton, self._export, self._exported, self._noStudy)
        panel.mirror(self._show)

    def _addAdjuster(self, number: int) -> Any:
        box = qt.QComboBox()
        box.toolTip = _("A column to adjust for. Choose one, and another box appears.")
        self.ui.adjustForm.layout().addWidget(box)
        self._bindChoice(box, f"studyAdjust{number}", _("Nothing more") if number else _("Nothing"), self._terms)
        return box

    def _bindChoice(self, box: Any, name: str, nothing: str, choices: Callable[[], list[str]]) -> None:
        """The choice is stored as its text, since the entries change with the table."""

        def show() -> None:
            offered = ["", *choices()]
            set_items(box, [nothing, *offered[1:]], offered.index(self._chosen(name)))

        self._choices[name] = choices
        self.panel.on(box, "currentIndexChanged(int)", lambda: self._choose(name, box))
        self.panel.mirror(show)

    def _choose(self, name: str, box: Any) -> None:
        self.panel.parameters.set(name, box.currentText if box.currentIndex > 0 else "")

    def _chosen(self, name: str) -> str:
        text = self.panel.parameters.get(name, "")
        return text if text in self._choices[name]() else ""

    @property
    def _source(self) -> Model | CohortSource:
        ofModel = self.panel.parameters.get("studyShapes", COHORT) == MODEL
        return self.panel.need(Model) if ofModel else self.cohort.source[0]

    def _read(self) -> None:
        """The names and columns on offer. A cohort on disk is listed only while this tab shows."""
        if self.ui.tabs.currentIndex != self.ui.tabs.count - 1:
            return
        self._names, self._columns, self._problem = [], {}, self._noShapes()
        try:
            if not self._problem:
                subjects = Subjects.of(self._source, self.panel.parameters.get("studyTest", ""))
                self._names = subjects.names
                self._columns = subjects.covariates(self.panel.parameters.reference("covariates")).columns
        except InputError as error:
            self._problem = str(error)

    def _terms(self) -> list[str]:
        return [*self._columns, *[SIZE] * (SIZE not in map(str.casefold, self._columns))]

    def _groups(self, heading: str) -> list[str]:
        with suppress(InputError, KeyError):
            coded = heading.casefold() in map(str.casefold, self._coded())
            return list(Column.of(heading, self._columns[heading], self._names, coded).groups)
        return []

    def _coded(self) -> list[str]:
        return [name.strip() for name in self.panel.parameters.get("studyGroups", "").split(",") if name.strip()]

    def _normalGroups(self) -> list[str]:
        groups = {heading: self._groups(heading) for heading in self._columns}
        return [f"{heading}={one}" for heading, own in groups.items() if len(own) <= MOST_GROUPS for one in own]

    def _noShapes(self) -> str:
        if self.panel.parameters.get("studyShapes", COHORT) == COHORT:
            return self.cohort.missing()
        return "" if self.panel.chosen(Model) else _("Build or load a model in the Model tab.")

    def _missing(self) -> str:
        if self._problem or self._chosen("studyTest") or self._chosen("studyCase"):
            return self._problem
        return _("Choose a column to test, or one case.") if self._columns else _("Choose a table of covariates.")

    def _noStudy(self) -> str:
        return "" if self.panel.chosen(Study) else _("No result yet.")

    def _loadTable(self) -> None:
        if path := ask_open_path(self.panel.parent, _("Load covariates"), _("Table (*.csv *.tsv *.txt)")):
            table, notes = self.panel.logic.loadCovariates(path, self._source)
            self.panel.parameters.refer("covariates", table)
            self.panel.say(" ".join(notes))

    def _start(self, run: Run) -> None:
        parameters, case = self.panel.parameters, self._chosen("studyCase")
        question = Question(
            test=self._chosen("studyTest"),
            adjust=list(filter(None, (self._chosen(f"studyAdjust{number}") for number in range(ADJUSTERS)))),
            subject=self._chosen("studySubject"),
            groups=self._coded(),
            baseline=self._chosen("studyBaseline"),
            cases=[case] if case else [],
            normal=self._chosen("studyNormal") if case else "",
            part=parameters.get("studyPart", "").strip(),
        )
        review = self.panel.chosen(Review) if parameters.get("studyRepairs", False) else None
        table, settings = parameters.reference("covariates"), parameters.settings(StatisticsSettings)
        self.panel.logic.study(self._source, table, question, settings, review, run=run)

    def _adopt(self, study: Study) -> None:
        Display.showStudy(study)
        self.panel.choose(study)

    def _mapChosen(self) -> None:
        study = self.panel.need(Study)
        study.select(self.ui.mapBox.currentIndex)
        study.set("onlySignificant", self.ui.significantBox.checked)
        Display.showStudy(study, turn=False)
        self.panel.refresh()

    def _slid(self) -> None:
        study = self.panel.need(Study)
        study.setPosition(self.ui.studySlider.value / 100)
        self.ui.positionLabel.text = study.positionText
        if not Display.STUDY_LAYOUT.shown:
            Display.showStudy(study)

    def _export(self, run: Run) -> None:
        if path := ask_save_path(self.panel.parent, _("Export files"), "statistics.zip", _("Archive (*.zip)")):
            self.panel.logic.exportStudy(self.panel.need(Study), path, run=run)

    def _exported(self, path: Any) -> None:
        self.panel.say(_("The files are in {path}.").format(path=path))

    def _show(self) -> None:
        ui, study = self.ui, self.panel.chosen(Study)
        last = max((number for number, box in enumerate(self.adjusters) if box.currentIndex > 0), default=-1)
        for number, box in enumerate(self.adjusters):
            box.visible = number <= last + 1
        ui.normalBox.enabled = ui.singleCaseBox.currentIndex > 0
        ui.repairsBox.enabled = bool(self.panel.chosen(Review))
        ui.studyFinding.text = study.finding if study else ""
        ui.mapForm.visible = bool(study)
        if study:
            set_items(ui.mapBox, [one["name"] for one in study.maps], study.mapShown)
            ui.significantBox.checked = study.get("onlySignificant", False)
            ui.studySlider.value, ui.positionLabel.text = 100 * study.position, study.positionText
