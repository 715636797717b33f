"""A base's way to its berth, and the speed and turn rate that follow it."""

import math
from dataclasses import dataclass
from itertools import pairwise

from sapwood.core.geometry import Array

TURN_GAIN, DRIVE_GAIN = 2.0, 1.8
"""In 1/s."""
ASKEW = 0.5
"""Radians off its course at which the base only turns."""
LOOK_AHEAD = 0.3
"""Metres along the last leg to the point that it steers for."""
AT_CORNER, AT_BERTH, SQUARE = 0.08, 0.015, 0.01
"""How near it must come, in metres, and in radians to a heading that matters."""


@dataclass(slots=True, eq=False)
class Route:
    berth: Array
    """Its x, y and yaw. The last leg lies along that heading, forwards or backwards."""
    corners: list[Array]
    """Those that are still to be passed before the last leg."""
    backing: bool = False
    """Whether the first corner is reached in reverse, to get room to turn."""
    exact: bool = False
    """Whether the final heading matters."""
    arrived: bool = False

    def length(self, place: Array) -> float:
        """What is left to drive."""
        points = [place[:2], *self.corners, self.berth[:2]]
        return sum(math.dist(a, b) for a, b in pairwise(points))

    def drive(self, place: Array, top_speed: float) -> tuple[float, float]:
        x, y, yaw = place.tolist()
        if self.corners and math.dist(self.corners[0], (x, y)) < AT_CORNER:
            self.corners, self.backing = self.corners[1:], False
        if self.corners:
            dx, dy = self.corners[0][0] - x, self.corners[0][1] - y
            speed = min(top_speed, DRIVE_GAIN * math.hypot(dx, dy))
            course = math.atan2(dy, dx) + math.pi * self.backing
            return _steer(-speed if self.backing else speed, course - yaw)
        along, aside = offsets(place, self.berth)
        if abs(along) > AT_BERTH:
            speed = math.copysign(min(top_speed, DRIVE_GAIN * abs(along) + 0.02), along)
            course = self.berth[2] + math.atan(aside / math.copysign(LOOK_AHEAD, along))
            return _steer(speed, course - yaw)
        error = math.remainder(self.berth[2] - yaw, math.tau)
        self.arrived = abs(error) < (SQUARE if self.exact else ASKEW)
        return 0.0, TURN_GAIN * error


def offsets(place: Array, berth: Array) -> tuple[float, float]:
    """How far the berth lies ahead of a place, and to its left, by the berth's own heading."""
    dx, dy = berth[0] - place[0], berth[1] - place[1]
    cosine, sine = math.cos(berth[2]), math.sin(berth[2])
    return cosine * dx + sine * dy, cosine * dy - sine * dx


def _steer(speed: float, error: float) -> tuple[float, float]:
    error = math.remainder(error, math.tau)
    return speed * max(0.0, 1 - (error / ASKEW) ** 2), TURN_GAIN * error
