"""What arms and bases share: one command a tick, which the guard passes or refuses."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sapwood.core.clock import Clock
from sapwood.core.errors import DeviceFault, Failure
from sapwood.core.geometry import Array, Pose
from sapwood.core.tasks import next_tick
from sapwood.drivers.interfaces import ArmDriver, BaseDriver
from sapwood.drivers.motion.posture import Posture

REACTION_TIME = 0.04
"""The seconds that a driver is allowed between a command and its effect."""
VALID_FOR = 0.1
"""The seconds after which a device brakes by itself, though never fewer than three ticks."""
STALL_TIME = 0.5
"""A device that has not done as it was told for this many seconds is blocked."""
BRAKING_DEADLINE = 3.0
"""A device that is not at rest this many seconds after its last command is at fault."""
T = TypeVar("T")


@dataclass(slots=True)
class Command:
    velocity: Array
    ignore: frozenset[str]
    ahead: Array | None = None
    """On a path that has been checked: where the joints will be at the look-ahead."""
    partners: Sequence[Control] = ()
    """Devices that must brake if this one does."""
    spring: tuple[Pose, tuple[float, float]] | None = None
    """For a controller's impedance mode: `base_from_tool` and the stiffness."""


class Control(ABC):
    driver: ArmDriver | BaseDriver

    def __init__(self, name: str, posture: Posture, clock: Clock) -> None:
        self.name, self.posture, self.clock = name, posture, clock
        self.chain = posture.skeleton.joints_of[name]
        self.valid_for = max(VALID_FOR, 3 * clock.period)
        self.horizon = REACTION_TIME + clock.period
        """The seconds at its present speed that take the device as far as a stop would."""
        self.halts = 0
        self.pending: Command | None = None
        self.sent: Array | None = None
        """The last tick's velocity, or None if there was no command."""
        self._refusal: Failure | None = None
        self._still = True
        self._pushed_at = -math.inf
        self._stalled_for = 0.0

    @property
    def at_rest(self) -> bool:
        """Still, and with no command on its way that would change that."""
        return self._still and self.clock.stamp - self._pushed_at > REACTION_TIME

    def request(self, command: Command) -> None:
        """Raises what the guard had against the last command."""
        if refusal := self.take_refusal():
            raise refusal
        self.pending = command

    def take_refusal(self) -> Failure | None:
        """Drop any command of this tick, and hand over what the guard had against the last."""
        refusal, self._refusal, self.pending = self._refusal, None, None
        return refusal

    def refuse(self, failure: Failure) -> None:
        command, self.pending = self.pending, None
        if command is not None:
            self._refusal = failure
            for partner in command.partners:
                partner.refuse(failure)

    def halt(self) -> None:
        self.halts += 1
        self.take_refusal()
        self.brake()

    def brake(self) -> None:
        if self.sent is not None:
            self.sent, self._stalled_for = None, 0.0
            self.horizon = REACTION_TIME + self.clock.period
            self.driver.halt()

    def _note_sent(self, velocity: Array, pushes: bool) -> None:
        self.sent, self.pending = velocity, None
        if pushes:
            self._pushed_at = self.clock.stamp

    def _check_stall(self, stalled: bool) -> None:
        self._stalled_for = self._stalled_for + self.clock.period if stalled else 0.0
        if self._stalled_for > STALL_TIME:
            raise Failure(f"{self.name} is blocked: it does not move as told", code="blocked")

    @abstractmethod
    def read(self) -> None: ...

    @abstractmethod
    def shape(self, command: Command) -> None:
        """Bring a command within the device's own limits, or raise a `Failure`."""

    @abstractmethod
    def stopping_point(self) -> Array:
        """Where its joints would end up, were it to brake after this tick's command."""

    @abstractmethod
    def transmit(self, command: Command) -> None: ...


def raise_refusal(controls: Sequence[Control]) -> None:
    """Raise what the guard had against the last command of any. It counts for all of them."""
    refusals = [control.take_refusal() for control in controls]
    if refusal := next(filter(None, refusals), None):
        raise refusal


async def come_to_rest(controls: Sequence[Control]) -> None:
    """Command nothing, so that the devices brake, and wait until they have."""
    for control in controls:
        control.take_refusal()
    waited = 0.0
    while moving := [c for c in controls if c.sent is not None or not c.at_rest]:
        if waited > BRAKING_DEADLINE:
            raise DeviceFault(moving[0].name, "it keeps moving with no command")
        waited += controls[0].clock.period
        await next_tick()


async def ending_at_rest(controls: Sequence[Control], move: Awaitable[T]) -> T:
    """Return what a move does, or raise its `Failure`, only once the devices have stopped."""
    try:
        result = await move
    except Failure:
        await come_to_rest(controls)
        raise
    await come_to_rest(controls)
    return result


def check_speed(speed: float | None) -> None:
    if speed is not None and not speed > 0:
        raise Failure(f"A speed must be above zero, not {speed}", code="bad_command")
