"""A panel's background work, watched from a timer."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from .jobs import WAITING, Job, Steps
from .tasks import POLL_MS, Task, take_turn

Then = Callable[[Any], None]


class Runner:
    """Runs one task at a time in a child process, and finishes it in the event loop."""

    def __init__(self, on_progress: Callable[[str, float], None], on_error: Callable[[Exception], None]) -> None:
        self.task: Task | None = None
        self._running: tuple[Job, Steps] | None = None
        self._spare: Job | None = None
        self._on_progress, self._on_error = on_progress, on_error
        self._timer = qt.QTimer()
        self._timer.interval = POLL_MS
        self._timer.connect("timeout()", self._tick)

    def prepare(self, module: str) -> None:
        """Start a process for the next task of this module, so that the user does not wait for its imports."""
        if not (self._spare or self.task):
            self._spare = Job(module)

    def release(self) -> None:
        spare, self._spare = self._spare, None
        if spare:
            spare.close()

    def start(self, task: Task, then: Then, early: Then | None = None) -> None:
        """Drop the running task, if any. `then` gets the new one's result, and `early` any that is still filling."""
        self.stop()
        module = task.work.func.__module__
        if self._spare and not (self._spare.alive and self._spare.module == module):
            self.release()
        job, self._spare = self._spare or Job(module), None
        self._running, self._then, self._early, self.task = (job, task.steps(job.receive)), then, early, task
        try:
            job.start(task.work)
        except BaseException:
            self.stop()
            raise
        self._timer.start()

    def stop(self) -> None:
        self._timer.stop()
        running, self.task, self._running = self._running, None, None
        for part in reversed(running or ()):
            part.close()

    def _tick(self) -> None:
        if not self._running:
            return
        job, steps = self._running
        try:
            ended, news = take_turn(steps)
            if ended:
                self.stop()
                self._then(news)
            elif news is WAITING:
                self._on_progress(job.step, job.done)
            elif news is None:
                self._on_progress(_("Filling the scene"), job.done)
            elif self._early:
                self._early(news)
        except Exception as error:
            self.stop()
            self._on_error(error)
