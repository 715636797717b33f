"""A simulated arm and its controller."""

import math

import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.drivers.cell import Cell
from sapwood.drivers.interfaces import ArmDriver, ArmState, Freedrive, Impedance, Stop
from sapwood.drivers.robots.assembly import arm_joints
from sapwood.drivers.sim.building import subtree
from sapwood.drivers.sim.compliance import Tool
from sapwood.drivers.sim.device import Servo, VelocityControlled
from sapwood.drivers.sim.physics import Physics

COLLISION_FORCE = 250.0
"""Newtons from outside at which the controller stops, unless the cell allows nearly as much."""
COLLISION_TORQUE = 1.5
"""Likewise for a joint, as a multiple of its rated torque."""
SENSOR_LAG = 0.012
"""The time constant of the force sensor's filter, in seconds."""
SENSOR_NOISE = np.array([0.15, 0.15, 0.15, 0.005, 0.005, 0.005])
"""Standard deviations, in N and Nm."""
GRAVITY = 9.81
PARKED = 0.002
"""Radians a second, over a whole cycle, below which joints with no command read as still."""


class SimArm(VelocityControlled[ArmState], ArmDriver, Freedrive):
    speed_scale = 1.0
    """The speed slider."""

    def __init__(self, name: str, physics: Physics, cell: Cell, rng: np.random.Generator) -> None:
        spec, model, data = cell.arms[name], physics.model, physics.data
        super().__init__(name, physics, spec.description.dof)
        self._rng, self._description = rng, spec.description
        torques = np.array(spec.description.max_torques, float)
        stiffness = spec.description.stiffnesses
        self._servo = Servo(physics, arm_joints(cell, name), stiffness, spec.home_joints)
        self._tool = Tool(physics, name, self._servo.dofs)
        self._velocity = self._still
        self._speeds = np.array(spec.description.max_speeds, float)
        self._lower, self._upper = np.array([spec.description.lower, spec.description.upper], float)
        self._most_torques = COLLISION_TORQUE * torques
        self._most_force = max(COLLISION_FORCE, 1.5 * spec.limits.force)
        self._last_q, self._parked = self._servo.q.copy(), False
        self._freedrive = False
        self._hand: Pose | None = None

        mount, root = model.body(f"{name}/mount").id, model.body(f"{name}/root").id
        tool, whole = subtree(model, model.body_parentid[mount]), subtree(model, root)
        self._members = np.array(
            [[body in part for body in range(model.nbody)] for part in (tool, whole)], float
        )
        self._external, self._origin = data.cfrc_ext, data.subtree_com[model.body_rootid[root]]
        self._felt = np.zeros((2, 6))
        """Torque about `_origin` and force, in the world's axes: on the tool, and on the arm."""
        self._flange, self._base = data.site(f"{name}/flange"), data.site(f"{name}/base")
        self._lift, self._lift_at = data.xfrc_applied[mount], data.xipos[mount]
        mass, centre = cell.payload(name)
        self._true_payload = np.array([mass, *(mass * centre)])
        self._extra_payload: Array | None = None

    def command_velocity(self, dq: Array, valid_for: float) -> None:
        velocity = self._require_finite(dq, len(self._still))
        self._send(velocity / max(1.0, (np.abs(velocity) / self._speeds).max()), valid_for)

    def set_payload(self, mass: float, centre: Array) -> None:
        extra = self._require_finite([mass, *np.multiply(mass, centre)], 4) - self._true_payload
        self._extra_payload = extra if np.abs(extra).max() > 1e-9 else None
        self._lift[:] = 0

    def reported_tool_pose(self) -> Pose:
        return self._physics.site_pose(f"{self.name}/base").inverse() @ self._tool.pose()

    def set_freedrive(self, on: bool) -> None:
        self._freedrive = on and self.stop is None

    def guide(self, world_from_tool: Pose | None) -> None:
        """Play a person who pulls the tool to a pose, or lets go. It yields only in freedrive."""
        self._hand = world_from_tool

    def halt(self) -> None:
        self._freedrive = False
        super().halt()

    def control(self, seconds: float) -> None:
        if self._extra_payload is not None:
            self._carry(self._extra_payload)
        wanted = self._wanted()
        if self._freedrive:
            wanted = self._guided(seconds)
        elif self.speed_scale != 1:
            wanted = wanted * self.speed_scale
        if wanted is self._still and self._velocity is self._still:
            self._servo.drive(self._still, seconds)
            return
        change = wanted - self._velocity
        excess = max(map(abs, change.tolist())) / (self._description.max_acceleration * seconds)
        self._velocity = wanted if excess <= 1 else self._velocity + change / excess
        self._servo.drive(self._velocity, seconds)
        reference = self._servo.reference
        past = (reference < self._lower) | (reference > self._upper)
        if past.any():
            self._collide()
            np.clip(reference, self._lower, self._upper, out=reference)

    def sense(self, seconds: float) -> None:
        q, idle = self._servo.q.copy(), not self._velocity.any()
        self._parked = idle and np.abs(q - self._last_q).max() < PARKED * seconds
        self._last_q = q
        self._felt += (self._members @ self._external - self._felt) * (
            seconds / (seconds + SENSOR_LAG)
        )
        if self._freedrive:
            return
        if math.hypot(*self._felt[1, 3:].tolist()) > self._most_force or self._strained():
            self._collide()

    def _strained(self) -> bool:
        return bool((np.abs(self._servo.efforts()) > self._most_torques).any())

    def _collide(self) -> None:
        self._trip(Stop.PROTECTIVE)
        self._velocity = self._still
        self._servo.hold_here()

    def _trip(self, stop: Stop) -> None:
        self._freedrive = False
        super()._trip(stop)

    def _guided(self, seconds: float) -> Array:
        if self._hand is None:
            return self._still
        velocity = self._tool.pulled_velocity(
            self._hand, self._felt[0, 3:], self._velocity, seconds
        )
        room = np.array([self._lower + 0.01, self._upper - 0.01]) - self._servo.reference
        return np.array(velocity.clip(*(room / (10 * seconds))))

    def _carry(self, extra: Array) -> None:
        """Lift the weight that was declared beyond the tool's own, which the sensor then omits."""
        x, y, _ = self._flange.xmat.reshape(3, 3) @ extra[1:] + extra[0] * (
            self._flange.xpos - self._lift_at
        )
        self._lift[:] = (0, 0, GRAVITY * extra[0], GRAVITY * y, -GRAVITY * x, 0)

    def _rates(self) -> Array:
        """A contact can chatter within a cycle, which encoders that are read once would not see."""
        return np.zeros(len(self._still)) if self._parked else np.array(self._servo.dq)

    def _state(self) -> ArmState:
        tx, ty, tz, fx, fy, fz = self._felt[0].tolist()
        x, y, z = (self._origin - self._flange.xpos).tolist()
        about_flange = (tx + y * fz - z * fy, ty + z * fx - x * fz, tz + x * fy - y * fx)
        wrench = (np.array(((fx, fy, fz), about_flange)) @ self._base.xmat.reshape(3, 3)).ravel()
        wrench += SENSOR_NOISE * self._rng.standard_normal(6)
        q, dq = self._servo.q.copy(), self._rates()
        return ArmState(self._physics.time, q, dq, wrench, self.speed_scale, self.stop)


