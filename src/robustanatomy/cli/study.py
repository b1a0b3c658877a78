"""One job for each of many inputs: a bad case stops no other, and a rerun skips what is finished."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from ..errors import InputError, concerning
from ..io.cases.cohorts import CaseFiles
from ..io.outputs.folder import OutputFolder, OutputSet
from ..io.paths import reading
from ..io.writing import write_table, write_text
from ..parallel import run_all
from ..progress import Progress, portion, silent
from ..report.html import count
from ..report.study import StudyEntry, linked_to_index, study_page
from .cluster import ClusterMap, mapper_for
from .console import BAD_INPUT, DONE, FAILED, complain, explain, progress_bar, say
from .processes import process_map

TABLE, INDEX = "study.csv", "index.html"


@dataclass(frozen=True)
class CaseSummary:
    """What a study keeps of a case. It is stored as JSON, so that a rerun has it too."""

    finding: str
    columns: dict[str, Any] = field(default_factory=dict)
    page: str = ""  # relative to the output folder
    thumbnail: str = ""
    scores: dict[str, float] = field(default_factory=dict)  # for the index, which has the lowest first


class CaseWork(Protocol):
    """A command's work on one case. It is pickled for a cluster, so its paths are absolute."""

    def other_inputs(self, case: CaseFiles) -> list[Path | None]: ...

    def outputs(self, case: CaseFiles) -> list[str]: ...

    def compute(self, case: CaseFiles, progress: Progress) -> Callable[[Path], CaseSummary]:
        """What is returned writes the files into a folder."""


@dataclass(frozen=True)
class Outcome:
    case: CaseFiles
    result: CaseSummary
    status: int = DONE
    skipped: bool = False
    complaint: str = ""  # for the terminal, with whole paths


@dataclass(frozen=True)
class Study:
    command: str
    work: CaseWork
    folder: OutputFolder

    def job(self, case: CaseFiles) -> OutputSet:
        return self.folder.job(self.command, str(case.path.resolve()), self.work.outputs(case)[0])

    def run_case(self, case: CaseFiles, progress: Progress = silent) -> Outcome:
        job = self.job(case)
        with reading(case.path, "readable"):
            fingerprint = self.folder.fingerprint([*case.sources, *self.work.other_inputs(case)], self.work)
        if summary := job.finished(fingerprint):
            return Outcome(case, CaseSummary(**summary), skipped=True)
        job.check(self.work.outputs(case))
        with concerning(case.path):
            write = self.work.compute(case, progress)
        summary = {}
        with job.writing(fingerprint, summary) as draft:
            result = write(draft)
            if depth := result.page.count("/"):  # a case on its own has its page at the top
                page = (draft / result.page).read_text(encoding="utf-8")
                write_text(draft / result.page, linked_to_index(page, "../" * depth + INDEX))
            summary.update(vars(result))
        return Outcome(case, result)

    def attempt(self, case: CaseFiles, progress: Progress = silent) -> Outcome:
        try:
            return self.run_case(case, progress)
        except Exception as error:
            return _failure(case, error)

    def run(self, cases: Sequence[CaseFiles], scheduler: str | None, in_turn: bool = False) -> list[Outcome]:
        """In turn suits work that spreads each case over the cores itself, and holds one case in memory."""
        if len(cases) > 1:
            self.folder.job(self.command).check([TABLE, INDEX])
        with progress_bar() as progress, mapper_for(scheduler, progress, _lost) as mapper:
            if isinstance(mapper, ClusterMap):
                return run_all(self.attempt, map(_absolute, cases), "Cases", progress, mapper)
            if len(cases) == 1:
                return [self.run_case(cases[0], progress)]
            if not in_turn:
                return run_all(self.attempt, cases, "Cases", progress, process_map)
            shares = (portion(progress, n / len(cases), (n + 1) / len(cases)) for n in range(len(cases)))
            return list(map(self.attempt, cases, shares))

    def close(self, outcomes: Sequence[Outcome], finding: str, subject: str, settings: Mapping[str, str]) -> int:
        """Write the table and the index of several cases, and say how it went. The finding is that of them all."""
        failed = [outcome for outcome in outcomes if outcome.status]
        for outcome in failed:
            complain(outcome.complaint)
        skipped = sum(outcome.skipped for outcome in outcomes)
        if len(outcomes) > 1:
            finding += f" {count(len(failed), 'case')} failed." if failed else ""
            self._write_index(outcomes, finding, subject, settings)
            earlier = f" Skipped {skipped} already finished." if skipped else ""
            say(f"{finding}{earlier} Wrote {self.folder.root / INDEX} and the files beside it.")
        elif not failed:
            result, verb = outcomes[0].result, "Already finished:" if skipped else "Wrote"
            say(f"{result.finding} {verb} {self.folder.root / result.page} and the files beside it.")
        return min((outcome.status for outcome in failed), default=DONE)

    def _write_index(
        self, outcomes: Sequence[Outcome], finding: str, subject: str, settings: Mapping[str, str]
    ) -> None:
        rows, entries = [], []
        for outcome in outcomes:
            case, result = outcome.case, outcome.result
            status = "failed" if outcome.status else "done"
            rows.append({"case": case.name, "status": status, **result.columns, "finding": result.finding})
            shown = (result.page, result.thumbnail, result.scores)
            entries.append(StudyEntry(case.name, result.finding, bool(outcome.status), *shown))
        columns = [name for row in rows for name in row if name != "finding"]
        index, keys = self.folder.job(self.command), [self.job(outcome.case).key for outcome in outcomes]
        done = {key for key, outcome in zip(keys, outcomes, strict=True) if not outcome.status}
        earlier = set(index.summary.get("cases", ()))
        # Without a case in common, the earlier run was another study.
        for key in ({*keys, *earlier} if earlier & {*keys} else {*keys}) - done:
            OutputSet(self.folder, key).withdraw()
        with index.writing(summary={"cases": keys}) as draft:
            write_table(draft / TABLE, rows, columns)
            write_text(draft / INDEX, study_page(subject, finding, entries, settings))


def _absolute(case: CaseFiles) -> CaseFiles:
    reference, members = case.reference and case.reference.absolute(), tuple(map(Path.absolute, case.members))
    return replace(case, path=case.path.absolute(), reference=reference, members=members)


def _failure(case: CaseFiles, error: BaseException) -> Outcome:
    """Folders are often named after patients, so the finding, which is meant to be sent, has the file's name alone."""
    if isinstance(error, InputError):
        finding = str(InputError(error.cause, error.remedy, Path(error.source).name))
        return Outcome(case, CaseSummary(finding), BAD_INPUT, complaint=str(error))
    return Outcome(case, CaseSummary(explain(error)), FAILED, complaint=f"{case.path}: {explain(error)}")


def _lost(case: CaseFiles) -> Outcome:
    finding = "Every worker that tried it died. Give them more memory."
    return Outcome(case, CaseSummary(finding), FAILED, complaint=f"{case.path}: {finding}")
