from collections.abc import Callable
from functools import partial
from typing import Any

from slicer.i18n import tr as _

from robustanatomy.io import CineChoices
from robustanatomy.motion import METHODS, MotionSettings
from robustanatomy.scene.background.tasks import Run
from robustanatomy.scene.interface.forms import Control, set_items, set_paragraphs, set_rows
from robustanatomy.scene.interface.panel import Panel
from robustanatomy.scene.nodes import OUTPUT, Node, nodes_of
from robustanatomy.scene.tables import show_chart
from robustanatomy.scene.views import leave_our_layout

from . import Display, Work
from .Inputs import isCine
from .Logic import LongitudinalDecompositionLogic
from .Result import MotionResult

FRAME_SHOWN = -1  # the value of drawnOnBox that means it
MOST_INTERRUPTIONS = 5  # that the panel has room for


class LongitudinalDecompositionWidget(Panel):
    logicClass = LongitudinalDecompositionLogic
    workModule = Work.__name__

    def build(self) -> None:
        ui = self.ui
        self.bindNode(ui.cineSelector, "cine", _isInput)
        self.bindNode(ui.regionSelector, "region")
        self.bindSettings(MotionSettings, ui.inputSection, ui.advancedSection)
        titles = {"paper": _("paper (Law, Siu and Lui)"), "displacement": _("displacement (the paper's baseline)")}
        for method, title in titles.items():
            ui.MotionSettings_method.setItemText(METHODS.index(method), title)
        self.bindSettings(CineChoices, ui.advancedSection, ui.advancedSection, only="keep_overlays")
        self.on(ui.sampleButton, "clicked()", self.logic.loadSample)
        decompose, compare = (partial(self._decompose, start) for start in (self.logic.decompose, self.logic.compare))
        self.addJob(ui.applyButton, decompose, self._adopt, self._noCine, ui.applyHint, early=self._adopt)
        self.addJob(ui.compareButton, compare, self._adopt, self._noCine, early=self._adopt)

        self.bindResult(ui.resultSelector, MotionResult, Display.show)
        self.onRow(ui.eventTable, lambda row: Display.goToEvent(self.need(MotionResult), row))
        self.onRow(ui.cycleTable, self._cycleChosen)
        self.on(ui.overlayBox, "currentIndexChanged(int)", self._overlayChosen)
        for name, box in self._switches().items():
            self.on(box, "toggled(bool)", partial(self._switched, name))
        self._addResultJob(ui.strainButton, self.logic.mapStrain, self._mapped, self._cannotMap)
        self._addResultJob(ui.stabiliseButton, self.logic.stabilise, self._stabilised, self._cannotStabilise)
        self.bindCharts(ui.chartBox, MotionResult)
        self.addAction(ui.showButton, lambda: Display.show(self.need(MotionResult)), self._noResult)
        self.addReportExport(ui.reportButton, MotionResult)

        self.bindNode(ui.drawingSelector, "drawing", lambda node: not node.GetAttribute(OUTPUT))
        self.bind(Control.of(ui.drawnOnBox, "value", "valueChanged(int)"), "drawnOn", FRAME_SHOWN)
        self._addResultJob(ui.carryButton, self._carry, self._carried, self._cannotCarry, ui.carryHint)
        self.mirror(self._showResult)

    def sceneChanged(self) -> None:
        self.chooseNewest("cine", list(filter(_isInput, nodes_of(*self.ui.cineSelector.nodeTypes))))
        Display.keepEditorOnOriginal()
        if Display.isAbandoned() and not (self.chosen(MotionResult) or self.runner.task):
            if results := MotionResult.all():
                self._adopt(results[-1])
            else:
                leave_our_layout()

    def enter(self) -> None:
        super().enter()
        with self.reporting():
            if Display.isShown() and (result := self.chosen(MotionResult)):
                Display.show(result)  # the Segment Editor puts its source volume into every view

    def _addResultJob(self, button: Any, start: Callable, then: Callable[[MotionResult], None], *rest: Any) -> None:
        """The user may choose another result while the job runs."""

        def begin(run: Run) -> None:
            self._workingOn = self.need(MotionResult)
            start(self._workingOn, run=run)

        self.addJob(button, begin, lambda nodes: then(self._workingOn), *rest)

    def _noCine(self) -> str:
        return "" if self.parameters.reference("cine") else _("Choose a cine, or press Load sample.")

    def _noResult(self) -> str:
        return "" if self.chosen(MotionResult) else _("Press Apply first.")

    def _cannotMap(self) -> str:
        return self._noResult() or (_("Strain is mapped.") if self.need(MotionResult).reference("stretch") else "")

    def _cannotStabilise(self) -> str:
        return self._noResult() or (_("It is done.") if self.need(MotionResult).reference("stabilised") else "")

    def _cannotCarry(self) -> str:
        drawn = self.parameters.reference("drawing")
        return self._noResult() or ("" if drawn else _("Draw on any frame of the original, and choose that node here."))

    def _decompose(self, start: Callable, run: Run) -> None:
        cine, region = self.parameters.reference("cine"), self.parameters.reference("region")
        keep = self.parameters.settings(CineChoices).keep_overlays
        start(cine, self.parameters.settings(MotionSettings), region, keepOverlays=keep, run=run)
        if not self.chosen(MotionResult):
            Display.showWaiting(cine)

    def _adopt(self, result: MotionResult) -> None:
        self.choose(result)
        Display.show(result)
        self.refresh()

    def _change(self, result: MotionResult, name: str, value: Any) -> None:
        result.set(name, value)
        self._adopt(result)

    def _cycleChosen(self, row: int) -> None:
        result = self.need(MotionResult)
        result.browser.SetPlaybackActive(False)
        result.browser.SetSelectedItemNumber(max(0, round(_cycles(result)[row]["start_frame"])))

    def _switches(self) -> dict[str, Any]:
        return {"grid": self.ui.gridBox, "envelope": self.ui.envelopeBox}

    def _switched(self, name: str) -> None:
        self._change(self.need(MotionResult), name, self._switches()[name].checked)

    def _overlays(self) -> dict[str, str]:
        result = self.chosen(MotionResult)
        mapped = {role: title for role, title in Display.overlayTitles().items() if result and result.reference(role)}
        return mapped | {"none": _("None")} if result else {}

    def _overlayChosen(self) -> None:
        self._change(self.need(MotionResult), "overlay", list(self._overlays())[self.ui.overlayBox.currentIndex])

    def _mapped(self, result: MotionResult) -> None:
        self._change(result, "overlay", "volume_change" if result.isVolume else "area_change")

    def _stabilised(self, result: MotionResult) -> None:
        self._change(result, "overlay", "stabilised")

    def _carry(self, result: MotionResult, run: Run) -> None:
        frame = self.parameters.get("drawnOn", FRAME_SHOWN)
        self._drawing: Node = self.parameters.reference("drawing")
        self.logic.carry(result, self._drawing, None if frame == FRAME_SHOWN else frame, run=run)

    def _carried(self, result: MotionResult) -> None:
        self._adopt(result)
        self._drawing.SetDisplayVisibility(False)  # it stays on its one frame, and would look like a second contour
        show_chart(result.charts[-1])

    def _showResult(self) -> None:
        ui, result = self.ui, self.chosen(MotionResult)
        set_paragraphs(ui.findingLabel, _summary(result) if result else "")
        set_paragraphs(ui.scopeLabel, _scope(result) if result else "")
        set_rows(ui.eventTable, (_eventRow(event, result.get("unit")) for event in result.events) if result else ())
        ui.eventTable.visible = bool(not result or result.events)
        cycles = _cycles(result) if result else []
        set_rows(ui.cycleTable, (_cycleRow(row, result.get("unit")) for row in cycles) if result else ())
        ui.cycleSection.visible = bool(cycles)
        overlays, shown = self._overlays(), result and result.get("overlay", "heat")
        set_items(ui.overlayBox, list(overlays.values()), list(overlays).index(shown) if shown in overlays else 0)
        for name, box in self._switches().items():
            box.checked = bool(result and result.get(name))
        set_rows(ui.rangeTable, (_rangeRow(row, result.get("unit")) for row in result.ranges) if result else ())
        ui.rangeTable.visible = bool(result and result.ranges)
        ui.envelopeBox.enabled = bool(result and result.envelopes)
        for widget in (ui.eventTable, ui.cycleTable, ui.gridBox, ui.playWidget, ui.seekWidget):
            widget.enabled = bool(result and result.isComplete)
        browser = result and result.reference("browser")
        for widget in (ui.playWidget, ui.seekWidget):
            widget.setMRMLSequenceBrowserNode(browser)
        self.removeObservers(self._frameChanged)
        if browser:
            self.addObserver(browser, "ModifiedEvent", self._frameChanged)

    def _frameChanged(self, browser: Node, event: str) -> None:
        if (result := self.chosen(MotionResult)) and result.reference("browser") is browser:
            result.followBrowser()


