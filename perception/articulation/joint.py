"""A hinge or a slide, and its estimation from the path of one point or from two planes."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec

LONGEST_LEVER = 1.3
"""Metres. A path that curves more gently than a door of this width is taken to be straight."""
SHORTEST_LEVER, NARROWEST_DOOR = 0.04, 0.1
"""Metres from a hinge to a lid's handle, and to a door's. A tighter curve is a wobble."""
LEAST_BULGE = 0.0008
"""Metres by which a path must stand off its chord for the curve to be believed."""
WAYPOINT_TURN = math.radians(10)


@dataclass(frozen=True, slots=True, eq=False)
class Joint:
    """In the world frame. Travel is in radians about the axis, or in metres along it."""

    axis: Array
    centre: Array | None = None
    """A point on a hinge's axis. A slide has none."""

    @property
    def hinged(self) -> bool:
        return self.centre is not None

    def motion(self, travel: float) -> Pose:
        """What that much travel does to every point of the part."""
        if self.centre is None:
            return Pose(self.axis * travel)
        return Pose.about(self.centre, rotation_from_rotvec(self.axis * travel))

    def velocity_at(self, point: Array) -> Array:
        """How a point moves for each unit of travel."""
        if self.centre is None:
            return self.axis
        (a, b, c), (x, y, z) = self.axis.tolist(), (point - self.centre).tolist()
        return np.array([b * z - c * y, c * x - a * z, a * y - b * x])

    def lever(self, point: Array) -> float:
        return math.hypot(*self.velocity_at(point))

    def travel_to(self, start: Array, ends: Array) -> Array:
        """The travel that brings a point level with each of some others, from -90 to 270 deg."""
        if self.centre is None:
            return np.asarray((ends - start) @ self.axis)
        ahead, offsets = self.velocity_at(start), ends - self.centre
        outward = Joint(self.axis, np.zeros(3)).velocity_at(-ahead)
        angles = np.arctan2(offsets @ ahead, offsets @ outward)
        return np.asarray((angles + math.pi / 2) % math.tau - math.pi / 2)

    def path(self, start: Pose, travel: float) -> list[Pose]:
        """Evenly spaced poses of something that rides on the part, after `start`."""
        steps = math.ceil(abs(travel) / WAYPOINT_TURN) if self.hinged else 1
        return [self.motion(travel * step / steps) @ start for step in range(1, steps + 1)]

    def describe(self, travel: float) -> str:
        return f"{math.degrees(travel):.0f} deg" if self.hinged else f"{100 * travel:.0f} cm"


def joint_along(path: Array, shortest: float = SHORTEST_LEVER) -> Joint:
    """The joint whose forward travel takes a point through these places, in order.

    In the chord's frame, a circle or a line is y = a + b x + c (x^2 + y^2), which is linear in its
    unknowns and stays well conditioned as the curvature goes to zero.
    """
    middle, chord = path.mean(axis=0), path[-1] - path[0]
    length = float(np.linalg.norm(chord))
    along, across, _ = np.linalg.svd(path - middle, full_matrices=False)[2]
    along = along if along @ chord > 0 else -along
    x, y = (path - middle) @ along, (path - middle) @ across
    a, b, c = np.linalg.lstsq(np.column_stack([np.ones(len(x)), x, x * x + y * y]), y)[0]
    curvature = 2 * abs(c) / math.sqrt(max(1 + b * b - 4 * a * c, 1e-9))
    bulge = curvature * length**2 / 8
    if bulge < LEAST_BULGE or not shortest * curvature < 1 < LONGEST_LEVER * curvature:
        return Joint(along)
    centre = middle + (across - b * along) / (2 * c)
    return Joint(np.cross(along, across) * math.copysign(1, c), centre)


def bent_towards(joint: Joint, point: Array, torque: Array, step: float) -> Joint:
    """A joint whose path through a point gives way to a torque, by `step` radians a metre more."""
    lever = joint.lever(point)
    heading = joint.velocity_at(point) / lever
    across = torque - (torque @ heading) * heading
    bend = step * across / (np.linalg.norm(across) + 1e-9) + joint.hinged * joint.axis / lever
    curvature = float(np.linalg.norm(bend))
    if curvature * LONGEST_LEVER < 1:
        return Joint(heading)
    axis = bend / curvature
    return Joint(axis, point - np.cross(heading, axis) / min(curvature, 1 / SHORTEST_LEVER))


def joint_between(before: Pose, after: Pose) -> tuple[Joint, float]:
    """The joint, and the travel, that take one plane to another. Each is a pose's z = 0.

    A hinge is put where the two meet, which is within the part's thickness of the true one.
    """
    first, second = before.rotation[:, 2], after.rotation[:, 2]
    axis, shift = np.cross(first, second), float((after.position - before.position) @ second)
    sine = float(np.linalg.norm(axis))
    if abs(shift) >= LONGEST_LEVER * sine:
        normal = (first + second) / np.linalg.norm(first + second)
        return Joint(normal * math.copysign(1, shift)), abs(shift)
    axis /= sine
    within = np.cross(axis, first)
    centre = before.position + within * shift / (within @ second)
    return Joint(axis, centre), math.atan2(sine, first @ second)
