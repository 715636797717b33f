"""Keeps other programs, other threads and the garbage collector from delaying a tick."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from threadpoolctl import threadpool_limits

SWITCH_INTERVAL = 0.0001
"""Seconds that another thread may keep the interpreter from the tick. Python's own is 5 ms."""
TICK_PRIORITY = 20
"""Of 1 to 99. Below that of interrupts (50), and of libfranka's and ur-rtde's own threads."""
HELPER_PRIORITY = 1
"""For the run's other threads, any of which may hold the interpreter when the tick needs it."""


@contextmanager
def undisturbed(*, urgent: bool) -> Iterator[bool]:
    """With `urgent`, also ask for real-time priorities, and give whether they were granted.

    This thread gets a higher one than the process's others, and what it starts gets none.
    """
    with ExitStack() as stack:
        gc.collect()
        gc.freeze()
        stack.callback(gc.unfreeze)
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(SWITCH_INTERVAL)
        stack.enter_context(threadpool_limits(1))
        yield urgent and _raise_priority(stack)


def _raise_priority(undo: ExitStack) -> bool:
    if sys.platform != "linux":
        return False
    if not _schedule(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, TICK_PRIORITY, undo):
        return False
    # Kept off one core, the helpers can never starve the drivers' workers or the operator's shell.
    if cores := sorted(os.sched_getaffinity(0))[1:]:
        for thread in threading.enumerate():
            if thread is not threading.current_thread() and thread.native_id:
                _confine(thread.native_id, cores, undo)
                _schedule(thread.native_id, os.SCHED_RR, HELPER_PRIORITY, undo)
    return True


def _schedule(thread: int, policy: int, priority: int, undo: ExitStack) -> bool:
    try:
        old_policy, old = os.sched_getscheduler(thread), os.sched_getparam(thread)
        if old.sched_priority < priority:
            os.sched_setscheduler(thread, policy, os.sched_param(priority))
            old_policy |= policy & os.SCHED_RESET_ON_FORK  # Only root may clear that flag.
            undo.callback(_unless_ended, os.sched_setscheduler, thread, old_policy, old)
    except OSError:
        return False
    return True


def _confine(thread: int, cores: list[int], undo: ExitStack) -> None:
    with suppress(OSError):
        undo.callback(_unless_ended, os.sched_setaffinity, thread, os.sched_getaffinity(thread))
        os.sched_setaffinity(thread, cores)


def _unless_ended(change: Callable[..., None], *arguments: object) -> None:
    with suppress(OSError):
        change(*arguments)
