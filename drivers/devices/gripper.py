"""A parallel gripper, as skills see it."""

import math
from collections.abc import Callable
from functools import partial

from sapwood.core.errors import DeviceFault, Failure
from sapwood.core.resources import Resource
from sapwood.core.tasks import next_tick, now, require
from sapwood.core.units import Length
from sapwood.drivers.interfaces import GripperDriver, GripperState
from sapwood.drivers.robots.catalogue import GripperModel

DEFAULT_FORCE = 40.0
"""Newtons of grip when a skill names none."""
EMPTY_WIDTH = 0.0015
"""Fingers that close to less than this many metres have nothing between them."""
WIDTH_TOLERANCE = 0.004
"""Metres by which the fingers may miss the width that they were sent to."""
PATIENCE = 3.0
"""Seconds, beyond the time for a full stroke, after which the fingers must have stopped."""


class GripperView(Resource):
    """A gripper's state as of this tick. It commands nothing."""

    def __init__(
        self, name: str, model: GripperModel, driver: GripperDriver, mounted_on: str | None
    ) -> None:
        self.name = name
        self.model = model
        self.mounted_on = mounted_on
        self.state = GripperState(-math.inf, model.stroke, moving=False)
        self._driver = driver
        self._squeezing = False

    @property
    def width(self) -> Length:
        return self.state.width

    @property
    def moving(self) -> bool:
        return self.state.moving

    @property
    def holding(self) -> bool:
        """Whether it was closed on something that is still between its fingers."""
        return self._squeezing and self.state.width > EMPTY_WIDTH


class Gripper(GripperView):
    """A gripper that the skill holds."""

    exclusive = True
    moves = True

    _pending: Callable[[], None] | None = None
    _under_way = False

    async def open(self, width: float | None = None, *, speed: float | None = None) -> None:
        """Move the fingers to a width, or fully apart. Fails with `blocked` if they fall short."""
        require(self)
        width = self.model.stroke if width is None else width
        if not 0 <= width <= self.model.stroke + 1e-9:
            stroke = self.model.stroke * 1000
            reason = f"{self.name} opens to {stroke:.0f} mm, not to {width * 1000:.0f} mm"
            raise Failure(reason, code="bad_command")
        command = partial(self._driver.move, width, self._allowed_speed(speed))
        self._squeezing = False
        await self._carry_out(command)
        if abs(self.width - width) > WIDTH_TOLERANCE:
            reason = f"{self.name} stopped at {self.width * 1000:.0f} of {width * 1000:.0f} mm"
            raise Failure(reason, code="blocked")

    async def close(self, force: float | None = None, *, speed: float | None = None) -> bool:
        """Close until the fingers stall, and keep squeezing. Returns whether they hold anything."""
        require(self)
        force = min(DEFAULT_FORCE, self.model.max_force) if force is None else force
        if not self.model.min_force <= force <= self.model.max_force:
            reason = (
                f"{self.name} grips with {self.model.min_force:g} to {self.model.max_force:g} N, "
                f"not with {force:g} N"
            )
            raise Failure(reason, code="bad_command")
        await self._carry_out(partial(self._driver.grasp, force, self._allowed_speed(speed)))
        self._squeezing = True
        return self.holding

    def halt(self) -> None:
        self._pending = None
        if self._under_way:
            self._under_way = False
            self._driver.halt()

    @property
    def at_rest(self) -> bool:
        return not (self._under_way or self.state.moving)

    def read(self) -> None:
        """Take this tick's state from the driver. For the tick loop."""
        self.state = self._driver.read()

    def send(self) -> None:
        """Pass this tick's command to the driver. For the tick loop."""
        if self._pending is not None:
            command, self._pending, self._under_way = self._pending, None, True
            command()

    def _allowed_speed(self, speed: float | None) -> float:
        if speed is None:
            return self.model.max_speed
        if not speed > 0:
            raise Failure(f"{self.name} cannot move at {speed} m/s", code="bad_command")
        return min(max(speed, self.model.min_speed), self.model.max_speed)

    async def _carry_out(self, command: Callable[[], None]) -> None:
        """Send a command, again if a hold interrupts it, and wait for the fingers to stop."""
        deadline = now() + self.model.stroke / self.model.min_speed + PATIENCE
        self._under_way = False
        while not self._under_way or self.state.moving:
            if now() > deadline:
                raise DeviceFault(self.name, "the fingers never stopped", "Check the gripper.")
            if not self._under_way:
                self._pending = command
            await next_tick()
        self._under_way = False
