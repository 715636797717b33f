"""Random plans whose skills misbehave at random, and a random operator to run them.

The skills and devices write what really happens to them into the run's events, as metrics, so that
it can be read in order with what the engine says.
"""

import itertools
import random

from sapwood.core import tasks
from sapwood.core.errors import DeviceFault, Failure
from sapwood.core.events import Kind
from sapwood.core.problems import Position
from sapwood.trees import plan
from sapwood.trees.run_state import Limits
from sapwood.trees.signature import skill
from support.bench import PERIOD, Axis, Bench

LIMITS = Limits(stop_deadline=0.1, finally_deadline=0.4, passes_per_tick=3, preemptions=6)
DEVICES = "abcd"
STOP_AT_LAST = 60
"""The tick at which the operator stops a run that has not ended."""


class WatchedAxis(Axis):
    def drive(self, who):
        super().drive(who)
        tasks.metric(f"commanded {self.name}", who)


def _end(me, luck, trouble):
    if luck.random() < trouble:
        tasks.metric("raised", me)
        raise luck.choice([ValueError("boom"), SystemExit(3)])
    if luck.random() < 0.25:
        raise Failure("bad luck", "luck")
    return luck.random()


def _luck():
    return random.Random(int(tasks.rng().integers(2**32)))


async def _dawdle(ticks):
    try:
        await tasks.sleep(ticks * PERIOD)
    except GeneratorExit:
        tasks.metric("abandoned", None)
        raise


@skill
def instant(me, trouble, axis=None):
    tasks.metric("entered", me)
    try:
        if axis:
            axis.drive(me)
        return _end(me, _luck(), trouble)
    finally:
        tasks.metric("left", me)


@skill
async def lasting(me, trouble, axis=None):
    luck = _luck()
    tasks.metric("entered", me)
    try:
        for _ in range(luck.choice([0, 1, 1, 2, 3, 6, 12])):
            if axis:
                axis.drive(me)
            if luck.random() < 0.9:
                await tasks.next_tick()
            else:
                tasks.metric(
                    "drew", await tasks.offload(lambda: tasks.rng().random(), latency=0.02)
                )
            tasks.metric("resumed", me)
        if axis and luck.random() < 0.2:
            axis.drive(me)
        return _end(me, luck, trouble)
    except tasks.Cancelled:
        tasks.metric("cancelled", me)
        manner = luck.random()
        if manner < 0.3:
            await _dawdle(1000 if luck.random() < 5 * trouble else 2)
        if axis and 0.2 < manner < 0.5:
            axis.drive(me)
        if manner > 0.8:
            return _end(me, luck, 5 * trouble)
        raise
    finally:
        tasks.metric("left", me)


