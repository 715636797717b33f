"""Keeps Python's cycle collector from rescanning what is being built, or will never be freed."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_may_freeze = False


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that allocates much and makes little garbage. Also usable as a decorator."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def own_process() -> None:
    """Say that this process is a command or a worker, and holds none of a user's objects."""
    global _may_freeze
    _may_freeze = True


def libraries_loaded() -> None:
    """In a process of our own, leave all that exists by the first call out of every collection."""
    global _may_freeze
    if _may_freeze:
        _may_freeze = False
        gc.freeze()