class SimImpedanceArm(SimArm, Impedance):
    """An arm with torque control, such as a Franka."""

    _spring: tuple[Pose, tuple[float, float], float] | None = None

    def command_impedance(
        self, base_from_tool: Pose, stiffness: tuple[float, float], valid_for: float
    ) -> None:
        self._require_finite([*base_from_tool.matrix.ravel(), *stiffness], 18)
        if self.stop is None:
            super().halt()
            self._spring = base_from_tool, stiffness, self._physics.time + valid_for

    def command_velocity(self, dq: Array, valid_for: float) -> None:
        self._stiffen()
        super().command_velocity(dq, valid_for)

    def halt(self) -> None:
        self._stiffen()
        super().halt()

    def control(self, seconds: float) -> None:
        if self._spring and (self.stop or self._physics.time >= self._spring[2]):
            self._stiffen()
        if self._spring is None:
            super().control(seconds)
            return
        if self._extra_payload is not None:
            self._carry(self._extra_payload)
        target = self._physics.site_pose(f"{self.name}/base") @ self._spring[0]
        torques, damping = self._tool.spring_torques(target, self._spring[1])
        self._servo.hold_here()
        self._servo.set_gains(0.0, damping)
        self._physics.data.qfrc_applied[self._servo.dofs] = np.clip(
            torques, *np.outer((-1, 1), self._description.max_torques)
        )

    def _strained(self) -> bool:
        return self._spring is None and super()._strained()

    def _stiffen(self) -> None:
        if self._spring:
            self._spring, self._velocity = None, self._servo.dq.copy()
            self._physics.data.qfrc_applied[self._servo.dofs] = 0
            self._servo.hold_here()
