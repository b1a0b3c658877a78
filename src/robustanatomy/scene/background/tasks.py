"""A Logic's long operation in two halves: work on arrays, which may run elsewhere, then filling the scene."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...progress import silent
from ..nodes import Node, all_or_nothing
from .jobs import Job, completed


@dataclass(frozen=True)
class Task:
    work: partial  # of a picklable function that takes progress=, and knows nothing of MRML
    # Puts what work returned into the scene. A long fill is a generator, which lets the window respond wherever it
    # yields. It must leave the scene alone until after its last yield.
    fill: Callable[[Any], Any]
    inputs: tuple[Node | None, ...] = ()  # the task is dropped if one of them is deleted

    def steps(self, outcome: Any) -> Generator[None, None, Any]:
        result = self.fill(outcome)
        return (yield from result) if isinstance(result, Generator) else result

    def finish(self, outcome: Any) -> Any:
        with all_or_nothing():
            return completed(self.steps(outcome))


Run = Callable[[Task], Any]


def run_here(task: Task) -> Any:
    """The Run for scripts: wait for the result, and return it. Panels pass a Runner's instead."""
    return task.finish(task.work(progress=silent))


def run_in_child(task: Task) -> Any:
    """Wait for a child process, as a panel starts it. Self-tests show with it that this works."""
    with closing(Job(task.work)) as job:
        return task.finish(job.result())
