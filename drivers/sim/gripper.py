"""A simulated parallel gripper. It holds things by squeezing them, and in no other way.

Each finger's motor saturates at the commanded force F, and its damping is F over the commanded
speed. So it travels at that speed, and presses with that force once it is stalled.
"""

from sapwood.core.errors import DeviceFault
from sapwood.drivers.cell import Cell
from sapwood.drivers.interfaces import GripperDriver, GripperState
from sapwood.drivers.robots.assembly import finger_joints
from sapwood.drivers.sim.building import geoms_of
from sapwood.drivers.sim.device import Reporting, Servo
from sapwood.drivers.sim.physics import Physics
from sapwood.drivers.sim.script_specs import FaultKind

MOVING_FORCE = 40.0
"""Newtons with which the fingers move to a width."""
BRAKING_TIME = 0.015
"""Seconds of travel before the target at which a finger begins to slow."""
STALLED = 0.03
"""The share of the commanded speed below which the fingers count as stopped."""
STALL_TIME = 0.04
"""Seconds for which they must be that slow."""


class SimGripper(Reporting[GripperState], GripperDriver):
    def __init__(self, name: str, physics: Physics, cell: Cell) -> None:
        super().__init__(name, physics)
        self._description = cell.grippers[name].description
        stroke, joints = self._description.stroke, finger_joints(cell, name)
        self._servo = Servo(physics, joints, (0.0, 0.0), stroke / 2)
        ids = [physics.model.body(joint).id for joint in joints]
        self.fingers = [range(body, body + 1) for body in ids]
        self._geoms = geoms_of(physics.model, range(ids[0], ids[1] + 1))
        self._friction = physics.model.geom_friction[self._geoms].copy()
        self.squeezing = self.slippery = False
        self.soft_load: str | None = None
        self._slow_for = 0.0
        self._slow_since = stroke
        """The width at which the fingers became slow."""
        self.move(stroke, self._description.max_speed)
        self._moving = False

    @property
    def width(self) -> float:
        return float(sum(self._servo.q.tolist()))

    def move(self, width: float, speed: float) -> None:
        self._require_finite((width, speed), 2)
        self._physics.model.geom_friction[self._geoms] = self._friction
        self._physics.model.geom_priority[self._geoms] = 0
        self.squeezing = self.slippery = False
        self._drive(min(max(width, 0.0), self._description.stroke), MOVING_FORCE, speed)

    def grasp(self, force: float, speed: float) -> None:
        self._require_finite((force, speed), 2)
        if force <= 0:
            raise DeviceFault(self.name, f"it cannot grip with {force:g} N")
        model, self.squeezing = self._description, True
        self._drive(-model.stroke, min(max(force, model.min_force), model.max_force), speed)

    def halt(self) -> None:
        if self._moving and not (self._servo.controls[0] < self._servo.q[0] and self.pinched()):
            self._servo.controls[:] = self._servo.q.mean()

    def close(self) -> None:
        self.halt()

    def stall_at(self, width: float | None) -> None:
        """Soft material stops the squeezing fingers at a width, or with None, has left them."""
        if self.squeezing:
            self._servo.controls[:] = (width or -self._description.stroke) / 2

    def pinched(self) -> set[str]:
        """The objects that both fingers press on."""
        physics = self._physics
        left, right = (
            {physics.describe(touch.other) for touch in physics.touches(finger)}
            for finger in self.fingers
        )
        return left & right & physics.items.keys()

    def held(self) -> set[str]:
        """The same, or the soft object that is between them."""
        return {self.soft_load} if self.soft_load else self.pinched()

    def inject(self, fault: FaultKind) -> None:
        """With `grip_slip` the fingers have no friction until they are next opened."""
        if fault == "grip_slip":
            self._physics.model.geom_friction[self._geoms] = 1e-5
            self._physics.model.geom_priority[self._geoms] = 2
            self.slippery = True
        else:
            super().inject(fault)

    def sense(self, seconds: float) -> None:
        if self._moving:
            # By position, since the fingers' speed chatters on a light object.
            width = self.width
            if abs(width - self._slow_since) < STALLED * self._speed * STALL_TIME:
                self._slow_for += seconds
            else:
                self._slow_for, self._slow_since = 0.0, width
            self._moving = self._slow_for < STALL_TIME - 1e-9

    def _drive(self, width: float, force: float, speed: float) -> None:
        model = self._physics.model
        self._speed = min(max(speed, self._description.min_speed), self._description.max_speed)
        damping = force / (self._speed / 2)
        model.dof_damping[self._servo.dofs] = damping
        model.actuator_forcerange[self._servo.motors] = (-force, force)
        self._servo.set_gains(damping / BRAKING_TIME, 0.0)
        self._servo.controls[:] = width / 2
        self._moving, self._slow_for = True, 0.0

    def _state(self) -> GripperState:
        width = min(max(self.width, 0.0), self._description.stroke)
        return GripperState(self._physics.time, width, self._moving)
