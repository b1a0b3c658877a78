"""The one error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_tb

# Bad values end in a ValueError, a failed look-up or bad arithmetic. These kinds mean that the code is wrong.
BUGS = (AssertionError, AttributeError, NameError, NotImplementedError, TypeError)


class InputError(ValueError):
    """Input that cannot be used: what it is (a file or a case), why not, and what to do."""

    def __init__(self, cause: str, remedy: str, source: object = "") -> None:
        super().__init__(cause, remedy, str(source))
        self.cause, self.remedy, self.source = cause, remedy, str(source)

    def __str__(self) -> str:
        message = f"{self.cause}. {self.remedy}."
        return f"{self.source}: {message}" if self.source else message[0].upper() + message[1:]


@contextmanager
def concerning(source: object) -> Iterator[None]:
    """Name the file or case in errors from code that only saw its arrays."""
    try:
        yield
    except InputError as error:
        if error.source:
            raise
        raise InputError(error.cause, error.remedy, source) from error


def is_bug(error: Exception) -> bool:
    """Whether this package's own code is at fault. Libraries raise errors of every kind on a damaged file."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in walk_tb(error.__traceback__)]
    return isinstance(error, BUGS) and modules[-1].partition(".")[0] == __package__
