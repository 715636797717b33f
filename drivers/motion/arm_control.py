"""One arm's driver, its state, and the limits that concern it alone."""

import math

import numpy as np
from numpy.typing import ArrayLike

from sapwood.core.clock import Clock
from sapwood.core.errors import DeviceFault, Failure
from sapwood.core.geometry import Array, Pose
from sapwood.drivers.cell import Cell
from sapwood.drivers.interfaces import ArmDriver, ArmState, Freedrive, Impedance
from sapwood.drivers.motion.control import REACTION_TIME, Command, Control
from sapwood.drivers.motion.kinematics import kernel, locate
from sapwood.drivers.motion.posture import Posture
from sapwood.drivers.motion.solids import pose_from

STILL = 0.01
"""A joint that is slower than this, in rad/s, is at rest."""
LIMIT_MARGIN = 0.005
"""How many radians short of its limit a servoed joint is stopped."""
OVERLOAD_SLACK = 0.2
"""The share of its limit by which an overload may grow while the arm backs out of it."""
CREEP = 0.001
"""The speed, in m/s or rad/s, below which a motion does not count as pushing into a load."""
BLOW_TIME, LEAST_IMPACT = 0.033, 1800.0
"""A blow costs the arm's spring so many seconds of travel, and its inertia so many N s/m."""


class ArmControl(Control):
    driver: ArmDriver

    def __init__(
        self, name: str, cell: Cell, driver: ArmDriver, posture: Posture, clock: Clock
    ) -> None:
        super().__init__(name, posture, clock)
        self.driver, self.limits = driver, cell.arms[name].limits
        limb = self.limb = posture.skeleton.limbs[name]
        self.state = ArmState(-math.inf, limb.home.copy(), 0 * limb.home, np.zeros(6))
        self._tooling = cell.payload(name)
        self._max_payload = cell.arms[name].description.payload
        self._stiffnesses = np.array(cell.arms[name].description.stiffnesses)
        self._freedrive = self._located = self._sprung = False
        self._frames = np.empty((len(posture.q) + 1, 3, 4))
        self._pose, self._jacobian = np.empty((3, 4)), np.empty((6, len(self.chain)))
        self._load_ceiling, self._carried = 1.0, 0.0

    def read(self) -> None:
        state = self.driver.read()
        rates, wrench = state.dq.tolist(), state.wrench.tolist()
        if not math.isfinite(sum(rates) + sum(wrench) + sum(state.q.tolist()) + state.speed_scale):
            raise DeviceFault(self.name, "its state has values that are not numbers")
        self.state, self._located = state, False
        self.posture.update(self.name, state.stamp, state.q.copy())
        self._still = max(map(abs, rates)) < STILL

    def jacobian(self) -> Array:
        """Of the tool, in the world's axes. It is overwritten in the next tick."""
        if not self._located:
            limb, q, self._located = self.limb, self.posture.q, True
            locate(limb.joints, limb.chain, limb.tool, q, self._frames, self._pose, self._jacobian)
        return self._jacobian

    def tool_pose(self) -> Pose:
        self.jacobian()
        return pose_from(self._pose)

    def base_pose(self) -> Pose:
        self.jacobian()
        frame, pose = self.posture.skeleton.sites[f"{self.name}/base"]
        return pose_from(self._frames[frame]) @ pose if frame else pose

    def site_pose_at(self, site: str, stamp: float) -> Pose:
        return self.posture.skeleton.site_pose(site, self.posture.at(stamp))

    def tool_wrench(self) -> Array:
        """About the tool frame's origin, in the world's axes."""
        wrench = self.state.wrench.reshape(2, 3) @ self.base_pose().rotation.T
        x, y, z = (self._pose[:, :3] @ self.limb.tool_from_flange.position).tolist()
        u, v, w = wrench[0].tolist()
        wrench[1] += (y * w - z * v, z * u - x * w, x * v - y * u)
        return wrench.reshape(6)

    def impact(self, heading: Array) -> float:
        """From the stiffness h' (J K^-1 J')^-1 h of a tool that friction keeps from sliding."""
        jacobian = self.jacobian()[:3]
        give = jacobian / self._stiffnesses @ jacobian.T + 1e-7 * np.eye(3)
        return BLOW_TIME * float(heading @ np.linalg.solve(give, heading)) + LEAST_IMPACT

    def set_payload(self, mass: float, centre: ArrayLike) -> None:
        point = self.limb.tool_from_flange.inverse().apply(centre)
        if not (0 <= mass <= self._max_payload and np.isfinite(point).all()):
            reason = f"{self.name} can carry from 0 to {self._max_payload:g} kg at a finite place"
            raise Failure(f"{reason}, not {mass} kg at {centre!r}", code="bad_command")
        if mass == self._carried == 0:
            return
        (own, own_centre), self._carried = self._tooling, mass
        self.driver.set_payload(own + mass, (own * own_centre + mass * point) / (own + mass or 1))

    def set_freedrive(self, on: bool) -> None:
        if on == self._freedrive:
            return
        if not isinstance(self.driver, Freedrive):
            raise Failure(f"The driver of {self.name} has no freedrive", code="unsupported")
        self.pending = None
        self.brake()
        self._freedrive = on
        self.driver.set_freedrive(on)

    def halt(self) -> None:
        super().halt()
        self.set_freedrive(False)

    def shape(self, command: Command) -> None:
        limb, state, velocity = self.limb, self.state, command.velocity
        last = self.sent if self.sent is not None else 0 * state.dq if self._still else state.dq
        change = limb.max_acceleration * self.clock.period
        limits = limb.tool_speed, limb.tool_turn_rate, change
        fastest = limit_velocity(velocity, last, self.jacobian(), limb.max_speeds, limits)
        if not math.isfinite(fastest):
            raise Failure(f"The command to {self.name} is not finite", code="bad_command")
        self.horizon = REACTION_TIME + self.clock.period + fastest / (2 * limb.max_acceleration)
        self._check_load(velocity)
        if command.ahead is None:
            self._check_joint_limits(velocity)
        if command.spring is None:
            expected = state.speed_scale * float(velocity @ velocity)
            pushes = fastest * state.speed_scale > 2 * STILL
            self._check_stall(pushes and float(state.dq @ velocity) < 0.25 * expected)

    def excess(self, velocity: Array) -> float:
        """The factor by which a velocity is over the speed limits, or 1."""
        limb, allowed = self.limb, velocity.copy()
        limits = limb.tool_speed, limb.tool_turn_rate, 1e9
        fastest = limit_velocity(allowed, velocity, self.jacobian(), limb.max_speeds, limits)
        return float(np.abs(velocity).max() / fastest) if fastest > 0 else 1.0

    def stopping_point(self) -> Array:
        command, state = self.pending, self.state
        if command is None:
            braking = np.abs(state.dq).max() / (2 * self.limb.max_acceleration)
            return np.asarray(state.q + state.dq * (REACTION_TIME + braking))
        return state.q + command.velocity * self.horizon if command.ahead is None else command.ahead

    def transmit(self, command: Command) -> None:
        self.set_freedrive(False)
        if self._sprung != (command.spring is not None):
            self._sprung = not self._sprung
            self.brake()
        if command.spring is not None and isinstance(self.driver, Impedance):
            self.driver.command_impedance(*command.spring, self.valid_for)
        else:
            self.driver.command_velocity(command.velocity, self.valid_for)
        self._note_sent(command.velocity, max(map(abs, command.velocity.tolist())) > STILL)

    def _check_load(self, velocity: Array) -> None:
        """An arm that is overloaded when it sets off may move, but not against the load."""
        wrench, limits = self.state.wrench.tolist(), self.limits
        force, torque = math.hypot(*wrench[:3]), math.hypot(*wrench[3:])
        load = max(force / limits.force, torque / limits.torque)
        ceiling = load + OVERLOAD_SLACK if load > 1 else 1.0
        self._load_ceiling = ceiling if self.sent is None else min(self._load_ceiling, ceiling)
        if load <= 1:
            return
        power = self.tool_wrench() @ (self._jacobian @ velocity)
        if load > self._load_ceiling or power < -CREEP * (force + torque):
            felt = f"a force of {force:.1f} N, over its limit of {limits.force:g} N"
            if force / limits.force < load:
                felt = f"a torque of {torque:.1f} Nm, over its limit of {limits.torque:g} Nm"
            raise Failure(f"{self.name} met {felt}", code="force_limit")

    def _check_joint_limits(self, velocity: Array) -> None:
        limb, ahead = self.limb, self.state.q + velocity * self.horizon
        room = np.where(velocity > 0, limb.upper - ahead, ahead - limb.lower)
        beyond = (room < LIMIT_MARGIN) & (np.abs(velocity) > 1e-6)
        if beyond.any():
            joint = limb.joint_names[int(beyond.argmax())]
            raise Failure(f"Joint {joint} of {self.name} would pass its limit", code="joint_limit")


