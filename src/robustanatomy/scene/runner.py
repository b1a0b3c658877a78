"""A panel's background work, watched from a timer."""

from collections.abc import Callable
from typing import Any

import qt

from .jobs import Job
from .tasks import Task

POLL_MS = 30  # unnoticeable both as a delay and as a load


class Runner:
    """Runs one task at a time in a child process, and finishes it in the event loop."""

    def __init__(self, on_progress: Callable[[str, float], None], on_error: Callable[[Exception], None]) -> None:
        self.task: Task | None = None
        self._on_progress, self._on_error = on_progress, on_error
        self._timer = qt.QTimer()
        self._timer.interval = POLL_MS
        self._timer.connect("timeout()", self._poll)

    def start(self, task: Task, then: Callable[[Any], None]) -> None:
        """Drop the running task, if any. `then` gets the new one's result."""
        self.stop()
        self._job, self._then = Job(task.work), then
        self.task = task
        self._timer.start()

    def stop(self) -> None:
        if self.task:
            self.task = None
            self._timer.stop()
            self._job.close()

    def _poll(self) -> None:
        if not (task := self.task):
            return
        if self._job.running():
            self._on_progress(self._job.step, self._job.done)
            return
        try:
            try:
                outcome = self._job.result()
            finally:
                self.stop()
            self._then(task.finish(outcome))
        except Exception as error:
            self._on_error(error)
