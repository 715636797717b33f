"""Ctrl-C, SIGTERM and a closed terminal as an orderly stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def stopping_on_signals(stop: Callable[[str], None]) -> Iterator[None]:
    """The first signal calls `stop`. Another raises `KeyboardInterrupt`, to end a blocked skill.

    Only the main thread gets signals, so on any other this does nothing. Under `nohup`, a closed
    terminal is still ignored.
    """
    received = False

    def handle(number: int, _: object) -> None:
        nonlocal received
        if received:
            raise KeyboardInterrupt
        received = True
        stop(f"stopped by the operator ({signal.Signals(number).name})")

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
