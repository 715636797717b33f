"""A simulated differential-drive base, which glides on planar joints."""

import math

import numpy as np

from sapwood.drivers.cell import Cell
from sapwood.drivers.interfaces import BaseDriver, BaseState, Stop
from sapwood.drivers.robots.assembly import base_joints
from sapwood.drivers.sim.device import Servo, VelocityControlled
from sapwood.drivers.sim.physics import Physics

STIFFNESS = (3e5, 3e5, 1e5)
"""In N/m along x and y, and Nm/rad about z."""
COLLISION_EFFORT = 800.0
"""In N or Nm. A base that must push harder has hit something, and stops."""


class SimBase(VelocityControlled[BaseState], BaseDriver):
    """`drift` is odometry's error for each metre driven: in metres, and in radians."""

    def __init__(self, name: str, physics: Physics, cell: Cell, drift: tuple[float, float]) -> None:
        super().__init__(name, physics, 2)
        model = cell.bases[name].description
        self._servo = Servo(physics, base_joints(cell, name), STIFFNESS, 0.0)
        self._speeds = np.array([model.max_speed, model.max_turn_rate])
        self._accelerations = np.array([model.max_acceleration, model.max_turn_acceleration])
        self._velocity = self._still
        self._drift = drift
        self._odometry = self._last = (0.0, 0.0, 0.0)

    def put(self, place: tuple[float, float, float], believed: tuple[float, float, float]) -> None:
        """Before a run: set its x, y and yaw, and what its odometry makes of them."""
        self._servo.q[:] = self._last = place
        self._servo.hold_here()
        self._odometry = believed

    def command_velocity(self, velocity: tuple[float, float], valid_for: float) -> None:
        self._send(self._require_finite(velocity, 2).clip(-self._speeds, self._speeds), valid_for)

    def control(self, seconds: float) -> None:
        most = self._accelerations * seconds
        self._velocity = self._velocity + (self._wanted() - self._velocity).clip(-most, most)
        speed, turn = self._velocity.tolist()
        yaw = self._servo.reference[2] + turn * seconds / 2
        self._servo.drive(np.array([speed * math.cos(yaw), speed * math.sin(yaw), turn]), seconds)

    def sense(self, seconds: float) -> None:
        x, y, yaw = self._servo.q.tolist()
        dx, dy, turn = x - self._last[0], y - self._last[1], yaw - self._last[2]
        seen_x, seen_y, seen_yaw = self._odometry
        scale, error = 1 + self._drift[0], seen_yaw - self._last[2]
        cosine, sine = scale * math.cos(error), scale * math.sin(error)
        self._odometry = (
            seen_x + cosine * dx - sine * dy,
            seen_y + sine * dx + cosine * dy,
            seen_yaw + turn + self._drift[1] * math.hypot(dx, dy),
        )
        self._last = (x, y, yaw)
        if np.abs(self._servo.efforts()).max() > COLLISION_EFFORT:
            self._trip(Stop.PROTECTIVE)
            self._velocity = self._still
            self._servo.hold_here()

    def _state(self) -> BaseState:
        (x, y, yaw), (dx, dy, turn) = self._odometry, self._servo.dq.tolist()
        speed = dx * math.cos(self._last[2]) + dy * math.sin(self._last[2])
        heading = math.remainder(yaw, math.tau)
        return BaseState(self._physics.time, x, y, heading, speed, turn, self.stop)