def _isInput(node: Node) -> bool:
    return isCine(node) and not node.GetAttribute(OUTPUT)


def _summary(result: MotionResult) -> str:
    rates = ", ".join(f"{rate:.0f}" for rate in result.get("rates"))
    tracked = _("Tracked as a volume.") if result.isVolume else _("Tracked slice by slice.")
    frames = _("The reference frame is {reference}, and the zero of strain is frame {zero}.")
    own = [
        result.finding,
        *([_("Cycles a minute: {rates}.").format(rates=rates)] if rates else []),
        *([tracked] if result.isVolume or len(result.get("slices")) > 1 else []),
        frames.format(reference=result.referenceFrame, zero=result.zeroFrame),
        *([_("The pixel spacing is unknown; set it under Advanced.")] if result.get("unit") != "mm" else []),
        *([_("The frame time is unknown; set it under Advanced.")] if not result.get("times") else []),
    ]
    beside = [_("The paper's method: {finding}").format(finding=result.published.finding)] if result.published else []
    return "\n\n".join([" ".join(own), *beside])


def _scope(result: MotionResult) -> str:
    breaks = [
        _("Frames {first_frame}-{last_frame}: {description}.").format(**one) for one in result.get("interruptions", [])
    ]
    if len(breaks) > MOST_INTERRUPTIONS:
        breaks[MOST_INTERRUPTIONS:] = [_("The report lists the others.")]
    return "\n".join([" ".join(result.get("scope", [])), *breaks])


