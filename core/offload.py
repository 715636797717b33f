"""Where slow work runs: at once in simulation, and beside the tick in real time."""

from __future__ import annotations

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from typing import ClassVar, TypeVar

from sapwood.core.workers import become_worker, warm_up_modules

T = TypeVar("T")


class Offloader(ABC):
    """Runs the jobs of `offload`."""

    simulated: ClassVar[bool]
    """Whether a result is held back until its declared latency has passed."""

    @abstractmethod
    def submit(self, job: Callable[[], T], *, process: bool) -> Future[T]:
        """Begin a job."""

    def close(self) -> None:  # noqa: B027
        """Give up all unfinished jobs."""


class SimulatedOffloader(Offloader):
    """Runs each job at once, so that the speed of the machine cannot change a run."""

    simulated = True

    def submit(self, job: Callable[[], T], *, process: bool) -> Future[T]:
        future: Future[T] = Future()
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)
        return future


class RealTimeOffloader(Offloader):
    """Runs each job on its own thread, or in one worker process.

    The worker is ready when the constructor returns: it has imported the modules in `preload`
    and called each one's `warm_up()`, if it has one.
    """

    simulated = False

    def __init__(self, preload: Sequence[str] = ()) -> None:
        # Unlike multiprocessing, loky never runs the user's script again in the worker.
        import loky

        self._pool = loky.ProcessPoolExecutor(1)
        self._unstarted: SimpleQueue[threading.Thread | None] = SimpleQueue()
        threading.Thread(target=self._start_threads, name="sapwood-offload", daemon=True).start()
        try:
            self._pool.submit(_prepare_worker, tuple(preload), os.getpid()).result()
        except BaseException:
            self.close()
            raise

    def submit(self, job: Callable[[], T], *, process: bool) -> Future[T]:
        future: Future[T] = self._pool.submit(job) if process else Future()
        if not process:
            self._unstarted.put(threading.Thread(target=_fulfil, args=(future, job), daemon=True))
        return future

    def close(self) -> None:
        self._unstarted.put(None)
        self._pool.shutdown(kill_workers=True)

    def _start_threads(self) -> None:
        """`start` waits until the system has run the new thread, which the tick must not."""
        while thread := self._unstarted.get():
            thread.start()


def _fulfil(future: Future[T], job: Callable[[], T]) -> None:
    try:
        future.set_result(job())
    except BaseException as error:
        future.set_exception(error)


def _prepare_worker(modules: Sequence[str], parent: int) -> None:
    become_worker(parent)
    warm_up_modules(("sapwood.core.tasks", "numpy.random", *modules))
