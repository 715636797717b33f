"""Ctrl-C, SIGTERM and a closed terminal as an orderly stop."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]
SAME_REQUEST = 1.0
"""Seconds within which further signals count as the first. Shells and `timeout` send two."""


@contextmanager
def stopping_on_signals(stop: Callable[[str], None]) -> Iterator[None]:
    """The first signal calls `stop`. A later one raises `KeyboardInterrupt`, to end a wait.

    Only the main thread gets signals, so on any other this does nothing. Under `nohup`, a closed
    terminal is still ignored.
    """
    received: float | None = None

    def handle(number: int, _: object) -> None:
        nonlocal received
        if received is None:
            received = time.monotonic()
            stop(f"stopped by the operator ({signal.Signals(number).name})")
        elif time.monotonic() - received > SAME_REQUEST:
            raise KeyboardInterrupt

    before = {}
    if threading.current_thread() is threading.main_thread():
        for number in STOP_SIGNALS:
            if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
                before[number] = signal.signal(number, handle)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
