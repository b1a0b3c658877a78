"""Cases on this machine's cores, a process for each. Threads that work on small arrays mostly wait for each other."""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from multiprocessing import get_context, parent_process
from typing import Any

from ..parallel import cores, thread_map

THREAD_COUNTS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS")
LEAST_ITEMS = 16  # fewer do not repay the time that a process takes to start


def process_map(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """A Mapper."""
    items = list(items)
    if len(items) < LEAST_ITEMS or cores() == 1:
        yield from thread_map(function, items)
        return
    # A fork would inherit ITK's and BLAS's locks, but not the threads that hold them.
    with ProcessPoolExecutor(cores(), get_context("spawn"), _start_worker) as pool:
        try:
            yield from pool.map(function, items)
        except BrokenExecutor as error:
            raise MemoryError from error  # the usual reason why the system ends a worker


def _start_worker() -> None:
    """Ctrl-C is for the parent to handle, and a killed parent must leave no worker behind."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ |= dict.fromkeys(THREAD_COUNTS, "1")  # read when numpy and ITK load, which is after this

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
