"""What every benchmark reports, and how it is measured."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

SAMPLE_SECONDS = 0.1  # often enough for any job whose memory matters, too seldom to slow it


@dataclass(frozen=True)
class Timing:
    result: Any
    seconds: float
    peak_mb: float  # resident memory, above what the process held before


@dataclass(frozen=True)
class Row:
    """One line of the report. Leave out ours and peer for a line that is about accuracy alone."""

    job: str
    accuracy: str = ""
    ours: Timing | None = None
    peer: Timing | None = None  # another tool or, for scaling, ourselves on another size
    peer_name: str = ""

    def __str__(self) -> str:
        cells = [self.job]
        if self.ours:
            cells.append(f"{self.ours.seconds:.3g} s, {self.ours.peak_mb:.0f} MB")
        if self.ours and self.peer:
            ratio = self.peer.seconds / self.ours.seconds
            cells.append(f"{self.peer_name} {self.peer.seconds:.3g} s, {self.peer.peak_mb:.0f} MB: {ratio:.3g}x")
        return " | ".join([*cells, self.accuracy] if self.accuracy else cells)


def timed(job: Callable[[], Any], repeats: int = 1) -> Timing:
    """The best time of some runs, and the most memory that this process and its children held meanwhile."""
    process, finished = psutil.Process(), threading.Event()
    before = process.memory_info().rss
    samples = [before]

    def watch() -> None:
        while not finished.wait(SAMPLE_SECONDS):
            with suppress(psutil.NoSuchProcess):
                samples.append(sum(each.memory_info().rss for each in [process, *process.children()]))

    threading.Thread(target=watch, daemon=True).start()
    seconds = []
    try:
        for _ in range(repeats):
            start = time.perf_counter()
            result = job()
            seconds.append(time.perf_counter() - start)
    finally:
        finished.set()
    return Timing(result, min(seconds), (max(*samples, process.memory_info().rss) - before) / 1e6)
