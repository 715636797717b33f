"""Where slow work runs: at once in simulation, and beside the tick in real time."""

from __future__ import annotations

import importlib
import multiprocessing
import os
import signal
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from typing import ClassVar, TypeVar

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
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            self._worker = self._pool.submit(_prepare_worker, tuple(preload)).result()
        except BaseException:
            self._pool.shutdown(wait=False)
            raise

    def submit(self, job: Callable[[], T], *, process: bool) -> Future[T]:
        if process:
            return self._pool.submit(job)
        future: Future[T] = Future()
        threading.Thread(target=_fulfil, args=(future, job), name="offload", daemon=True).start()
        return future

    def close(self) -> None:
        for child in multiprocessing.active_children():
            if child.pid == self._worker:
                child.kill()
        self._pool.shutdown()


def _fulfil(future: Future[T], job: Callable[[], T]) -> None:
    try:
        future.set_result(job())
    except BaseException as error:
        future.set_exception(error)


def _prepare_worker(modules: Sequence[str]) -> int:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the run, which stops in order.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    for name in ("sapwood.core.tasks", "numpy.random", *modules):
        if warm_up := getattr(importlib.import_module(name), "warm_up", None):
            warm_up()
    return os.getpid()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
