"""A panel's background work, watched from a timer."""

import time
from collections.abc import Callable, Generator
from typing import Any

import qt
from slicer.i18n import tr as _

from ..nodes import all_or_nothing
from .jobs import Job
from .tasks import Task

POLL_MS = 20  # unnoticeable both as a delay and as a load
TURN_S = 0.1  # of filling the scene, before the window gets its turn


class Runner:
    """Runs one task at a time in a child process, and finishes it in the event loop."""

    def __init__(self, on_progress: Callable[[str, float], None], on_error: Callable[[Exception], None]) -> None:
        self.task: Task | None = None
        self._job: Job | None = None
        self._filling: Generator[None, None, Any] | None = None
        self._on_progress, self._on_error = on_progress, on_error
        self._timer = qt.QTimer()
        self._timer.interval = POLL_MS
        self._timer.connect("timeout()", self._tick)

    def start(self, task: Task, then: Callable[[Any], None]) -> None:
        """Drop the running task, if any. `then` gets the new one's result."""
        self.stop()
        self._job, self._then, self.task = Job(task.work), then, task
        self._timer.start()

    def stop(self) -> None:
        self._timer.stop()
        job, self.task, self._job, self._filling = self._job, None, None, None
        if job:
            job.close()

    def _tick(self) -> None:
        try:
            if self._filling:
                self._fill(self._filling)
            elif self._job and self._job.running():
                self._on_progress(self._job.step, self._job.done)
            elif self._job and self.task:
                self._filling = _steps(self._job, self.task)
                self._on_progress(_("Filling the scene"), 1)
        except Exception as error:
            self.stop()
            self._on_error(error)

    def _fill(self, steps: Generator[None, None, Any]) -> None:
        deadline = time.monotonic() + TURN_S
        with all_or_nothing():
            try:
                while time.monotonic() < deadline:
                    next(steps)
                return
            except StopIteration as end:
                result = end.value
        self.stop()
        self._then(result)


def _steps(job: Job, task: Task) -> Generator[None, None, Any]:
    return (yield from task.steps((yield from job.receive())))