@kernel
def limit_velocity(
    velocity: Array,
    last: Array,
    jacobian: Array,
    max_speeds: Array,
    limits: tuple[float, float, float],
) -> float:
    """Scale a velocity, and its change from the last, as a whole, so that it keeps its direction.

    `limits` is the tool's speed and turn rate, and a joint's change. Returns the fastest joint's
    speed, which is not finite unless all are.
    """
    fastest = 0.0
    for stage in range(2):
        excess, change, linear, angular = 1.0, limits[2], 0.0, 0.0
        for i in range(6):
            rate = 0.0
            for j in range(len(velocity)):
                rate += jacobian[i, j] * velocity[j]
            linear += rate * rate if i < 3 else 0.0
            angular += 0.0 if i < 3 else rate * rate
        if not linear + angular < math.inf:
            return math.nan
        excess = max(max(excess, math.sqrt(linear) / limits[0]), math.sqrt(angular) / limits[1])
        for j in range(len(velocity)):
            excess = max(excess, abs(velocity[j]) / max_speeds[j])
        for j in range(len(velocity)):
            velocity[j] /= excess
            change = max(change, abs(velocity[j] - last[j]))
        for j in range(len(velocity)):
            if stage == 0:
                velocity[j] = last[j] + (velocity[j] - last[j]) * limits[2] / change
            else:
                fastest = max(fastest, abs(velocity[j]))
    return fastest
