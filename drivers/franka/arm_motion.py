"""Keeps franky doing what the newest command asks, and brakes when there is none.

libfranka has two kinds of control, and changes from one to the other only at rest: joint
velocities, and the torques that franky computes for a Cartesian spring.
"""

from __future__ import annotations

import math
import time
from enum import Enum, auto
from typing import Any

import franky
import numpy as np

from sapwood.drivers.sidecar import Message

TORQUE_RAMP = 0.1
"""Seconds over which a spring that is let go turns into a damper."""
STOP_DAMPING = np.array([40.0, 40, 40, 40, 20, 15, 10])
"""Nm s/rad, of that damper. With franky's default the arm coasts for over half a second."""
POSTURE_STIFFNESS = 5.0
"""Nm/rad. Keeps the elbow from drifting under impedance."""
LONGEST_GAP = 0.02
"""Seconds. A spring's anchor does not make up for a longer pause by jumping."""


class Mode(Enum):
    IDLE = auto()
    VELOCITY = auto()
    SPRING = auto()
    BRAKING = auto()


class ArmMotion:
    def __init__(self, robot: Any, settings: Message) -> None:
        self.mode = Mode.IDLE
        self._robot, self._settings = robot, settings
        self._sent: Message | None = None
        self._spring: Any = None
        self._anchor: Any = None
        self._anchored = 0.0

    def poll(self) -> None:
        """Notice that a motion has ended. Raises what ended it, if that was not us."""
        if not self._robot.is_in_control:
            self.mode = Mode.IDLE
        self._robot.poll_motion()  # Its result is the opposite of what its documentation says.

    def follow(self, command: Message | None, state: Any) -> None:
        needed = Mode.VELOCITY if command and "dq" in command else Mode.SPRING
        if command is None or self.mode not in (Mode.IDLE, needed):
            self.brake()
        elif needed is Mode.VELOCITY:
            self._drive(command)
        else:
            self._pull(command, state)

    def brake(self) -> None:
        if self.mode is Mode.VELOCITY:
            self._robot.move(franky.JointVelocityStopMotion(), asynchronous=True)
        elif self.mode is Mode.SPRING:
            stop = franky.TorqueStopMotion(STOP_DAMPING, ramp_duration=TORQUE_RAMP)
            self._robot.move(stop, asynchronous=True)
        else:
            return
        self.mode = Mode.BRAKING

    def _drive(self, command: Message) -> None:
        """The motion itself ends at the deadline, so franky's thread stops it if ours hangs."""
        if command is self._sent or (self.mode is Mode.IDLE and not any(command["dq"])):
            return
        left = franky.Duration(max(1, math.ceil(1000 * (command["until"] - time.monotonic()))))
        waypoints = [
            franky.JointVelocityWaypoint(
                np.array(command["dq"]), hold_target_duration=left, max_total_duration=left
            ),
            franky.JointVelocityWaypoint(np.zeros(7)),
        ]
        self._robot.move(franky.JointVelocityWaypointMotion(waypoints), asynchronous=True)
        self.mode, self._sent = Mode.VELOCITY, command

    def _pull(self, command: Message, state: Any) -> None:
        """The anchor starts at the tool and keeps to the cell's speeds: a jump trips a reflex."""
        now = time.monotonic()
        if self.mode is Mode.IDLE:
            self._spring = franky.CartesianImpedanceTrackingMotion(
                *command["stiffness"],
                posture_task=franky.PostureTask(state.q, POSTURE_STIFFNESS),
                lower_joint_limits=np.array(self._settings["lower"]),
                upper_joint_limits=np.array(self._settings["upper"]),
            )
            self._anchor, self._anchored = state.O_T_EE, now
        seconds, self._anchored = min(now - self._anchored, LONGEST_GAP), now
        self._anchor = towards(
            self._anchor,
            franky.Affine(np.array(command["base_from_tool"])),
            self._settings["tool_speed"] * seconds,
            self._settings["tool_turn_rate"] * seconds,
        )
        self._spring.set_reference(franky.CartesianReference(self._anchor))
        self._spring.set_gains(franky.CartesianImpedanceGains(*command["stiffness"]))
        if self.mode is Mode.IDLE:
            self._robot.move(self._spring, asynchronous=True)
            self.mode = Mode.SPRING


def towards(start: Any, goal: Any, distance: float, angle: float) -> Any:
    """`start`, moved and turned towards `goal` by at most a distance and an angle."""
    shift = goal.translation - start.translation
    shift *= min(1.0, distance / max(float(np.linalg.norm(shift)), 1e-12))
    here, there = start.quaternion, goal.quaternion
    there = there if here @ there >= 0 else -there
    half = math.acos(min(1.0, here @ there))
    if half > angle / 2 and half > 1e-9:
        there = math.sin(half - angle / 2) * here + math.sin(angle / 2) * there
    return franky.Affine(start.translation + shift, there / np.linalg.norm(there))
