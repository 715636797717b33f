"""Corrects a base's odometry from sightings of a marker on the robot."""

import math
from collections import deque
from dataclasses import replace

from sapwood.core.geometry import Pose
from sapwood.drivers.interfaces import BaseState

GAIN = 0.4
"""The share of the difference that one sighting corrects."""
PLAUSIBLE = (0.03, math.radians(3))
"""A sighting that differs by more is believed only if the next one agrees with it."""
TURN_LEVER = 0.5
"""The metres of driving that a radian of turning counts as."""


class Locator:
    def __init__(self) -> None:
        self.travelled = math.inf
        """The metres driven since a sighting last bore the pose out."""
        self._world_from_odometry = Pose()
        self._earlier: deque[tuple[float, Pose]] = deque(maxlen=200)
        """The stamp up to which each former correction was in force."""
        self._doubted: Pose | None = None
        self._last: BaseState | None = None

    def corrected(self, state: BaseState) -> BaseState:
        last, self._last = self._last or state, state
        turn = abs(math.remainder(state.yaw - last.yaw, math.tau))
        self.travelled += math.hypot(state.x - last.x, state.y - last.y) + TURN_LEVER * turn
        if not self._earlier:
            return state
        x, y, _ = self._world_from_odometry.apply((state.x, state.y, 0.0)).tolist()
        yaw = math.remainder(state.yaw + self._world_from_odometry.rpy[2], math.tau)
        return replace(state, x=x, y=y, yaw=yaw)

    def sighted(self, believed: Pose, seen: Pose, stamp: float) -> None:
        """Something on the robot was `believed` to be at one pose at `stamp`, and `seen` at one."""
        now = self._world_from_odometry
        then = next((pose for until, pose in self._earlier if until >= stamp), now)
        odometry_from_marker = then.inverse() @ believed
        expected = now @ odometry_from_marker
        if _agree(expected, seen):
            change, self.travelled = _level_change(expected, seen, GAIN), 0.0
        elif self._doubted and _agree(self._doubted @ odometry_from_marker, seen):
            change = _level_change(expected, seen, 1.0)
        else:
            self._doubted = _level_change(expected, seen, 1.0) @ now
            return
        self._earlier.append((self._last.stamp if self._last else stamp, now))
        self._world_from_odometry, self._doubted = change @ now, None


def _agree(one: Pose, other: Pose) -> bool:
    return math.dist(one.position, other.position) < PLAUSIBLE[0] and (
        abs(_yaw_between(one, other)) < PLAUSIBLE[1]
    )


def _yaw_between(start: Pose, end: Pose) -> float:
    turn = end.rotation @ start.rotation.T
    return math.atan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])


def _level_change(start: Pose, end: Pose, share: float) -> Pose:
    """The motion along the floor that takes one pose a share of the way to another."""
    step = share * (end.position - start.position) * (1, 1, 0)
    moved = Pose.from_xyz_rpy(start.position + step, (0, 0, share * _yaw_between(start, end)))
    return moved @ Pose(-start.position)
