"""What the simulated devices share."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sapwood.core.errors import DeviceFault
from sapwood.core.geometry import Array
from sapwood.drivers.interfaces import Driver, Stop
from sapwood.drivers.sim.physics import Physics
from sapwood.drivers.sim.script_specs import FaultKind

COMMAND_DELAY = 0.008
"""Seconds from a command to its effect, which begins with the controller's next cycle."""
SERVO_LAG = 0.03
"""A joint's damping over its stiffness, in seconds."""

State = TypeVar("State")


class SimDevice(Driver):
    """The simulator calls `control` before each cycle of the physics, and `sense` after it."""

    def __init__(self, name: str, physics: Physics) -> None:
        self.name = name
        self._physics = physics

    def about(self) -> Mapping[str, str]:
        return {"driver": "simulated"}

    def control(self, seconds: float) -> None:
        pass

    def sense(self, seconds: float) -> None:
        pass

    def inject(self, fault: FaultKind) -> None:
        raise ValueError(f"{self.name} cannot have the fault {fault}")

    def _require_finite(self, values: ArrayLike, count: int) -> Array:
        array = np.array(values, float)
        if array.shape != (count,) or not np.isfinite(array).all():
            raise DeviceFault(self.name, f"a command needs {count} finite numbers, not {array}")
        return array


class Reporting(SimDevice, Generic[State]):
    """A device whose state can go stale."""

    _stale: State | None = None

    def read(self) -> State:
        return self._stale or self._state()

    def inject(self, fault: FaultKind) -> None:
        if fault == "stale_state":
            self._stale = self.read()
        else:
            super().inject(fault)

    def _state(self) -> State:
        raise NotImplementedError


class VelocityControlled(Reporting[State]):
    """Takes velocities that arrive late and expire, and none at all while it is stopped."""

    stop: Stop | None = None

    def __init__(self, name: str, physics: Physics, count: int) -> None:
        super().__init__(name, physics)
        self._still = np.zeros(count)
        self._commands: deque[tuple[float, float, Array]] = deque()
        self._command = (0.0, 0.0, self._still)

    def halt(self) -> None:
        self._send(self._still, 0.0)

    def close(self) -> None:
        self.halt()

    def reset(self) -> None:
        if self.stop is Stop.PROTECTIVE:
            self.stop = None

    def inject(self, fault: FaultKind) -> None:
        if fault in ("protective_stop", "emergency_stop"):
            self._trip(Stop.PROTECTIVE if fault == "protective_stop" else Stop.EMERGENCY)
        else:
            super().inject(fault)

    def _trip(self, stop: Stop) -> None:
        if self.stop is not Stop.EMERGENCY:
            self.stop = stop
        self._commands.clear()
        self._command = (0.0, 0.0, self._still)

    def _send(self, velocity: Array, valid_for: float) -> None:
        if self.stop is None:
            start = self._physics.time + COMMAND_DELAY
            self._commands.append((start, start + valid_for, velocity))

    def _wanted(self) -> Array:
        """The velocity that is in force now."""
        now = self._physics.time + 1e-9
        while self._commands and self._commands[0][0] <= now:
            self._command = self._commands.popleft()
        return self._command[2] if now < self._command[1] else self._still


class Servo:
    """Stiff springs that pull joints along a reference, which integrates their velocities."""

    def __init__(
        self, physics: Physics, joints: Sequence[str], stiffness: ArrayLike, start: ArrayLike
    ) -> None:
        model, data = physics.model, physics.data
        self._model, count = model, len(joints)
        first = model.actuator(joints[0]).id
        self.motors = slice(first, first + count)
        first = int(model.joint(joints[0]).dofadr[0])
        self.dofs = slice(first, first + count)
        self.q: Array = data.qpos[model.joint(joints[0]).qposadr[0] :][:count]
        self.dq: Array = data.qvel[self.dofs]
        self.controls, self._rates = data.ctrl[self.motors], physics.control_rates[self.motors]
        self.stiffness = np.array(stiffness, float)
        self.q[:] = start
        self.reference = self.q.copy()
        self.hold_here()

    def set_gains(self, stiffness: ArrayLike, damping: ArrayLike) -> None:
        self._model.actuator_gainprm[self.motors, 0] = stiffness
        self._model.actuator_biasprm[self.motors, 1] = np.negative(stiffness)
        self._model.actuator_biasprm[self.motors, 2] = np.negative(damping)

    def hold_here(self) -> None:
        """Stop pushing, and be stiff about the present position."""
        self.set_gains(self.stiffness, self.stiffness * SERVO_LAG)
        self.reference[:] = self.controls[:] = self.q
        self._rates[:] = 0

    def drive(self, velocity: Array, seconds: float) -> None:
        self.controls[:] = self.reference + SERVO_LAG * velocity
        self._rates[:] = velocity
        self.reference += velocity * seconds

    def efforts(self) -> Array:
        """The force or torque of each spring."""
        efforts: Array = (self.reference - self.q) * self.stiffness
        return efforts
