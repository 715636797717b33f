"""Where every joint of the cell is, and where it lately was."""

from bisect import bisect_left
from collections import deque
from operator import itemgetter

from sapwood.core.geometry import Array
from sapwood.drivers.motion.skeleton import Skeleton

MEMORY = 10.0
"""Seconds of history."""


class Posture:
    def __init__(self, skeleton: Skeleton, period: float) -> None:
        self.skeleton = skeleton
        self.q = skeleton.home.copy()
        self._history: dict[str, deque[tuple[float, Array]]] = {
            name: deque(maxlen=round(MEMORY / period)) for name in skeleton.joints_of
        }

    def update(self, device: str, stamp: float, values: Array) -> None:
        """Take a reading, which must not be changed afterwards."""
        self.q[self.skeleton.joints_of[device]] = values
        self._history[device].append((stamp, values))

    def at(self, stamp: float) -> Array:
        """Between readings, a blend. Outside them, the nearest."""
        q = self.q.copy()
        for device, history in self._history.items():
            if history:
                index = min(bisect_left(history, stamp, key=itemgetter(0)), len(history) - 1)
                (early, before), (late, after) = history[max(index - 1, 0)], history[index]
                share = min(1.0, (stamp - early) / (late - early)) if late > early else 1.0
                q[self.skeleton.joints_of[device]] = before + share * (after - before)
        return q
