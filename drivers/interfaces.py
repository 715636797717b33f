"""What a driver implements. All that is clever is written once, above these.

Stamps are on the time base of `Clock.stamp`, and say when the device produced the reading, not
when it was asked for. Only `open`, `reset` and `close` may block. A driver that cannot do as it
is asked raises `DeviceFault` with the cause and the fix.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose
from sapwood.perception.scan import Intrinsics


class Stop(Enum):
    """A stop that the robot's own controller has made."""

    PROTECTIVE = "protective stop"
    EMERGENCY = "emergency stop"


@dataclass(slots=True)
class ArmState:
    stamp: float
    q: Array
    dq: Array
    wrench: Array
    """Force and torque that the surroundings put on the tool, about the flange, in the axes of
    the arm's base, with the declared payload's weight taken off."""
    speed_scale: float = 1.0
    """The share of a commanded velocity that the controller carries out (the speed slider)."""
    stop: Stop | None = None


@dataclass(slots=True)
class BaseState:
    stamp: float
    x: float
    y: float
    yaw: float
    speed: float
    turn_rate: float
    stop: Stop | None = None


@dataclass(slots=True)
class GripperState:
    stamp: float
    width: float
    moving: bool
    """True from the call of `move` or `grasp` until the fingers have arrived or stalled."""


@dataclass(slots=True)
class IoState:
    stamp: float
    inputs: Mapping[int, bool]
    outputs: Mapping[int, bool]


@dataclass(slots=True)
class Frame:
    """Undistorted colour, and depth in metres aligned to it (0 where there is no reading)."""

    stamp: float
    colour: NDArray[np.uint8]
    depth: NDArray[np.float32]


class Driver(ABC):
    """One connection to one device."""

    def open(self) -> None:
        """Connect. Moves nothing."""

    def close(self) -> None:
        """Halt and disconnect. Safe to call twice, or after a failed `open`."""

    def reset(self) -> None:
        """Clear a protective stop. Called only when the operator acknowledges."""

    def heartbeat(self) -> None:
        """Feed the device's watchdog. Called once a tick, by the tick loop alone."""

    def about(self) -> Mapping[str, str]:
        """Model, serial number and versions, once open."""
        return {}


class ArmDriver(Driver):
    @abstractmethod
    def read(self) -> ArmState: ...

    @abstractmethod
    def command_velocity(self, dq: Array, valid_for: float) -> None:
        """Move the joints at `dq`. The arm brakes by itself if `valid_for` seconds pass."""

    @abstractmethod
    def halt(self) -> None: ...

    @abstractmethod
    def set_payload(self, mass: float, centre: Array) -> None:
        """Declare all that the flange carries, with its centre of mass in the flange's frame."""

    def reported_tool_pose(self) -> Pose | None:
        """`base_from_tool` as the robot's own controller has it, where it has one."""
        return None

    def reported_payload(self) -> float | None:
        """The kilograms that the controller had on the flange at `open`, where it has a figure."""
        return None


class Freedrive(ABC):
    """An arm that a person can guide by hand."""

    @abstractmethod
    def set_freedrive(self, on: bool) -> None: ...


class Impedance(ABC):
    """An arm whose controller can act as a Cartesian spring."""

    @abstractmethod
    def command_impedance(
        self, base_from_tool: Pose, stiffness: tuple[float, float], valid_for: float
    ) -> None:
        """Pull the tool to a pose, with stiffness in N/m and Nm/rad. `halt` ends the mode."""


class BaseDriver(Driver):
    @abstractmethod
    def read(self) -> BaseState: ...

    @abstractmethod
    def command_velocity(self, velocity: tuple[float, float], valid_for: float) -> None:
        """Drive at a forward speed and a turn rate."""

    @abstractmethod
    def halt(self) -> None: ...


class GripperDriver(Driver):
    @abstractmethod
    def read(self) -> GripperState: ...

    @abstractmethod
    def move(self, width: float, speed: float) -> None: ...

    @abstractmethod
    def grasp(self, force: float, speed: float) -> None:
        """Close until the fingers stall, and keep squeezing."""

    @abstractmethod
    def halt(self) -> None:
        """Stop the fingers. What is gripped stays gripped."""


class CameraDriver(Driver):
    @property
    @abstractmethod
    def intrinsics(self) -> Intrinsics: ...

    @abstractmethod
    def latest_stamp(self) -> float:
        """When the newest frame was exposed. Cheap, since it is asked on every tick."""

    @abstractmethod
    def latest(self) -> Frame: ...

    def latest_colour(self) -> Frame:
        """The newest frame, whose depth may be empty if leaving it out saves time."""
        return self.latest()


class IoDriver(Driver):
    @abstractmethod
    def read(self) -> IoState: ...

    @abstractmethod
    def write(self, pin: int, value: bool) -> None: ...
