"""The arm and fingers behind the Franka stand-in, on franky-sim's model of the FR3.

franky-sim's own physics needs a whole core to keep up with the wall clock. Here the joints follow
a velocity exactly, and follow torques by rigid-body dynamics. They touch nothing.
"""

from __future__ import annotations

import importlib
import math
from typing import Any

import numpy as np
from franky_sim.franka_robot_state import FrankaRobotState
from franky_sim.urdf import URDF_PATH

from sapwood.core.geometry import Array

pin: Any = importlib.import_module("pinocchio")

STEP = 0.001
"""Seconds: the controller's cycle."""
BRAKING = 10.0
"""Radians a second squared, when the controller itself stops the arm."""
ROTOR_INERTIA = 0.2
"""Kilogram square metres at each joint."""
FRICTION = 1.0
"""Newton metre seconds a radian."""
HAND_MASS, HAND_CENTRE = 0.73, (-0.01, 0.0, 0.03)
FLANGE_FROM_HAND = pin.SE3(pin.rpy.rpyToMatrix(0, 0, -math.pi / 4), np.array([0, 0, 0.1034]))


def _columns(pose: Any) -> tuple[float, ...]:
    return tuple(pose.homogeneous.ravel(order="F").tolist())


class FrankaBody:
    """Has the methods that franky-sim's servers call on a robot."""

    has_gripper = False

    def __init__(self, q: list[float], hand: bool, width: float, object_width: float) -> None:
        self._model = pin.buildModelFromUrdf(str(URDF_PATH))
        self._model.gravity.linear = np.zeros(3)
        self._model.armature = np.full(7, ROTOR_INERTIA)
        self._data = self._model.createData()
        self._flange = self._model.getFrameId("link8")
        self._flange_from_tool = FLANGE_FROM_HAND if hand else pin.SE3.Identity()
        self._hand_mass = HAND_MASS if hand else 0.0
        self.q, self.dq = np.array(q, float), np.zeros(7)
        self._acceleration, self._torques = np.zeros(7), np.zeros(7)
        self.load = [0.0] * 4
        self.push = np.zeros(3)
        """A force from outside, at the tool, in the axes of the base."""
        self.hand_width, self.hand_speed, self.grip_force = width, 0.0, 0.0
        self.object_width = object_width
        self._hand_goal = (width, 0.0, 0.0)
        self.refresh()

    def refresh(self) -> None:
        """Bring `state` up to date."""
        pin.framesForwardKinematics(self._model, self._data, self.q)
        tool = self._data.oMf[self._flange] * self._flange_from_tool
        q, dq, pose = tuple(self.q.tolist()), tuple(self.dq.tolist()), _columns(tool)
        self.tool_position: list[float] = tool.translation.tolist()
        self.state = self.inner_state = FrankaRobotState(
            q=q,
            q_d=q,
            dq=dq,
            dq_d=dq,
            ddq_d=tuple(self._acceleration.tolist()),
            tau_J_d=tuple(self._torques.tolist()),
            O_T_EE=pose,
            O_T_EE_d=pose,
            O_T_EE_c=pose,
            F_T_EE=_columns(self._flange_from_tool),
            m_ee=self._hand_mass,
            F_x_Cee=HAND_CENTRE,
            m_load=self.load[0],
            F_x_Cload=tuple(self.load[1:]),
            K_F_ext_hat_K=(*(-self.push @ tool.rotation).tolist(), 0.0, 0.0, 0.0),
            elbow=(q[2], -1.0),
            control_command_success_rate=1.0,
        )

    def joint_velocity_control(self, dq: Array, has_new_command: bool = True) -> None:
        self._acceleration, self._torques = (dq - self.dq) / STEP, np.zeros(7)
        self.q, self.dq = self.q + dq * STEP, dq

    def joint_position_control(self, q: Array, has_new_command: bool = True) -> None:
        """Asked for only while no motion runs, when the controller brakes and holds."""
        self.joint_velocity_control(self.dq - self.dq.clip(-BRAKING * STEP, BRAKING * STEP))

    def torque_control(self, torques: Array, has_new_command: bool = True) -> None:
        applied = torques - FRICTION * self.dq
        self.joint_velocity_control(
            self.dq + STEP * pin.aba(self._model, self._data, self.q, self.dq, applied)
        )
        self._torques = torques

    def set_load(self, mass: float, centre: tuple[float, ...], inertia: object) -> None:
        self.load = [mass, *centre]

    def set_hand_goal(self, width: float, speed: float, force: float) -> None:
        self._hand_goal = (width, speed, force)

    def move_fingers(self, seconds: float) -> None:
        goal, speed, force = self._hand_goal
        gap = max(goal, self.object_width) - self.hand_width
        change = math.copysign(min(abs(gap), speed * seconds), gap)
        self.hand_width += change
        self.hand_speed = abs(change) / seconds
        self.grip_force = force if goal < self.object_width and not change else 0.0

    def _set_server(self, server: object) -> None:
        pass