def _cycles(result: MotionResult) -> list[dict[str, Any]]:
    """Of the volume, or of the slice that is shown first."""
    return [row for row in result.get("cycles", []) if row["slice"] in (None, result.get("focus")[0])]


def _cycleRow(row: dict[str, Any], unit: str) -> tuple[str, ...]:
    if row["start_s"] is None:
        when = f"{row['start_frame']:.1f}", _("{count:.1f} frames").format(count=row["length_frames"])
    else:
        when = f"{row['start_s']:.2f} s", f"{row['length_s']:.2f} s"
    return str(row["rhythm"]), str(row["cycle"]), *when, f"{row[f'depth_{unit}']:.1f} {unit}", _("odd") * row["odd"]


def _eventRow(event: dict[str, Any], unit: str) -> tuple[str, ...]:
    what = (_("{event} (doubtful)") if event.get("doubtful") else "{event}").format(event=event["description"])
    frames = f"{event['first_frame']}-{event['last_frame']}"
    peak = str(event["peak_frame"]) if event["peak_s"] is None else f"{event['peak_s']:.2f} s"
    return what, frames, peak, f"{event['size']:.1f} {unit}", f"{event['score']:.1f}"


def _rangeRow(row: dict[str, Any], unit: str) -> tuple[str, ...]:
    name = (_("{name} (doubtful)") if row["doubtful"] else "{name}").format(name=row["name"])
    swept = row[f"envelope_{unit}3"]
    envelope = "" if swept is None else f"{swept / 1000:.1f} ml" if unit == "mm" else f"{swept:,.0f} {unit}³"
    return name, *(f"{row[f'range_{axis}_{unit}']:.1f} {unit}" for axis in "ras"), envelope
