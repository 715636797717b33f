"""Maps one function over many inputs, on several cores, with the same results as on one."""

import signal
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import as_completed
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_work: Callable[[Any], Any]
"""In a worker, the function of the batch that the worker was started for."""


def map_unordered(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int | None = None
) -> Generator[Result, None, None]:
    """Yield `work(item)` for each item, as each finishes. `jobs` defaults to all cores.

    Each worker gets one copy of `work`, which may therefore keep what is slow to prepare.
    Numerical libraries get one thread, since their sums depend on how many they have.
    """
    if jobs != 1 and len(items) > 1:
        import loky

        jobs = min(jobs or loky.cpu_count(), len(items))
    if jobs == 1 or len(items) <= 1:
        for item in items:
            with threadpool_limits(1):
                result = work(item)
            yield result
        return
    pool = loky.ProcessPoolExecutor(jobs, initializer=_adopt, initargs=(work,), env=_ONE_THREAD)
    try:
        for future in as_completed([pool.submit(_do, item) for item in items]):
            yield future.result()
    finally:
        pool.shutdown(kill_workers=True)


def _adopt(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the process that started us.


def _do(item: object) -> object:
    return _work(item)
