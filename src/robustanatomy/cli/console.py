"""What the user sees: a bar on a terminal, one closing line, and one message for a failure."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import TextIO

from ..errors import InputError
from ..progress import Progress, silent

DONE, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130  # exit statuses


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm

    layout = "{percentage:3.0f}% |{bar:30}| {elapsed} {desc}"
    with tqdm(total=1.0, bar_format=layout, leave=False, miniters=0) as bar:

        def show(step: str, done: float) -> None:
            bar.set_description_str(_printable(step), refresh=False)
            bar.update(min(done, 1.0) - bar.n)

        yield show


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """ITK, VTK and the codecs print their own complaints, which bury ours and may quote a header. -W shows them."""
    stream: TextIO = sys.stderr
    if sys.warnoptions or sys.stderr is not sys.__stderr__:
        yield
        return
    stream.flush()
    with (
        os.fdopen(os.dup(2), "w", 1, stream.encoding) as ours,
        Path(os.devnull).open("wb") as nowhere,
        redirect_stderr(ours),
        warnings.catch_warnings(action="ignore"),
    ):
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(ours.fileno(), 2)


def say(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    print(_printable(text).encode(encoding, "backslashreplace").decode(encoding), file=stream)


def complain(text: str) -> None:
    say(f"robustanatomy: {text}", sys.stderr)


def explain(error: BaseException) -> str:
    if isinstance(error, InputError) or type(error) is ConnectionError:  # the latter is from a cluster
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Crop the input, or use a larger machine."
    if isinstance(error, OSError):
        return f"{error.strerror or error}. Check that the output's disk has room and can be written to."
    return f"A fault in RobustAnatomy ({type(error).__name__}: {error}). Please report it."


def _printable(text: str) -> str:
    """A file's name must not steer the terminal."""
    return "".join(" " if ord(letter) < 32 or 127 <= ord(letter) < 160 else letter for letter in text)
