"""A tick loop with pretend devices, for testing the engine without a robot."""

from sapwood.core import tasks
from sapwood.core.clock import Clock
from sapwood.core.events import EventBuffer, Kind, decode
from sapwood.core.resources import Resource
from sapwood.trees.engine import Engine

PERIOD = 0.01


class Axis(Resource):
    """Moves in each tick in which it is commanded, and then takes `braking` ticks to stop."""

    exclusive = True
    moves = True

    def __init__(self, name, braking=0):
        self.name = name
        self.braking = braking
        self.command = None
        self.speed = 0

    def drive(self, who):
        tasks.require(self)
        self.command = who

    def halt(self):
        self.command = None

    @property
    def at_rest(self):
        return self.command is None and self.speed == 0


class Bench:
    """Runs a plan. `moves` has (tick, device, who) for each command that reached a device."""

    def __init__(self, plan, devices=(), seed=0, limits=None, offloader=None):
        self.devices = {device.name: device for device in devices}
        self.clock = Clock(PERIOD)
        self.context = tasks.RunContext(self.clock, seed, offloader, EventBuffer())
        self.engine = Engine(plan, self.context, self.devices, limits)
        self.ticks = 0
        self.moves = []
        self.events = []

    @property
    def logs(self):
        return self.context.logs

    @property
    def result(self):
        return self.engine.result

    @property
    def movers(self):
        """Who moved something, in order, without repeats in a row."""
        names = [who for _, _, who in self.moves]
        return [who for index, who in enumerate(names) if names[index - 1 : index] != [who]]

    def tick(self, count=1):
        for _ in range(count):
            self.engine.tick()
            for device in self.devices.values():
                if device.command is not None:
                    self.moves.append((self.ticks, device.name, device.command))
                    self.context.events.note(Kind.METRIC, f"moved {device.name}", device.command)
                    device.command, device.speed = None, device.braking + 1
                if not self.engine.held:
                    device.speed = max(0, device.speed - 1)
            if batch := self.context.sink.drain(self.clock):
                self.events += decode(batch.data)
            self.ticks += 1
            self.clock.advance(self.ticks * PERIOD, held=self.engine.held)
        return self

    def finish(self, most_ticks=20_000):
        while self.result is None:
            assert self.ticks < most_ticks, "the run does not end"
            self.tick()
        return self
