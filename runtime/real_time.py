"""The pace of a run on hardware, and what happens when a tick falls behind it."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sapwood.core.tasks import current_activity
from sapwood.trees.result import RuleBroken

LATE_TICK = 0.1
"""Seconds beyond its period that a tick may take. Devices brake by themselves at about this."""
BLOCKED_LOOKS = 3
"""A skill is broken into once its tick has been found unfinished this often, a late tick apart."""

_ADVICE = "Give slow work to `offload`"


class Blocked(BaseException):
    """Raised inside a skill that keeps its tick from ending. The run is lost by then."""


class RealTime:
    """Ticks at a steady period. Lost time is never made up in a burst.

    A run that is not `watched` has no devices, so its ticks may take as long as they like.
    """

    def __init__(self, period: float, *, watched: bool) -> None:
        self._period = period
        self._limit = period + LATE_TICK if watched else math.inf
        self._due = self._last_sent = time.monotonic()

    def next_stamp(self) -> float:
        self._due = max(self._due + self._period, time.monotonic())
        time.sleep(max(0.0, self._due - time.monotonic()))
        return time.monotonic()

    def require_on_time(self) -> None:
        gap, self._last_sent = time.monotonic() - self._last_sent, time.monotonic()
        if gap > self._limit:
            raise RuleBroken(
                f"a tick took {gap * 1000:.0f} ms, and {self._limit * 1000:.0f} ms is the most "
                f"allowed. A skill blocked, or the computer stalled. {_ADVICE}",
                "late_tick",
            )

    def excuse(self) -> None:
        self._due = self._last_sent = time.monotonic()

    @contextmanager
    def breaking_into_blocked_skills(self) -> Iterator[None]:
        """So that the run ends, and names the line. Only the main thread can be broken into."""
        if self._limit == math.inf or threading.current_thread() is not threading.main_thread():
            yield
            return
        ended = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(threading.get_ident(), ended))
        before = signal.signal(signal.SIGURG, self._break_in)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()
            signal.signal(signal.SIGURG, before)

    def _watch(self, thread: int, ended: threading.Event) -> None:
        """It counts its own looks, so a computer that froze as a whole blames no skill."""
        seen, looks = self._last_sent, 0
        while not ended.wait(self._limit):
            seen, looks = self._last_sent, looks + 1 if seen == self._last_sent else 0
            if looks >= BLOCKED_LOOKS:
                signal.pthread_kill(thread, signal.SIGURG)

    def _break_in(self, *_: object) -> None:
        gap = time.monotonic() - self._last_sent
        if gap > self._limit and current_activity.get(None) is not None:
            raise Blocked(f"this skill blocked the tick for {gap:.1f} s. {_ADVICE}")
