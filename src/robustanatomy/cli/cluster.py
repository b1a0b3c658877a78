"""The same per-case steps on a Dask cluster."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..parallel import Mapper, thread_map
from ..progress import Progress

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class ClusterMap:
    """A Mapper. The scheduler keeps every task's recipe, so what a dead worker held is computed again."""

    client: Any
    lost: Callable[[Any], Any] | None = None  # the result for an item that kills every worker that tries it

    def __call__(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        from distributed import KilledWorker

        items = list(items)
        shared = self.client.submit(_Sealed(function).open, pure=False)  # its arrays travel once, not with each item
        futures = [self.client.submit(_Sealed(item).give_to, shared, pure=False) for item in items]
        for item, future in zip(items, futures, strict=True):
            try:
                yield future.result()
            except KilledWorker as error:
                if self.lost is None:
                    raise OSError("The cluster's workers keep dying, perhaps for lack of memory") from error
                yield self.lost(item)
            future.release()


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
        progress("Waiting for a worker", 0)
        client.wait_for_workers(1)
        yield ClusterMap(client, lost)
