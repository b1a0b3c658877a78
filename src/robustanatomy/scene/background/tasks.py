"""A Logic's long operation in two halves: work on arrays in a child process, and filling the scene."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from inspect import isgeneratorfunction
from typing import Any

import slicer
from slicer.i18n import tr as _

from ...errors import InputError
from ..nodes import Node, all_or_nothing
from .jobs import WAITING, Job, Steps

POLL_MS = 10  # unnoticeable both as a delay and as a load
TURN_S = 0.1  # of filling the scene, before the window gets its turn
Receive = Callable[[], Steps]


@dataclass(frozen=True)
class Task:
    work: partial  # of a picklable function that takes progress=, and knows nothing of MRML
    # Puts what work returned into the scene. Work that yields its outcome in parts is filled from a Receive instead.
    # A long fill is a generator, which lets the window respond wherever it yields, and may yield a result that is fit
    # to show already. If it is closed, it must take out the nodes that it has added.
    fill: Callable[[Any], Any]
    inputs: tuple[Node | None, ...] = ()  # the task is dropped if one of them is deleted

    @property
    def orphaned(self) -> bool:
        return not all(slicer.mrmlScene.IsNodePresent(node) for node in self.inputs if node)

    def steps(self, receive: Receive) -> Steps:
        result = self.fill(receive if isgeneratorfunction(self.work) else (yield from receive()))
        return (yield from result) if isinstance(result, Generator) else result


Run = Callable[[Task], Any]


def take_turn(steps: Steps) -> tuple[bool, Any]:
    """Whether the steps have ended, and their result or else what they last yielded."""
    deadline = time.monotonic() + TURN_S
    with all_or_nothing():
        try:
            while (news := next(steps)) is None and time.monotonic() < deadline:
                pass
        except StopIteration as end:
            return True, end.value
    return False, news


def run_and_wait(task: Task) -> Any:
    """The Run for scripts, which keeps the window alive meanwhile. Panels pass a Runner's instead."""
    with closing(Job(task.work.func.__module__)) as job, closing(task.steps(job.receive)) as steps:
        job.start(task.work)
        while True:
            ended, news = take_turn(steps)
            if ended:
                return news
            if news is WAITING:
                time.sleep(POLL_MS / 1000)
            slicer.app.processEvents()
            if task.orphaned:
                raise InputError(_("an input was deleted while the job ran"), _("Run it again"))
