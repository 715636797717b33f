"""Maps one function over many inputs, on several cores or a cluster, with the results of one."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from threadpoolctl import threadpool_limits

from sapwood.core.workers import ONE_THREAD, become_worker

if TYPE_CHECKING:
    from sapwood.runtime.cluster.connection import RayCluster

Item = TypeVar("Item")
Result = TypeVar("Result")

ATTEMPTS = 2
"""An item gets this many workers, since one may be killed for reasons of its own."""

_cluster: ContextVar[RayCluster | None] = ContextVar("cluster", default=None)
_work: Callable[[Any], Any]
"""In a worker, the function of the batch that the worker was started for."""


class Worker(Protocol):
    """A process that has the batch's function, and is given one item at a time."""

    def submit(self, item: object) -> Future[Any]: ...

    def result(self, future: Future[Any]) -> Any:
        """Raises `BrokenExecutor` if the process has died."""

    def close(self) -> None: ...


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Run the batches of this block on the Ray cluster at that address. None changes nothing."""
    if address is None:
        yield
        return
    from sapwood.runtime.cluster.connection import connected

    with connected(address) as cluster:
        token = _cluster.set(cluster)
        try:
            yield
        finally:
            _cluster.reset(token)


def in_cluster() -> bool:
    return _cluster.get() is not None


def map_unordered(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int | None = None,
    lost: Callable[[Item], Result] | None = None,
) -> Generator[Result, None, None]:
    """Yield `work(item)` for each item, as each finishes. `jobs` defaults to all cores.

    Each worker gets one copy of `work`, which may therefore keep what is slow to prepare.
    Numerical libraries get one thread, since their sums depend on how many they have. If a worker
    dies, its item goes to another. If that dies too, `lost` gives the item's result and the rest go
    on; without it, `BrokenExecutor` is raised.

    On a cluster, the files that `work` and the items name are sent along, and new files come back.
    """
    if cluster := _cluster.get():
        yield from _in_workers(cluster.workers(work), items, jobs or cluster.cores(), lost)
        return
    if jobs is None and len(items) > 1:
        import loky

        jobs = loky.cpu_count()
    if jobs and jobs > 1 and len(items) > 1:
        yield from _in_workers(partial(_LocalWorker, work), items, jobs, lost)
        return
    for item in items:
        with threadpool_limits(1):
            result = work(item)
        yield result


def _in_workers(
    start: Callable[[], Worker],
    items: Sequence[Item],
    jobs: int,
    lost: Callable[[Item], Result] | None,
) -> Generator[Result, None, None]:
    """A worker is closed once there is nothing for it, since another may wait for its core."""
    workers: set[Worker] = set()
    busy: dict[Future[Any], tuple[Worker, Item, int]] = {}
    waiting = [(item, 1) for item in reversed(items)]

    def occupy(worker: Worker | None) -> None:
        if waiting:
            workers.add(worker := worker or start())
            item, attempt = waiting.pop()
            busy[worker.submit(item)] = worker, item, attempt
        elif worker:
            dismiss(worker)

    def dismiss(worker: Worker) -> None:
        workers.remove(worker)
        worker.close()

    try:
        for _ in range(jobs):
            occupy(None)
        while busy:
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                worker, item, attempt = busy.pop(future)
                try:
                    result = worker.result(future)
                except BrokenExecutor:
                    if attempt == ATTEMPTS and lost is None:
                        raise
                    dismiss(worker)
                    waiting += [(item, attempt + 1)] * (attempt < ATTEMPTS)
                    occupy(None)
                    if lost and attempt == ATTEMPTS:
                        yield lost(item)
                else:
                    occupy(worker)
                    yield result
    finally:
        for worker in workers:
            worker.close()


class _LocalWorker:
    """It has a pool to itself, since a death breaks a pool and all that is in it."""

    def __init__(self, work: Callable[[Any], Any]) -> None:
        import loky

        # loky replaces a worker that has grown, as one does when a later item loads torch.
        warnings.filterwarnings("ignore", "A worker was restarted", module="loky")
        self._pool = loky.ProcessPoolExecutor(
            1, initializer=_adopt, initargs=(work, os.getpid()), env=ONE_THREAD
        )

    def submit(self, item: object) -> Future[Any]:
        future: Future[Any] = self._pool.submit(_do, item)
        return future

    def result(self, future: Future[Any]) -> Any:
        return future.result()

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


def _adopt(work: Callable[[Any], Any], parent: int) -> None:
    global _work
    _work = work
    become_worker(parent)


def _do(item: object) -> object:
    return _work(item)
