"""One base's driver, its state, its limits, and its way of going to a place."""

import math

import numpy as np

from sapwood.core.clock import Clock
from sapwood.core.errors import DeviceFault, Failure
from sapwood.core.geometry import Array, Pose
from sapwood.core.resources import Resource
from sapwood.core.tasks import next_tick, require
from sapwood.drivers.cell import BaseSpec
from sapwood.drivers.interfaces import BaseDriver, BaseState
from sapwood.drivers.motion.control import Command, Control, check_speed, come_to_rest
from sapwood.drivers.motion.locating import Locator
from sapwood.drivers.motion.posture import Posture

STILL = 0.01
"""A base that is slower than this, in m/s and in rad/s, is at rest."""
REACTION_TIME = 0.15
"""The seconds that a base is allowed between a command and its effect."""
ARRIVED = 0.005
"""How near its goal a base stops, in metres and in radians."""
NEAR_ENOUGH = 0.02
"""A base within this many metres of its goal only turns."""
GAIN = 2.5
"""The rate, in 1/s, at which it closes the last of the distance."""


class BaseControl(Control):
    driver: BaseDriver

    def __init__(
        self, name: str, spec: BaseSpec, driver: BaseDriver, posture: Posture, clock: Clock
    ) -> None:
        super().__init__(name, posture, clock)
        self.driver, self.limits, model = driver, spec.limits, spec.description
        self.state = BaseState(-math.inf, 0.0, 0.0, 0.0, 0.0, 0.0)
        self.locator = Locator()
        self.max_speeds = np.minimum(
            (self.limits.speed, self.limits.turn_rate), (model.max_speed, model.max_turn_rate)
        )
        self.accelerations = np.minimum(
            (self.limits.acceleration, self.limits.turn_acceleration),
            (model.max_acceleration, model.max_turn_acceleration),
        )

    def read(self) -> None:
        state = self.driver.read()
        if not math.isfinite(state.x + state.y + state.yaw + state.speed + state.turn_rate):
            raise DeviceFault(self.name, "its odometry has values that are not numbers")
        state = self.locator.corrected(state)
        self.state, previous = state, self.posture.q[self.chain[2]]
        yaw = previous + math.remainder(state.yaw - previous, math.tau)
        self.posture.update(self.name, state.stamp, np.array([state.x, state.y, yaw]))
        self._still = max(abs(state.speed), abs(state.turn_rate)) < STILL

    def command(self, velocity: tuple[float, float], ignore: frozenset[str]) -> None:
        self.request(Command(np.array(velocity, float), ignore))

    def shape(self, command: Command) -> None:
        velocity, measured = command.velocity, self._measured()
        if not np.isfinite(velocity).all():
            raise Failure(f"The command to {self.name} is not finite", code="bad_command")
        last = np.clip(measured, -self.max_speeds, self.max_speeds)
        last = self.sent if self.sent is not None else 0 * last if self._still else last
        change = velocity / max(1.0, np.abs(velocity / self.max_speeds).max()) - last
        change /= max(1.0, np.abs(change / self.accelerations).max() / self.clock.period)
        command.velocity = velocity = last + change
        pushes = np.abs(velocity).max() > 5 * STILL
        self._check_stall(bool(pushes and measured @ velocity < 0.1 * (velocity @ velocity)))

    def stopping_point(self) -> Array:
        velocity = self._measured() if self.pending is None else self.pending.velocity
        braking = np.abs(velocity / self.accelerations).max() / 2
        distance, turn = velocity * (REACTION_TIME + self.clock.period + braking)
        here = self.posture.q[self.chain]
        heading = here[2] + turn / 2
        step = np.array([distance * math.cos(heading), distance * math.sin(heading), turn])
        return np.asarray(here + step)

    def transmit(self, command: Command) -> None:
        speed, turn_rate = command.velocity.tolist()
        self.driver.command_velocity((speed, turn_rate), self.valid_for)
        self._note_sent(command.velocity, max(abs(speed), abs(turn_rate)) > STILL)

    async def move_to(self, device: Resource, target: Pose, speed: float | None) -> None:
        check_speed(speed)
        x, y, yaw = target.x, target.y, target.rpy[2]
        if not math.isfinite(x + y + yaw):
            raise Failure(f"The pose given to {self.name} is not finite", code="bad_command")
        try:
            if self._offset(x, y)[0] > NEAR_ENOUGH:
                # A goal that is close behind is reached in reverse, unless it faces back that way.
                distance, bearing = self._offset(x, y)
                aligned = math.cos(yaw - self.state.yaw) > -0.5
                back = math.pi if aligned and distance < 1.0 and math.cos(bearing) < 0 else 0.0
                await self._turn(device, self.state.yaw + bearing + back)
                await self._drive(device, x, y, back, min(speed or math.inf, self.max_speeds[0]))
            await self._turn(device, yaw)
        except Failure:
            await come_to_rest([self])
            raise

    async def _turn(self, device: Resource, yaw: float) -> None:
        patience = 10 + 4 * math.pi / self.max_speeds[1]
        while abs(error := math.remainder(yaw - self.state.yaw, math.tau)) > ARRIVED:
            patience = await self._step(device, 0.0, self._approach(error, 1), patience)
        await come_to_rest([self])

    async def _drive(self, device: Resource, x: float, y: float, back: float, top: float) -> None:
        patience = 10 + 4 * self._offset(x, y)[0] / top
        while True:
            distance, bearing = self._offset(x, y)
            bearing = math.remainder(bearing + back, math.tau)
            if (along := distance * math.cos(bearing)) < ARRIVED and distance < 5 * NEAR_ENOUGH:
                break
            speed = min(top, self._approach(max(along, 0.0), 0)) * math.cos(back)
            steering = GAIN * bearing * min(1.0, distance / (5 * NEAR_ENOUGH))
            patience = await self._step(device, speed, steering, patience)
        await come_to_rest([self])

    async def _step(self, device: Resource, speed: float, turn: float, patience: float) -> float:
        if patience < 0:
            raise Failure(f"{self.name} is blocked: it does not get to its goal", code="blocked")
        require(device)
        self.command((speed, turn), frozenset())
        await next_tick()
        return patience - self.clock.period

    def _approach(self, error: float, axis: int) -> float:
        """A speed from which the base can stop within the error, with half of its braking."""
        stoppable = math.sqrt(self.accelerations[axis] * abs(error))
        return math.copysign(min(GAIN * abs(error), stoppable), error)

    def _offset(self, x: float, y: float) -> tuple[float, float]:
        """The distance to a point, and its bearing from the base's heading."""
        dx, dy = x - self.state.x, y - self.state.y
        return math.hypot(dx, dy), math.remainder(math.atan2(dy, dx) - self.state.yaw, math.tau)

    def _measured(self) -> Array:
        return np.array([self.state.speed, self.state.turn_rate])
