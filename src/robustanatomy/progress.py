"""How long jobs say where they are. A callback that raises stops the job."""

from collections.abc import Callable

Progress = Callable[[str, float], None]  # what is being done, and the share of the whole job that is finished


def silent(step: str, done: float) -> None:
    """The Progress of a job that nobody watches."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """The Progress for a step that takes the job from start to end."""
    return lambda step, done: progress(step, start + (end - start) * done)
