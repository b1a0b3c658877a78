"""The base of both Widgets: controls that mirror the parameter node, and buttons that start and stop jobs."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import qt
import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget
from slicer.util import VTKObservationMixin

from ...errors import InputError
from ...settings import Option, Settings
from ..background.runner import Runner
from ..background.tasks import Run, Task
from ..nodes import Node, nodes_of
from ..records import Record, Result, setting_key
from ..tables import is_shown, show_chart
from .forms import CONTEXT, Control, add_option, ask_save_path, set_items

# Node selectors watch the scene at priorities from -10 to 10.
BEFORE_SELECTORS, AFTER_SELECTORS = 100.0, -100.0
AnyResult = TypeVar("AnyResult", bound=Result)
ERROR_STYLE = "color: #d9363e"  # readable in the light theme and the dark one


@dataclass(frozen=True, eq=False)
class Action:
    button: Any
    text: str
    missing: Callable[[], str]  # what the user must do first, or nothing
    hint: Any


class Panel(ScriptedLoadableModuleWidget, VTKObservationMixin):
    """The .ui file is named after the module, and has a progressBar and a messageLabel."""

    logicClass: type
    workModule: str  # the name of the module that its jobs run

    def __init__(self, parent: Any = None) -> None:
        VTKObservationMixin.__init__(self)
        self._mirrors: list[Callable[[], None]] = []
        self._actions: list[Action] = []
        self._running: Action | None = None
        self._entered = False
        self._deaf = 0  # above 0, controls change because of us or the scene, not because of the user
        ScriptedLoadableModuleWidget.__init__(self, parent)  # without a parent, this calls setup

    def build(self) -> None:
        """Bind the controls and add the actions."""

    def sceneChanged(self) -> None:
        """Nodes have come or gone, or a job has ended early. Called once from the event loop, however many."""

    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        form = slicer.util.loadUI(self.resourcePath(f"UI/{self.moduleName}.ui"))
        self.layout.addWidget(form)
        self.ui = slicer.util.childWidgetVariables(form)
        self.logic = self.logicClass()
        self.runner = Runner(self._showProgress, self._failed)
        self._sceneTimer = qt.QTimer()
        self._sceneTimer.setSingleShot(True)
        self._sceneTimer.connect("timeout()", self._sceneSettled)
        self.parameters = Record(self.logic.getParameterNode())
        with self._unheard():
            self.build()
        scene = slicer.mrmlScene
        for event in (scene.StartBatchProcessEvent, scene.NodeAboutToBeRemovedEvent):
            self.addObserver(scene, event, self._sceneBusy, priority=BEFORE_SELECTORS)
        self.addObserver(scene, scene.EndBatchProcessEvent, self._batchEnded, priority=AFTER_SELECTORS)
        self.addObserver(scene, scene.NodeRemovedEvent, self._sceneIdle, priority=AFTER_SELECTORS)
        self.addObserver(scene, scene.NodeAddedEvent, self._nodeAdded)
        self.addObserver(scene, scene.StartCloseEvent, self._sceneClosing)
        self.addObserver(self.parameters.node, "ModifiedEvent", self.refresh)
        self._sceneSettled()

    def enter(self) -> None:
        self._entered = True
        self._sceneSettled()
        self._prepare()

    def exit(self) -> None:
        self._entered = False
        self.runner.release()

    def cleanup(self) -> None:
        self.exit()
        self.runner.stop()
        self._sceneTimer.stop()
        self.removeObservers()

    def refresh(self, *event: Any) -> None:
        """Make every control show the parameter node and the results."""
        if self._deaf:
            return
        if not self.runner.task:
            self._running = None
        with self._unheard():
            for mirror in self._mirrors:
                with self.reporting():
                    mirror()
            self.ui.progressBar.visible = bool(self._running)
            for action in self._actions:
                self._showAction(action)

    def mirror(self, show: Callable[[], None]) -> None:
        self._mirrors.append(show)

    def on(self, widget: Any, signal: str, react: Callable[[], Any]) -> None:
        """React to what the user does, and show any error in the panel."""

        def slot(*arguments: Any) -> None:
            if not self._deaf:
                self.say("")
                with self.reporting():
                    react()

        widget.connect(signal, slot)

    def onRow(self, table: Any, react: Callable[[int], Any]) -> None:
        """React to a row chosen by the arrow keys, or clicked even if it is the current one."""
        for signal in ("currentCellChanged(int,int,int,int)", "cellClicked(int,int)"):
            self.on(table, signal, lambda: table.currentRow() >= 0 and react(table.currentRow()))

    def bind(self, control: Control, name: str, default: Any) -> None:
        self._bind(control, name, lambda: self.parameters.get(name, default))

    def bindSettings(self, kind: type[Settings], basicForm: Any, advancedForm: Any, only: str = "") -> None:
        """A control for each setting that the class itself declares, named in self.ui as in the parameter node."""
        for option in kind.options():
            if option.name in vars(kind) and only in ("", option.name):
                control = add_option((advancedForm if option.advanced else basicForm).layout(), option)
                control.widget.objectName = name = setting_key(kind, option)
                setattr(self.ui, name.replace(".", "_"), control.widget)
                self._bind(control, name, partial(self._setting, kind, option))

    def bindNode(self, selector: Any, role: str, accepts: Callable[[Node], bool] = bool) -> None:
        def show() -> None:
            self.offerOnly(selector, accepts)
            selector.setCurrentNode(self.parameters.reference(role))

        selector.setMRMLScene(slicer.mrmlScene)
        self.on(selector, "currentNodeIDChanged(QString)", lambda: self.parameters.refer(role, selector.currentNode()))
        self.mirror(show)

    def bindResult(self, selector: Any, kind: type[Result], show: Callable[[Any], Any]) -> None:
        """A selector of results, which shows the one that the user picks."""
        self.bindNode(selector, kind.kind, kind.owns)
        self.on(selector, "currentNodeIDChanged(QString)", lambda: (result := self.chosen(kind)) and show(result))

    def chosen(self, kind: type[AnyResult]) -> AnyResult | None:
        node = self.parameters.reference(kind.kind)
        return kind(node) if node else None

    def need(self, kind: type[AnyResult]) -> AnyResult:
        if not (result := self.chosen(kind)):
            raise InputError(_("there is no result yet"), _("Make one, or choose one from the list"))
        return result

    def choose(self, result: Result) -> None:
        self.parameters.refer(result.kind, result.node)

    def bindCharts(self, box: Any, kind: type[Result]) -> None:
        """A list of the chosen result's charts, which follows the plot view."""

        def charts() -> list[Node]:
            return result.charts if (result := self.chosen(kind)) else []

        def show() -> None:
            shown = next((number for number, chart in enumerate(charts()) if is_shown(chart)), 0)
            set_items(box, [chart.GetTitle() for chart in charts()], shown)

        self.on(box, "currentIndexChanged(int)", lambda: show_chart(charts()[box.currentIndex]))
        self.mirror(show)

    def offerOnly(self, selector: Any, accepts: Callable[[Node], bool]) -> None:
        refused = [node.GetID() for node in nodes_of(*selector.nodeTypes) if not accepts(node)]
        selector.sortFilterProxyModel().hiddenNodeIDs = refused

    def chooseNewest(self, role: str, candidates: list[Node]) -> None:
        if candidates and not self.parameters.reference(role):
            self.parameters.refer(role, candidates[-1])

    def addAction(self, button: Any, act: Callable[[], Any], missing: Callable[[], str], hint: Any = None) -> None:
        """A button that is disabled, and says why in the hint label, while something is missing."""
        self._actions.append(Action(button, button.text, missing, hint))
        self.on(button, "clicked()", act)

    def addJob(
        self,
        button: Any,
        start: Callable[[Run], Any],
        then: Callable[[Any], None],
        missing: Callable[[], str],
        hint: Any = None,
        early: Callable[[Any], None] | None = None,
    ) -> None:
        """A button that calls a Logic with start(run), and reads Stop until `then` has got the result.

        `early` gets a result that can be shown while it is still being filled.
        """

        def finished(result: Any) -> None:
            then(result)
            self.refresh()
            self._prepare()

        def run(task: Task) -> None:
            self.runner.start(task, finished, early)
            self._running = action
            self._showProgress("", 0)
            self.refresh()

        def clicked() -> None:
            if self._running:
                self._stop(_("Stopped. Nothing was changed."))
                return
            start(run)

        self.addAction(button, clicked, missing, hint)
        action = self._actions[-1]

    def addReportExport(self, button: Any, kind: type[Result]) -> None:
        def export() -> None:
            path = ask_save_path(self.parent, _("Export report"), "report.html", _("Web page (*.html)"))
            if path and (result := self.chosen(kind)):
                result.export_report(path)
                self.say(_("The report is in {path}.").format(path=path))

        def missing() -> str:
            return "" if (result := self.chosen(kind)) and result.reference("report") else _("No report yet.")

        self.addAction(button, export, missing)

    def say(self, text: str, *, error: bool = False) -> None:
        self.ui.messageLabel.text = text
        self.ui.messageLabel.styleSheet = ERROR_STYLE if error else ""
        self.ui.messageLabel.visible = bool(text)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.showError(error)

    @contextmanager
    def _unheard(self) -> Iterator[None]:
        self._deaf += 1
        try:
            yield
        finally:
            self._deaf -= 1

    def _setting(self, kind: type[Settings], option: Option) -> Any:
        return self.parameters.setting(kind, option)

    def _bind(self, control: Control, name: str, stored: Callable[[], Any]) -> None:
        def show() -> None:
            if control.read() != (value := stored()):
                control.write(value)

        self.on(control.widget, control.signal, lambda: self.parameters.set(name, control.read()))
        self.mirror(show)

    def _showAction(self, action: Action) -> None:
        running = action is self._running
        try:
            missing = "" if running else action.missing()
        except InputError as error:
            missing = str(error)
        action.button.text = _("Stop") if running else action.text
        action.button.enabled = running or not (missing or self._running)
        if action.hint:
            action.hint.text = missing or ("" if action.button.enabled else _("Wait for the running job, or stop it."))
            action.hint.visible = not action.button.enabled

    def _showProgress(self, step: str, done: float) -> None:
        self.ui.progressBar.format = f"{translate(CONTEXT, step) or _('Starting')}  %p%"
        self.ui.progressBar.value = round(done * 100)

    def showError(self, error: Exception) -> None:
        if isinstance(error, InputError):
            self.say(str(error), error=True)
        elif isinstance(error, OSError):
            text = _("A file could not be written or read: {cause}. Check the folder's permissions and free space.")
            self.say(text.format(cause=error.strerror), error=True)
        else:
            logging.error("%s failed", self.moduleName, exc_info=error)
            text = _("This failed unexpectedly: {cause}\nPlease report it, with the details from View > Error Log.")
            self.say(text.format(cause=(str(error).strip() or repr(error)).splitlines()[-1]), error=True)

    def _prepare(self) -> None:
        if self._entered:
            with self.reporting():
                self.runner.prepare(self.workModule)

    def _failed(self, error: Exception) -> None:
        self.showError(error)
        self.refresh()
        self._sceneTimer.start()

    def _stop(self, message: str) -> None:
        self.runner.stop()
        self.say(message)
        self.refresh()
        self._sceneTimer.start()

    def _sceneBusy(self, *event: Any) -> None:
        """A selector whose node goes away picks another, which must not become the user's choice."""
        self._deaf += 1

    def _batchEnded(self, *event: Any) -> None:
        """Selectors have just been refilled, and must show the choice again before they report their own."""
        self._sceneIdle()
        self.refresh()

    def _sceneIdle(self, *event: Any) -> None:
        self._deaf = max(0, self._deaf - 1)
        if self.runner.task and self.runner.task.orphaned:
            self._stop(_("Stopped, because an input was deleted."))
        self._sceneTimer.start()

    def _nodeAdded(self, *event: Any) -> None:
        self._sceneTimer.start()

    def _sceneClosing(self, *event: Any) -> None:
        self._stop("")

    def _sceneSettled(self) -> None:
        if self._deaf:
            return
        if (node := self.logic.getParameterNode()) is not self.parameters.node:
            self.removeObservers(self.refresh)
            self.parameters = Record(node)
            self.addObserver(node, "ModifiedEvent", self.refresh)
        with self.reporting():
            self.sceneChanged()
        self.refresh()
