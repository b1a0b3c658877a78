"""Work in a child process. Python threads starve in Slicer, whose event loop keeps the interpreter lock."""

import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Generator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import child

# The library spreads its work over the cores itself, and Slicer has no threadpoolctl to hold BLAS back.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "VECLIB_MAXIMUM_THREADS": "1", "PYTHONUTF8": "1"}
ERRORS = "errors.txt"


class Job:
    """work(progress=...), running in a process of its own. Call close when it is over, or to stop it."""

    def __init__(self, work: partial) -> None:
        self.step, self.done = "", 0.0
        self._pid: int | None = None
        self._bytes_read = 0
        self._scratch = tempfile.TemporaryDirectory(prefix="robustanatomy-", ignore_cleanup_errors=True)
        self._folder = Path(self._scratch.name)
        try:
            self._process = self._launch(work)
        except BaseException:
            self._scratch.cleanup()
            raise

    def running(self) -> bool:
        """Whether the job is still at work. Brings step and done up to date."""
        with (self._folder / child.PROGRESS).open("rb") as log:
            log.seek(self._bytes_read)
            whole_lines = [line for line in log if line.endswith(b"\n")]
        if whole_lines:
            self._bytes_read += sum(map(len, whole_lines))
            self._pid, self.step, self.done = json.loads(whole_lines[-1])
        return self._process.poll() is None

    def result(self) -> Any:
        """Wait for what the work returns, or raise what went wrong."""
        return completed(self.receive())

    def receive(self) -> Generator[None, None, Any]:
        """The same, yielding after each piece that it reads."""
        if status := self._process.wait():
            errors = (self._folder / ERRORS).read_text(encoding="utf-8", errors="replace")
            raise RuntimeError(f"{errors}\nThe process ended with status {status}, perhaps for lack of memory or disk.")
        with (self._folder / child.OUTCOME).open("rb") as file:
            rest, sizes, pieces = pickle.load(file)
            buffers = [np.zeros(size, np.uint8) for size in sizes]
            for number, piece in pieces:
                file.readinto(buffers[number][piece].data)
                yield
        if isinstance(outcome := pickle.loads(rest, buffers=buffers), Exception):
            raise outcome
        return outcome

    def close(self) -> None:
        if self._process.poll() is None and self.running():
            # PythonSlicer is a launcher: ending it would leave the real interpreter at work. One that has
            # not reported yet ends when it finds its folder gone.
            with suppress(OSError):
                os.kill(self._pid or self._process.pid, signal.SIGTERM)
            self._process.wait()
        self._scratch.cleanup()

    def _launch(self, work: partial) -> subprocess.Popen:
        with (self._folder / child.REQUEST).open("wb") as request:
            pickle.dump(work, request, pickle.HIGHEST_PROTOCOL)
        (self._folder / child.PROGRESS).touch()
        roots = [_import_root(module) for module in (__name__, work.func.__module__)]
        with (self._folder / ERRORS).open("wb") as errors:
            return subprocess.Popen(
                [sys.executable, child.__file__, self._folder, *roots],
                stdin=subprocess.DEVNULL,
                stdout=errors,
                stderr=errors,
                env=os.environ | ENVIRONMENT,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )


def completed(steps: Generator[None, None, Any]) -> Any:
    """What a generator returns when nothing needs doing between its steps."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def _import_root(module: str) -> Path:
    """The folder that the child needs on its path to import this module, since Slicer adds it at run time."""
    return Path(str(sys.modules[module].__file__)).parents[module.count(".")]