class TreeMaker:
    def __init__(self, seed):
        self.luck = random.Random(seed)
        self.trouble = self.luck.choice([0, 0, 0.01, 0.04])
        self.ids = itertools.count()

    def condition(self):
        phase, length = self.luck.randrange(20), self.luck.choice([1, 3, 7, 15])
        share, faulty = self.luck.choice([2, 3]), self.luck.random() < self.trouble

        def holds(scope):
            step = (round(scope.clock.now / PERIOD) + phase) // length
            if faulty and step % 2:
                tasks.metric("raised", -1)
                raise ZeroDivisionError
            return step % share > 0

        return plan.Condition("blinking", holds)

    def ticks(self, most):
        return plan.Constant(self.luck.randint(1, most) * PERIOD)

    def node(self, depth, devices):
        me = next(self.ids)
        is_leaf = depth <= 0 or self.luck.random() < 0.15
        kind = self.leaf(me, devices) if is_leaf else self.branch(depth - 1, devices)
        position = Position("random.yaml", me + 1)
        return plan.Node(me, f"n{me}", position, kind, self.modifiers(depth - 1, devices))

    def leaf(self, me, devices):
        choice = self.luck.random()
        if choice < 0.2:
            return plan.Check(self.condition())
        if choice < 0.3:
            return self.luck.choice([plan.Wait(self.ticks(5)), plan.WaitUntil(self.condition())])
        inputs = {"me": me, "trouble": self.trouble}
        bindings = {}
        if devices and self.luck.random() < 0.7:
            bindings["axis"] = plan.Binding(self.luck.choice(devices), exclusive=True, moves=True)
        inputs = {name: plan.Input(plan.Constant(value)) for name, value in inputs.items()}
        return plan.Skill(instant if choice < 0.42 else lasting, inputs, bindings)

    def branch(self, depth, devices):
        luck, choice, count = self.luck, self.luck.random(), self.luck.randint(1, 3)
        if choice < 0.62:
            children = tuple(self.node(depth, devices) for _ in range(count))
            return luck.choice([plan.Sequence, plan.Fallback])(children, luck.random() < 0.55)
        if choice < 0.88:
            shares = [devices if luck.random() < 0.05 else devices[i::count] for i in range(count)]
            children = tuple(self.node(depth, share) for share in shares)
            need = luck.choice([None, luck.randint(1, count)])
            return plan.Race(children) if luck.random() < 0.4 else plan.Parallel(children, need)
        body = self.node(depth, devices)
        if choice < 0.92:
            return plan.ForEach("item", plan.Constant([0] * luck.choice([0, 2, 5])), body)
        if choice < 0.96:
            return plan.Subtree("subtree", body)
        default = self.node(depth, devices) if luck.random() < 0.7 else None
        return plan.Switch(self.condition().holds, ((True, body),), default)

    def modifiers(self, depth, devices):
        def sometimes(chance, make):
            return make() if self.luck.random() < chance else None

        def step():
            return self.node(min(depth, self.luck.randint(0, 2)), devices)

        def count():
            return plan.Constant(self.luck.choice([0, 1, 2, 5]))

        if depth < -2:
            return plan.Modifiers()
        condition, retry = sometimes(0.06, self.condition), sometimes(0.1, count)
        repeat, until = sometimes(0.06, count), sometimes(0.04, self.condition)
        return plan.Modifiers(
            if_=condition,
            else_=condition and sometimes(0.5, step),
            optional=self.luck.random() < 0.1,
            invert=self.luck.random() < 0.05,
            finally_=sometimes(0.22, step),
            while_=sometimes(0.08, self.condition),
            repeat=repeat,
            until=until,
            every=None if repeat or until else sometimes(0.02, lambda: self.ticks(5)),
            retry=retry,
            recover=retry and sometimes(0.5, step),
            timeout=sometimes(0.1, lambda: self.ticks(10)),
            as_=sometimes(0.05, lambda: "x"),
        )


def random_plan(seed):
    maker = TreeMaker(seed)
    return plan.Plan(maker.node(maker.luck.randint(2, 4), DEVICES))


class RandomRun(Bench):
    """A run with an operator who acts on the mission's clock, so that pauses change nothing."""

    def __init__(self, mission, seed, pauses=True):
        luck = random.Random(f"operator {seed}")
        braking = [1000 if luck.random() < 0.01 else luck.choice([0, 1, 3]) for _ in DEVICES]
        super().__init__(mission, map(WatchedAxis, DEVICES, braking), seed, LIMITS)
        self.plan = mission
        self.script = {STOP_AT_LAST: "stop"}
        for action, chance in ("stop", 0.3), ("fault", 0.1), *[("protective", 0.2)] * 2:
            if luck.random() < chance:
                self.script[luck.randrange(20)] = action
        self.stopped_device = luck.choice(DEVICES)
        self.pauses = {luck.randrange(20) for _ in range(luck.randrange(3))} if pauses else set()
        self.turn = 0

    def play(self):
        """One tick of the mission's clock, after whatever the operator does first."""
        engine, action = self.engine, self.script.get(self.turn)
        if self.turn in self.pauses and not engine.aborted:
            engine.hold("pause")
            self.tick(3)
            engine.resume()
        if action == "stop":
            engine.stop("enough")
        elif action == "fault":
            self.context.events.note(Kind.METRIC, "raised", -1)
            engine.abort(DeviceFault("camera", "unplugged"))
        elif action == "protective" and not engine.aborted:
            self.context.events.note(Kind.METRIC, f"bumped {self.stopped_device}")
            engine.hold("bump", [self.devices[self.stopped_device]])
            self.tick(2)
            engine.resume()
        for device in self.devices.values():
            self.context.events.note(Kind.METRIC, f"speed {device.name}", device.speed)
        self.turn += 1
        self.tick()

    def finish(self, most_ticks=3000):
        while self.result is None:
            assert self.ticks < most_ticks, "the run does not end"
            self.play()
        return self
