"""Processes that read meshes, so that a file that crashes VTK costs one of them and not the user's work."""

import atexit
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...errors import InputError
from ..paths import DAMAGED, native, suffix
from . import reader_program

PATIENCE_S, SLOWEST_BYTES_PER_S = 30, 200_000  # a reader that takes longer is going round in circles
_idle: list[Any] = []  # starting one takes longer than reading most meshes
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # or two processes would take each other's answers


def read_apart(path: Path, unstructured: bool) -> tuple:
    """What reader_program answers."""
    request = (
        native(path.absolute()),
        suffix(path),
        unstructured,
        PATIENCE_S + path.stat().st_size / SLOWEST_BYTES_PER_S,
    )
    process, answer = _take(), None
    try:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
    finally:
        if answer:
            _idle.append(process)
        else:
            _end(process)
    if not answer:
        raise InputError("it is damaged, cut short or not a surface mesh", DAMAGED)
    return answer


def _take() -> Any:
    with suppress(IndexError):
        while (process := _idle.pop()).poll() is not None:
            _end(process)
        return process
    return _started()


def _started() -> Any:
    process: Any = subprocess.Popen(
        [sys.executable, "-P", reader_program.__file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    try:
        pickle.load(process.stdout)
    except EOFError as error:
        _end(process)
        raise ImportError(f"{sys.executable} could not load VTK to read meshes") from error
    return process


def _end(process: Any) -> None:
    process.kill()
    process.communicate()


@atexit.register
def end_readers() -> None:
    while _idle:
        _end(_idle.pop())
