"""Maps one function over many inputs, on several cores, with the same results as on one."""

import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from sapwood.core.offload import become_worker

Item = TypeVar("Item")
Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_work: Callable[[Any], Any]
"""In a worker, the function of the batch that the worker was started for."""


def map_unordered(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int | None = None,
    lost: Callable[[Item], Result] | None = None,
) -> Generator[Result, None, None]:
    """Yield `work(item)` for each item, as each finishes. `jobs` defaults to all cores.

    Each worker gets one copy of `work`, which may therefore keep what is slow to prepare.
    Numerical libraries get one thread, since their sums depend on how many they have. If a worker
    dies, `lost` gives its item's result and the rest go on; without it, `BrokenExecutor` is raised.
    """
    if jobs != 1 and len(items) > 1:
        import loky

        jobs = min(jobs or loky.cpu_count(), len(items))
    if jobs and jobs > 1 and len(items) > 1:
        yield from _in_workers(work, items, jobs, lost)
        return
    for item in items:
        with threadpool_limits(1):
            result = work(item)
        yield result


def _in_workers(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int,
    lost: Callable[[Item], Result] | None,
) -> Generator[Result, None, None]:
    """Each worker has a pool to itself, since a death breaks a pool and all that is in it."""
    import loky

    pools: dict[int, Any] = {}
    busy: dict[Future[Any], tuple[int, Item]] = {}
    waiting = list(reversed(items))

    def occupy(slot: int) -> None:
        if not waiting:
            return
        if slot not in pools:
            pools[slot] = loky.ProcessPoolExecutor(
                1, initializer=_adopt, initargs=(work, os.getpid()), env=_ONE_THREAD
            )
        item = waiting.pop()
        busy[pools[slot].submit(_do, item)] = slot, item

    try:
        for slot in range(jobs):
            occupy(slot)
        while busy:
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                slot, item = busy.pop(future)
                if lost and isinstance(future.exception(), BrokenExecutor):
                    pools.pop(slot).shutdown(kill_workers=True)
                    result = lost(item)
                else:
                    result = future.result()
                occupy(slot)
                yield result
    finally:
        for pool in pools.values():
            pool.shutdown(kill_workers=True)


def _adopt(work: Callable[[Any], Any], parent: int) -> None:
    global _work
    _work = work
    become_worker(parent)


def _do(item: object) -> object:
    return _work(item)
