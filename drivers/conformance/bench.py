"""A driver under test, with the passing of time, and arms and bases seen as one kind of thing."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sapwood.core.geometry import Array
from sapwood.drivers.interfaces import ArmDriver, BaseDriver, CameraDriver

PERIOD = 0.01
"""Seconds between ticks."""
VALID_FOR = 0.1
"""Seconds for which each command holds."""
SPEED = 0.1
"""Radians a second for an arm's joint, or metres a second for a base."""
REST_SPEED = 0.01
STOP_TIME = 0.5
"""Seconds within which a device must be at rest."""
LONGEST_CALL = 0.1
"""Seconds. A call that takes longer has waited for something."""


class Nonconformance(AssertionError):
    """A driver does not do what its interface promises."""


def expect(holds: object, complaint: str) -> None:
    if not holds:
        raise Nonconformance(complaint)


@dataclass(slots=True)
class Bench:
    """`advance` lets time pass, and `now` reads the clock that the driver's stamps are on."""

    driver: Any
    advance: Callable[[float], object] = time.sleep
    now: Callable[[], float] = time.monotonic

    def read(self) -> Any:
        driver = self.driver
        return driver.latest_stamp() if isinstance(driver, CameraDriver) else driver.read()

    def tick(self, command: Callable[[], object] | None = None) -> Any:
        """One tick as the runtime makes it. Returns what was read."""
        state = self.read()
        if command is not None:
            command()
        self.driver.heartbeat()
        self.advance(PERIOD)
        return state

    def run(self, seconds: float, command: Callable[[], object] | None = None) -> Any:
        end = self.now() + seconds
        while self.now() < end:
            self.tick(command)
        return self.read()

    def until(
        self,
        done: Callable[[Any], object],
        seconds: float,
        command: Callable[[], object] | None = None,
    ) -> bool:
        """Tick until a state is `done`. Counted in ticks, so that a busy machine gets longer."""
        return any(done(self.tick(command)) for _ in range(round(seconds / PERIOD)))

    @property
    def axes(self) -> int:
        return len(self.velocity(self.read()))

    def command(self, axis: int, speed: float, valid_for: float = VALID_FOR) -> None:
        """Move one joint of an arm, or a base ahead (axis 0) or round (axis 1)."""
        velocity = np.zeros(self.axes)
        velocity[axis] = speed
        as_pair = isinstance(self.driver, BaseDriver)
        self.driver.command_velocity(tuple(velocity.tolist()) if as_pair else velocity, valid_for)

    def velocity(self, state: Any) -> Array:
        if isinstance(self.driver, ArmDriver):
            return np.array(state.dq)
        return np.array([state.speed, state.turn_rate])

    def travel(self, start: Any, end: Any) -> Array:
        """How far each axis has gone between two states."""
        if isinstance(self.driver, ArmDriver):
            return np.array(end.q - start.q)
        ahead = (end.x - start.x) * np.cos(start.yaw) + (end.y - start.y) * np.sin(start.yaw)
        return np.array([ahead, (end.yaw - start.yaw + np.pi) % (2 * np.pi) - np.pi])

    def at_rest(self, state: Any) -> bool:
        return bool(np.abs(self.velocity(state)).max() < REST_SPEED)

    def start_moving(
        self, axis: int = 0, speed: float = SPEED, valid_for: float = VALID_FOR
    ) -> None:
        def is_moving(state: Any) -> bool:
            return bool(self.velocity(state)[axis] / speed > 0.8 * getattr(state, "speed_scale", 1))

        reached = self.until(is_moving, 1.0, lambda: self.command(axis, speed, valid_for))
        expect(reached, f"axis {axis} did not reach the {speed} a second that it was told to")
