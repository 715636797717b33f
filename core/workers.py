"""What every process that works for a run or a batch begins with."""

import importlib
import os
import signal
import threading
import time
from collections.abc import Iterable

from sapwood.core.collector import own_process

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
"""For its environment, so that numerical libraries leave the other cores alone."""
_ORPHAN_CHECK_PERIOD = 0.5
"""Seconds for which a worker may outlive a run that was killed."""


def become_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent process, which stops in order, and never outlive it."""
    own_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def warm_up_modules(names: Iterable[str]) -> None:
    """Import each module, and call its `warm_up()` if it has one."""
    for name in names:
        if warm_up := getattr(importlib.import_module(name), "warm_up", None):
            warm_up()


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_ORPHAN_CHECK_PERIOD)
    os._exit(1)
