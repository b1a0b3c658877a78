"""Work spread over this machine's cores. numpy, scipy, VTK and ITK release the interpreter lock."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from importlib.util import find_spec
from typing import Any, TypeVar

from .progress import Progress, silent

Item = TypeVar("Item")
Output = TypeVar("Output")
# Like the built-in map over one iterable. A cluster's has to pickle the function and the items.
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

MOST_THREADS = 8  # beyond this, threads mostly wait for the interpreter lock
_thread = threading.local()


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(usable, MOST_THREADS)


def thread_map(function: Callable[[Item], Output], items: Iterable[Item]) -> Iterator[Output]:
    """The default Mapper. Inside another thread_map the cores are taken, so it runs in line."""
    items = list(items)
    if len(items) < 2 or getattr(_thread, "pooled", False):
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(cores(), initializer=setattr, initargs=(_thread, "pooled", True))
    with one_blas_thread(), pool:
        yield from pool.map(function, items)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Matrix products from several threads fight over BLAS's own threads, and take twice as long.

    Those threads also round differently, so a job that must equal a cluster's to the last bit runs inside this.
    """
    libraries = _blas_libraries("scipy.linalg" in sys.modules)
    with libraries.limit(limits=1) if libraries else nullcontext():
        yield


@cache
def _blas_libraries(scipy_loaded: bool) -> Any:
    """Looked up again once scipy has brought its own BLAS."""
    if not find_spec("threadpoolctl"):  # Slicer lacks it, and limits BLAS through its child's environment
        return None
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def run_all(
    function: Callable[[Item], Output],
    items: Iterable[Item],
    step: str = "",
    progress: Progress = silent,
    mapper: Mapper = thread_map,
) -> list[Output]:
    """The result for each item, in order, with progress reported from the calling thread."""
    items = list(items)
    results = []
    for result in mapper(function, items):
        results.append(result)
        progress(step, len(results) / len(items))
    return results


def batches(count: int, size: int) -> list[slice]:
    """range(count) in runs of at most size."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
