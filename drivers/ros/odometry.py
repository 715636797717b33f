"""Reads odometry, and checks it against what the base was told.

ROS gives no error for a command that nothing obeys, so only the motion itself can tell.
"""

from __future__ import annotations

import math
from typing import Any

from sapwood.drivers.interfaces import BaseState
from sapwood.drivers.remote_clock import RemoteClock

MOVING = (0.02, 0.05)
"""Metres and radians a second, from which a base counts as moving."""
LEAST_SHARE = 0.2
"""A base obeys once it has this share of the velocity asked, or is moving that way."""


class Odometry:
    def __init__(self) -> None:
        self.state: BaseState | None = None
        self._clock = RemoteClock()
        self._remote = -math.inf
        self._keys = ("sec", "nanosec")
        self._changed = self._obeyed = self._accounted_for = math.inf

    def take(self, message: Any, arrived: float) -> None:
        """Take a nav_msgs/Odometry. One that is no newer than the last is left out."""
        stamp = message["header"]["stamp"]
        self._keys = ("secs", "nsecs") if "secs" in stamp else ("sec", "nanosec")
        remote = stamp[self._keys[0]] + 1e-9 * stamp[self._keys[1]]
        if remote <= self._remote:
            return
        self._remote = remote
        pose, twist = message["pose"]["pose"], message["twist"]["twist"]
        x, y, z, w = (pose["orientation"][axis] for axis in "xyzw")
        yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
        place = (pose["position"]["x"], pose["position"]["y"], yaw)
        velocity = (twist["linear"]["x"], twist["angular"]["z"])
        if not all(map(math.isfinite, place + velocity)):
            raise ValueError("it holds numbers that are not finite")
        last, self.state = (
            self.state,
            BaseState(self._clock.local(remote, arrived), *place, *velocity),
        )
        if last is None or place != (last.x, last.y, last.yaw) or not _moving(velocity):
            self._changed = self.state.stamp

    def remote_stamp(self, now: float) -> dict[str, int]:
        """Our time on the base's clock, as its version of ROS writes it."""
        return dict(zip(self._keys, divmod(int(1e9 * self._clock.remote(now)), 10**9), strict=True))

    def frozen_for(self) -> float:
        """For how long it has reported a velocity, and the very same place."""
        return self.state.stamp - self._changed if self.state else 0.0

    def disagreement(self, asked: tuple[float, float], now: float) -> tuple[float, float]:
        """For how long it has not moved as asked, and for how long it has moved unasked."""
        assert self.state is not None
        actual = (self.state.speed, self.state.turn_rate)
        if all(
            abs(want) < least or got * math.copysign(1, want) >= min(least, LEAST_SHARE * abs(want))
            for want, got, least in zip(asked, actual, MOVING, strict=True)
        ):
            self._obeyed = now
        if any(asked) or not _moving(actual):
            self._accounted_for = now
        self._obeyed, self._accounted_for = min(self._obeyed, now), min(self._accounted_for, now)
        return now - self._obeyed, now - self._accounted_for


def _moving(velocity: tuple[float, float]) -> bool:
    return any(abs(part) >= least for part, least in zip(velocity, MOVING, strict=True))
