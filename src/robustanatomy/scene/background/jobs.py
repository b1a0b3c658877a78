"""Work in a child process. Python threads starve in Slicer, whose event loop keeps the interpreter lock."""

import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Generator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import child

# The library spreads its work over the cores itself, and Slicer has no threadpoolctl to hold BLAS back.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "VECLIB_MAXIMUM_THREADS": "1", "PYTHONUTF8": "1"}
WAITING = object()  # yielded by steps that have nothing to do until the child has got further
Steps = Generator[Any, None, Any]


class Job:
    """A process that imports a module, and then does one piece of its work. Call close when it is over, or to stop."""

    def __init__(self, module: str) -> None:
        self.module, self.step, self.done = module, "", 0.0
        self._pid: int | None = None
        self._bytes_read = self._parts_read = 0
        with ExitStack() as files:
            scratch = tempfile.TemporaryDirectory(prefix="robustanatomy-", ignore_cleanup_errors=True)
            self._folder = Path(files.enter_context(scratch))
            (self._folder / child.PROGRESS).touch()
            # Not in the folder, which Windows would not let the child remove while its own output is open there.
            self._errors = files.enter_context(tempfile.TemporaryFile())
            self._process: Any = subprocess.Popen(
                [sys.executable, child.__file__, self._folder, module, *map(_import_root, (__name__, module))],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=self._errors,
                stderr=self._errors,
                env=os.environ | ENVIRONMENT,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                start_new_session=True,  # a signal to Slicer's whole group leaves the child to tidy up
            )
            self._files = files.pop_all()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def start(self, work: partial) -> None:
        """Have the child call work(progress=...)."""
        with (self._folder / child.REQUEST).open("wb") as request:
            pickle.dump(work, request, pickle.HIGHEST_PROTOCOL)
        with suppress(OSError):  # it has died, and receive will say why
            self._process.stdin.write(b"!")

    def receive(self) -> Steps:
        """Steps to what the work returns, or to the next thing that it yields. They raise what went wrong."""
        path = self._folder / child.PART.format(self._parts_read)
        while not path.exists():
            if not self.alive:
                self._errors.seek(0)
                errors, status = self._errors.read().decode(errors="replace"), self._process.returncode
                cause = f"The process ended with status {status}, perhaps for lack of memory or disk."
                raise RuntimeError(f"{errors}\n{cause}")
            self._read_progress()
            yield WAITING
        self._read_progress()
        self._parts_read += 1
        with path.open("rb") as file:
            rest, sizes, pieces = pickle.load(file)
            buffers = [np.zeros(size, np.uint8) for size in sizes]
            for number, piece in pieces:
                file.readinto(buffers[number][piece].data)
                yield
        with suppress(PermissionError):  # a virus scanner has it open; it goes with the folder
            path.unlink()
        if isinstance(part := pickle.loads(rest, buffers=buffers), Exception):
            raise part
        return part

    def close(self) -> None:
        # PythonSlicer is a launcher, so the interpreter is ended by its own number. Closing the pipe ends it too, but
        # only once it lets go of the interpreter lock.
        if self.alive:
            with suppress(OSError):
                self._read_progress()
                if self._pid:
                    os.kill(self._pid, signal.SIGTERM)
        self._process.stdin.close()
        self._process.wait()
        self._files.close()

    def _read_progress(self) -> None:
        with (self._folder / child.PROGRESS).open("rb") as log:
            log.seek(self._bytes_read)
            whole_lines = [line for line in log if line.endswith(b"\n")]
        if whole_lines:
            self._bytes_read += sum(map(len, whole_lines))
            self._pid, self.step, self.done = json.loads(whole_lines[-1])


def completed(steps: Steps) -> Any:
    """What a generator returns when nothing needs doing between its steps."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def _import_root(module: str) -> Path:
    """The folder that the child needs on its path to import this module, since Slicer adds it at run time."""
    return Path(str(sys.modules[module].__file__)).parents[module.count(".")]
