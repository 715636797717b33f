"""Tells when a visual servo has arrived, and when it never will."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from sapwood.perception.pose.following import TargetFilter
from sapwood.perception.pose.target import TargetPose
from sapwood.skills.api import ArmView, Failure, now, stamp

if TYPE_CHECKING:
    from sapwood.drivers.devices.visual_servo import VisualServo

SETTLED_FOR, AGREED = 0.3, 3
"""The tool has arrived once images from this many seconds later, and so many in a row, say so."""
LAG = 0.1
"""Seconds of a moving target's travel that are added to the tolerance."""
STILL, STILL_FOR = 0.01, 3.0
"""A robot that moves less than these metres in these seconds, short of its goal, has stalled."""
GAIN, GAIN_WITHIN = 0.05, 40.0
"""So has one that comes no nearer by these metres in these seconds."""
LEVER = 0.3
"""The metres that a radian counts as."""
UNSEEN_DRIVING = 0.05
"""The metres that a base may have driven since a camera in the room last located it."""


class Progress:
    def __init__(
        self,
        servo: VisualServo,
        arm: ArmView,
        tolerance: tuple[float, float],
        follow_for: float,
        trust_odometry: bool,
    ) -> None:
        self._servo, self._arm, self._trusting = servo, arm, trust_odometry
        self._tolerance, self._follow_for = tolerance, follow_for
        self._settled_at = self._least = self._caught_up_at = math.inf
        self._moved = now(), arm.pose, arm.base_pose
        self._gained_at = now()

    def done(self, track: TargetFilter) -> bool:
        """Call it after each step. Raises `Failure` on a stall."""
        servo, (distance, angle) = self._servo, self._servo.error
        near = distance < self._tolerance[0] + LAG * math.hypot(*track.velocity.tolist())
        near &= angle < self._tolerance[1] + LAG * math.hypot(*track.spin.tolist())
        located = self._trusting or track.latest.unchecked < UNSEEN_DRIVING
        there = near and servo.berthed and located
        self._settled_at = min(self._settled_at, stamp()) if there else math.inf
        left = servo.way_left + (distance + LEVER * angle if servo.goal else 100.0)
        self._caught_up_at = min(self._caught_up_at, now()) if near else self._caught_up_at
        following = self._caught_up_at <= now() < self._caught_up_at + self._follow_for
        if left < self._least - GAIN or following:
            self._least, self._gained_at = left, now()
        if there or (now() - self._moved[0] > STILL_FOR and self._has_moved()):
            self._moved = now(), self._arm.pose, self._arm.base_pose
        if now() - self._moved[0] > STILL_FOR or now() - self._gained_at > GAIN_WITHIN:
            raise self._stall(track.latest, near and not located)
        settled = track.stamp >= self._settled_at + SETTLED_FOR and track.agreed >= AGREED
        return settled and not following

    def _has_moved(self) -> bool:
        _, tool, foot = self._moved
        moves = tool.distance_to(self._arm.pose), foot.distance_to(self._arm.base_pose)
        return any(distance + LEVER * angle > STILL for distance, angle in moves)

    def _stall(self, target: TargetPose, unlocated: bool) -> Failure:
        servo, (distance, angle) = self._servo, self._servo.error
        if unlocated:
            reason = f"{target.camera} does not see a `marker` of the robot, so cannot locate it"
            return Failure(reason, code="not_located")
        cause, code = servo.hindrance() or ("it comes no nearer", "stalled")
        off = f"{100 * distance:.1f} cm and {math.degrees(angle):.1f} deg from facing"
        where = off if servo.goal else "on its way to"
        return Failure(f"{self._arm.name} stalled {where} {target.name}: {cause}", code=code)
