"""Going through the proposed repairs."""

from typing import Any

from slicer.i18n import tr as _

from robustanatomy.scene.background.tasks import Run
from robustanatomy.scene.interface.forms import set_rows
from robustanatomy.scene.interface.panel import Panel
from robustanatomy.shape import RepairSettings

from . import Display
from .CohortTab import CohortTab
from .Review import Review


class ReviewTab:
    def __init__(self, panel: Panel, cohort: CohortTab) -> None:
        self.panel, self.ui, self.cohort = panel, panel.ui, cohort
        ui = self.ui
        panel.addJob(ui.reviewButton, self._start, self._finished, cohort.missing, ui.reviewHint)
        panel.bindResult(ui.reviewSelector, Review, lambda review: self._goTo(review.rankShown))
        panel.onRow(ui.reviewTable, self._goTo)
        panel.onRow(ui.changeTable, lambda row: Display.showChange(panel.need(Review), row))
        panel.addAction(ui.acceptButton, lambda: self._decide(accept=True), self._nothingToDecide)
        panel.addAction(ui.rejectButton, lambda: self._decide(accept=False), self._nothingToDecide)
        panel.addAction(ui.correctButton, self._correct, self._nothingToCorrect)
        panel.addReportExport(ui.reviewReportButton, Review)
        panel.mirror(self._show)

    def _start(self, run: Run) -> None:
        self.panel.logic.review(*self.cohort.source, self.panel.parameters.settings(RepairSettings), run=run)

    def _finished(self, review: Review) -> None:
        self.panel.choose(review)
        self._goTo(0)

    def _goTo(self, rank: int) -> None:
        Display.showCase(self.panel.need(Review), rank)
        self.panel.refresh()

    def _decide(self, *, accept: bool) -> None:
        review = self.panel.need(Review)
        cases, rank = review.cases, review.rankShown
        review.decide(cases[rank]["name"], accept=accept)
        self._goTo(next((later for later in range(rank + 1, len(cases)) if cases[later]["changes"]), rank))

    def _correct(self) -> None:
        count = len(self.panel.logic.createCorrected(self.panel.need(Review)))
        text = _("{count} corrected cases are in a new folder of the Data module. Click an eye there to see one.")
        self.panel.say(text.format(count=count))

    def _nothingToDecide(self) -> str:
        review = self.panel.need(Review)
        return "" if review.cases[review.rankShown]["changes"] else _("This case needs no repair.")

    def _nothingToCorrect(self) -> str:
        return "" if self.panel.need(Review).ranksToCorrect() else _("There is no repair to apply.")

    def _show(self) -> None:
        review = self.panel.chosen(Review)
        cases, decisions = (review.cases, review.decisions) if review else ([], {})
        self.ui.reviewFinding.text = review.finding if review else ""
        set_rows(self.ui.reviewTable, (_caseRow(case, decisions.get(case["name"])) for case in cases))
        set_rows(self.ui.changeTable, map(_changeRow, cases[review.rankShown]["changes"] if review else ()))
        if review:
            self.ui.reviewTable.selectRow(review.rankShown)


def _caseRow(case: dict[str, Any], accepted: bool | None) -> tuple[str, ...]:
    if not case["changes"]:
        return case["name"], f"{case['suspicion']:.2f}", "", ""
    decision = {None: _("Proposed"), True: _("Accepted"), False: _("Rejected")}[accepted]
    return (
        case["name"],
        f"{case['suspicion']:.2f}",
        _volume(sum(one["volume_mm3"] for one in case["changes"])),
        decision,
    )


def _changeRow(change: dict[str, Any]) -> tuple[str, ...]:
    kinds = {"leak": _("Leak removed"), "island": _("Island removed"), "gap": _("Gap filled"), "hole": _("Hole filled")}
    depth = _("{length} mm").format(length=f"{change['depth_mm']:.1f}")
    return kinds.get(change["kind"], change["kind"]), change["part"], _volume(change["volume_mm3"]), depth


def _volume(mm3: float) -> str:
    return _("{volume} mm³").format(volume=f"{mm3:,.0f}")
