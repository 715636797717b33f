"""Timing for a checked path, and the velocity that keeps an arm on it.

A path is cut into legs at its corners. A leg is measured in `s`, the seconds that it would take
at the speed limits, so that any rate of `s` up to 1 is within all of them. Ruckig then gives `s`
a jerk-limited course. Only `s` is timed, so the arm stays on the path whatever its speed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import ruckig

from sapwood.core.geometry import Array
from sapwood.drivers.motion.kinematics import kernel
from sapwood.drivers.motion.skeleton import Limb

CORNER = math.radians(15)
"""The arm stops where its path turns by more than this, in joint space."""
KNOT_SPACING = 0.04
"""The most radians from one knot of a leg to the next."""
HEADROOM = 0.98
"""The share of the speed limits that a trajectory uses. The rest is for corrections."""
RAMP_SHARE, CURVE_SHARE = 0.7, 0.25
"""The shares of the acceleration limit for changing speed, and for following curves."""
JERK_TIME = 0.08
"""Seconds in which the acceleration goes from zero to its limit."""


@dataclass(frozen=True, slots=True, eq=False)
class Leg:
    """A cubic Hermite curve through the joints of one arm, or of several side by side."""

    knots: Array
    points: Array
    tangents: Array
    max_rate: float
    max_acceleration: float

    def course(self, start: float) -> "Course":
        """From rest at `start` to rest at the end."""
        request, solved = ruckig.InputParameter(1), ruckig.Trajectory(1)
        # Ruckig is exact for numbers of moderate size, so it is given a course of length 1.
        length = max(float(self.knots[-1]) - start, 1e-9)
        acceleration = min(self.max_acceleration / length, 1e4)
        request.current_position, request.target_position = [0.0], [1.0]
        request.max_velocity = [min(self.max_rate / length, 1e3)]
        request.max_acceleration, request.max_jerk = [acceleration], [acceleration / JERK_TIME]
        ruckig.Ruckig(1).calculate(request, solved)
        return Course(solved, start, length, solved.duration)

    def nearest(self, joints: Array, low: float, high: float) -> float:
        """The `s` in a range at which the leg comes nearest to a posture."""
        places = np.linspace(low, min(high, self.knots[-1]), 400)
        points = np.stack([np.interp(places, self.knots, joint) for joint in self.points.T], 1)
        return float(places[np.linalg.norm(points - joints, axis=1).argmin()])


@dataclass(frozen=True, slots=True)
class Course:
    solved: ruckig.Trajectory
    start: float
    length: float
    duration: float

    def at(self, time: float) -> float:
        share: float = self.solved.at_time(min(max(time, 0.0), self.duration))[0][0]
        return self.start + self.length * share


def legs_of(limbs: Sequence[Limb], path: Array, speed: float | None) -> list[Leg]:
    """Time one straight edge, or a dense path, of the cell's postures. Tools keep to `speed`."""
    steps = np.diff(path, axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    path = path[np.r_[True, lengths > 1e-7]]
    directions = steps[lengths > 1e-7] / lengths[lengths > 1e-7, None]
    sharp = np.einsum("ij,ij->i", directions[:-1], directions[1:]) < math.cos(CORNER)
    cuts = [0, *(np.flatnonzero(sharp) + 1), len(path) - 1]
    return [_leg(limbs, path[a : b + 1], speed) for a, b in pairwise(cuts) if b > a]


def _leg(limbs: Sequence[Limb], path: Array, speed: float | None) -> Leg:
    if len(path) == 2:
        count = math.ceil(np.abs(path[1] - path[0]).max() / KNOT_SPACING) + 2
        path = np.linspace(path[0], path[1], count)
    steps, times = np.diff(path, axis=0), []
    for limb in limbs:
        jacobians = limb.along((path[:-1] + path[1:]) / 2)[1]
        twists = np.einsum("nij,nj->ni", jacobians, steps[:, limb.chain])
        times += [
            *(np.abs(steps[:, limb.chain]) / limb.max_speeds).T,
            np.linalg.norm(twists[:, :3], axis=1) / min(limb.tool_speed, speed or math.inf),
            np.linalg.norm(twists[:, 3:], axis=1) / limb.tool_turn_rate,
        ]
    # A high norm is a maximum with no kinks, which would be steps in acceleration.
    knots = np.r_[0.0, np.cumsum(np.linalg.norm(times, ord=12, axis=0) / HEADROOM)]
    points = np.ascontiguousarray(path[:, np.concatenate([limb.chain for limb in limbs])])
    tangents = np.gradient(points, knots, axis=0, edge_order=2 if len(knots) > 3 else 1)
    limits = np.concatenate([np.full(len(limb.chain), limb.max_acceleration) for limb in limbs])
    bend = np.abs(np.diff(tangents, axis=0) / np.diff(knots)[:, None] / limits).max()
    max_rate = min(1.0, math.sqrt(CURVE_SHARE / max(bend, 1e-12)))
    return Leg(knots, points, tangents, max_rate, RAMP_SHARE / np.abs(tangents / limits).max())


@kernel
def _point(knots: Array, points: Array, tangents: Array, s: float, out: Array) -> None:
    low, high = 0, len(knots) - 1
    while high - low > 1:
        middle = (low + high) // 2
        if knots[middle] <= s:
            low = middle
        else:
            high = middle
    span = knots[high] - knots[low]
    u = min(max((s - knots[low]) / span, 0.0), 1.0)
    for j in range(len(out)):
        out[j] = points[low, j] + u * u * (3 - 2 * u) * (points[high, j] - points[low, j])
        out[j] += span * u * (1 - u) * ((1 - u) * tangents[low, j] - u * tangents[high, j])


@kernel
def track(
    knots: Array,
    points: Array,
    tangents: Array,
    places: tuple[float, float, float, float],
    measured: Array,
    out: Array,
) -> float:
    """Fill the rows of `out` with the next step, the error, and where the arm is heading.

    `places` is `s` a little while ago, now, at the next tick and at the look-ahead. An arm that is
    on the path between the first two has no error: it is only late, as any driver makes it, and
    chasing that would overshoot at the end. Returns the error's norm.
    """
    step, error, ahead = out[0], out[1], out[2]
    _point(knots, points, tangents, places[0], error)
    _point(knots, points, tangents, places[1], ahead)
    _point(knots, points, tangents, places[2], step)
    along, square = 0.0, 1e-30
    for j in range(len(measured)):
        step[j] -= ahead[j]
        along += (measured[j] - error[j]) * (ahead[j] - error[j])
        square += (ahead[j] - error[j]) * (ahead[j] - error[j])
    s = places[0] + min(max(along / square, 0.0), 1.0) * (places[1] - places[0])
    _point(knots, points, tangents, s, error)
    _point(knots, points, tangents, places[3], ahead)
    square = 0.0
    for j in range(len(measured)):
        error[j] -= measured[j]
        square += error[j] * error[j]
    return math.sqrt(square)
