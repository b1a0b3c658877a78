"""Choosing the cases, which are checked in the background whenever the choice changes."""

from uuid import uuid4

import qt
import slicer
from slicer.i18n import tr as _

from robustanatomy.errors import InputError
from robustanatomy.scene.background.runner import Runner
from robustanatomy.scene.interface.forms import Control, set_rows
from robustanatomy.scene.interface.panel import Panel
from robustanatomy.scene.nodes import nodes_of
from robustanatomy.scene.segments import CASE_CLASSES
from robustanatomy.shape import CorrespondenceSettings
from robustanatomy.shape.model.methods import LEAST_CASES

from .Cohorts import Cohort, CohortSource, ImageSource, isCase
from .Work import Checked

NODES, FOLDER, DISK = range(3)  # the entries of sourceBox
FOLDER_UID = "RobustAnatomy"  # item numbers change when a scene is reopened, and UIDs do not
PAUSE_MS = 400  # after the last tick or keystroke, before the check starts


class CohortTab:
    def __init__(self, panel: Panel) -> None:
        self.panel, self.ui = panel, panel.ui
        self.checker = Runner(lambda step, done: None, self._checkFailed)
        self._checked: Cohort | None = None
        self._pause = qt.QTimer()
        self._pause.setSingleShot(True)
        self._pause.interval = PAUSE_MS
        self._pause.connect("timeout()", self._check)
        ui = self.ui
        panel.bind(Control.of(ui.sourceBox, "currentIndex", "currentIndexChanged(int)"), "source", NODES)
        panel.bind(Control.of(ui.imagesBox, "checked", "toggled(bool)"), "pairImages", True)
        for name in ("casesPath", "imagesPath"):
            panel.bind(Control.of(getattr(ui, name), "currentPath", "currentPathChanged(QString)"), name, "")
        panel.bindSettings(CorrespondenceSettings, ui.cohortAdvanced, ui.cohortAdvanced)
        for selector in (ui.nodesSelector, ui.folderSelector):
            selector.setMRMLScene(slicer.mrmlScene)
        panel.on(ui.nodesSelector, "checkedNodesChanged()", self._nodesTicked)
        panel.on(ui.allButton, "clicked()", self._tickAll)
        panel.on(ui.folderSelector, "currentItemChanged(vtkIdType)", self._folderChosen)
        panel.on(ui.sampleButton, "clicked()", panel.logic.loadSample)
        panel.mirror(self._show)

    @property
    def source(self) -> tuple[CohortSource, ImageSource]:
        """The first two arguments of the Logic's calls."""
        parameters = self.panel.parameters
        kind = parameters.get("source", NODES)
        if kind == DISK:
            return parameters.get("casesPath", "").strip() or (), parameters.get("imagesPath", "").strip() or False
        cases = parameters.references("cases") if kind == NODES else self._folder() or ()
        return cases, parameters.get("pairImages", True)

    def missing(self) -> str:
        cohort = Cohort.of(self.source[0], False)
        if cohort.onDisk or len(cohort.members) >= LEAST_CASES:
            return ""
        return _("Choose at least {count} cases in the Cohort tab.").format(count=LEAST_CASES)

    def forget(self) -> None:
        self._checked = None

    def stop(self) -> None:
        self._pause.stop()
        self.checker.stop()

    def _folder(self) -> int:
        uid = self.panel.parameters.get("folder")
        return slicer.mrmlScene.GetSubjectHierarchyNode().GetItemByUID(FOLDER_UID, uid) if uid else 0

    def _folderChosen(self) -> None:
        tree, item = slicer.mrmlScene.GetSubjectHierarchyNode(), self.ui.folderSelector.currentItem()
        if item and not tree.GetItemUID(item, FOLDER_UID):
            tree.SetItemUID(item, FOLDER_UID, uuid4().hex)
        self.panel.parameters.set("folder", tree.GetItemUID(item, FOLDER_UID) if item else None)

    def _nodesTicked(self) -> None:
        self.panel.parameters.refer("cases", *self.ui.nodesSelector.checkedNodes())

    def _tickAll(self) -> None:
        self.panel.parameters.refer("cases", *filter(isCase, nodes_of(*CASE_CLASSES)))

    def _show(self) -> None:
        ui, kind = self.ui, self.panel.parameters.get("source", NODES)
        for shownFor, form in enumerate((ui.nodesForm, ui.folderForm, ui.diskForm)):
            form.visible = kind == shownFor
        ui.imagesBox.visible = kind != DISK
        self.panel.offerOnly(ui.nodesSelector, isCase)
        wanted, ticked = set(self.panel.parameters.references("cases")), set(ui.nodesSelector.checkedNodes())
        for node in wanted - ticked:
            ui.nodesSelector.check(node)
        for node in ticked - wanted:
            ui.nodesSelector.uncheck(node)
        if (folder := self._folder()) != ui.folderSelector.currentItem():
            ui.folderSelector.setCurrentItem(folder)
        if (cohort := Cohort.of(*self.source)) != self._checked:
            self._checked = cohort
            self.stop()
            self._list([Checked(one.name, one.image.GetName() if one.image else "", ()) for one in cohort.members])
            ui.cohortLabel.text = _("Checking the cases...") if cohort.members or cohort.onDisk else ""
            if ui.cohortLabel.text:
                self._pause.start()

    def _check(self) -> None:
        try:
            self.panel.logic.check(*self.source, run=lambda task: self.checker.start(task, self._showChecked))
        except Exception as error:
            self._checkFailed(error)

    def _list(self, cases: list[Checked]) -> None:
        set_rows(self.ui.caseTable, ((case.name, case.image, " ".join(case.problems)) for case in cases))
        self.ui.caseTable.resizeRowsToContents()

    def _showChecked(self, cases: list[Checked]) -> None:
        self._list(sorted(cases, key=lambda case: not case.problems))
        self.ui.cohortLabel.text = _("{count} cases, {images} with an image, {problems} with a problem.").format(
            count=len(cases),
            images=sum(bool(case.image) for case in cases),
            problems=sum(bool(case.problems) for case in cases),
        )

    def _checkFailed(self, error: Exception) -> None:
        self.ui.cohortLabel.text = str(error) if isinstance(error, InputError) else ""
        if not isinstance(error, InputError):
            self.panel.showError(error)
