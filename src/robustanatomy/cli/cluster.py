"""The same per-case steps on a Dask cluster."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..parallel import Mapper, thread_map
from ..progress import Progress
from .console import complain

CONNECT_SECONDS = 10
LOOK_SECONDS = 5  # between looks at whether any worker lives
WORKER_SECONDS = 600  # a batch queue may take this long to start one
AGAIN = "and run the command again: finished cases are kept"


@dataclass(frozen=True)
class ClusterMap:
    """A Mapper. The scheduler keeps every task's recipe, so what a dead worker held is computed again."""

    client: Any
    lost: Callable[[Any], Any] | None = None  # the result for an item that kills every worker that tries it

    def __call__(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        from distributed import KilledWorker

        items = list(items)
        with _while_connected(self.client):
            shared = self.client.submit(
                _Sealed(function).open, pure=False
            )  # its arrays travel once, not with each item
            futures = [self.client.submit(_Sealed(item).give_to, shared, pure=False) for item in items]
        for item, future in zip(items, futures, strict=True):
            try:
                with _while_connected(self.client):
                    _wait(self.client, future)
                    result = future.result()
                yield result
            except KilledWorker as error:
                if self.lost is None:
                    raise ConnectionError(
                        f"The cluster's workers keep dying. Give them more memory, {AGAIN}."
                    ) from error
                yield self.lost(item)
            future.release()


@contextmanager
def _while_connected(client: Any) -> Iterator[None]:
    """Dask tells of a lost scheduler in many ways."""
    from distributed.comm import CommClosedError

    try:
        yield
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise ConnectionError(f"The Dask scheduler was lost. Start it, {AGAIN}.") from error


def _wait(client: Any, future: Any) -> None:
    """Until the task is done, for as long as there is a worker or the hope of one."""
    deadline = None
    while not future.done():
        with suppress(TimeoutError):
            future.exception(timeout=LOOK_SECONDS)
        if future.done() or client.nthreads():
            deadline = None
        elif deadline is None:
            complain(f"The Dask cluster has no worker. Waiting up to {WORKER_SECONDS / 60:.0f} minutes for one.")
            deadline = time.monotonic() + WORKER_SECONDS
        elif time.monotonic() > deadline:
            raise ConnectionError(f"No Dask worker came. Start one, {AGAIN}.")


@dataclass(frozen=True)
class _Sealed:
    """Dask looks into arguments, and would take a tuple that starts with a function for a task."""

    content: Any

    def open(self) -> Any:
        return self.content

    def give_to(self, function: Callable[[Any], Any]) -> Any:
        return function(self.content)


@contextmanager
def mapper_for(address: str | None, progress: Progress, lost: Callable[[Any], Any] | None = None) -> Iterator[Mapper]:
    """This machine's cores, unless there is an address."""
    if address is None:
        yield thread_map
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask", "Install robustanatomy[cluster]") from error
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError("no Dask scheduler answers there", "Check the address, and that it runs", address) from error
    with client:
        progress("Sending the work to the cluster", 0)
        yield ClusterMap(client, lost)
