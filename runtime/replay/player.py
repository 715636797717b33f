"""Ticks a tree in step with a record.

The real engine runs the tree. Each skill is replaced by one that ends when the record's next step
is its end, and each step that the tree takes must be the record's next. So nothing is ever
inferred from times, and a record of any length is replayed without being loaded.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from sapwood.core.clock import Clock
from sapwood.core.errors import Failure
from sapwood.core.events import ENDS, EventBuffer, Kind, decode, live_name
from sapwood.core.problems import Position
from sapwood.core.record_reader import Record
from sapwood.core.recorded_nodes import RecordedNode
from sapwood.core.resources import Resource
from sapwood.core.snapshots import Snapshots, restore
from sapwood.core.stand_ins import DeviceStandIn
from sapwood.core.tasks import Cancelled, Live, RunContext, next_tick
from sapwood.runtime.replay.inputs import Inputs, Reference, first_mismatch
from sapwood.runtime.replay.samples import Samples, Unknown
from sapwood.runtime.replay.steps import Sieve, Step, Tape, alike
from sapwood.trees import plan
from sapwood.trees.engine import Engine
from sapwood.trees.nodes.calling import present_values
from sapwood.trees.outline import recorded_nodes
from sapwood.trees.result import RuleBroken
from sapwood.trees.run_state import Limits
from sapwood.trees.signature import SkillDefinition
from sapwood.trees.substitution import as_skill, substituted

_ENGINES_OWN = ("device_conflict", "endless_preemption", "finally_deadline")


@dataclass(frozen=True, slots=True)
class Difference:
    """What the tree does at `position`, and what the record has instead."""

    time: float
    position: Position
    replayed: str
    recorded: str


class _Brake(Resource):
    """Keeps one leaf from ending for as long as its real devices took to come to rest."""

    def __init__(self, name: str, is_over: Callable[[], bool]) -> None:
        self.name, self._is_over = name, is_over

    @property
    def at_rest(self) -> bool:
        return self._is_over()


class Player:
    """Results pass for the `classes` that have their names. Inputs are compared with `inputs`."""

    def __init__(
        self,
        record: Record,
        mission: plan.Plan,
        devices: Collection[str],
        classes: Mapping[str, type],
        inputs: Reference | None,
    ) -> None:
        self.difference: Difference | None = None
        self.steps = 0
        """How many leaves have started as they did in the record."""
        self.samples = Samples(record)
        self._origin, self._classes, self._inputs = record.origin, classes, inputs
        self._tape = Tape((event for _, event in record.events(for_replay=True)), record.nodes)
        self._twins: dict[int, RecordedNode] = {}
        self._snapshots = Snapshots(record.metadata("language")["named"])
        self._stubbed = {(n.name, n.label) for n in record.nodes.values() if n.kind == "skill"}
        self._resources: dict[str, Resource] = {
            name: DeviceStandIn(name, self._read) for name in devices
        }
        mission = replace(mission, root=substituted(mission.root, self._substitute))
        self._nodes = {node.id: node for node in recorded_nodes(mission, self._snapshots)}
        self._sieve, self._events = Sieve(self._nodes), EventBuffer(self._snapshots)
        self._clock = Clock(record.metadata("clock")["period"], stamp=self._origin)
        context = RunContext(self._clock, sink=self._events)
        self._engine = Engine(mission, context, self._resources, Limits(stop_deadline=math.inf))
        self._engine.breakpoints.wait = self._wait
        self._engine.breakpoints.choose(self._holds_before)

    @property
    def ended(self) -> bool:
        return self.difference is None and self._engine.result is not None

    def play(self) -> None:
        while self._next() and not self.ended:
            self._obey()
            self._engine.context.logs.clear()

    def _next(self) -> Step | None:
        """Compare what the tree has done so far, and return the record's next step."""
        if batch := self._events.drain(self._clock):
            for event in decode(batch.data, for_replay=True):
                for step in self._sieve.steps(event) if event.kind is not Kind.ABORTED else ():
                    self._compare(step)
        return None if self.difference else self._tape.head

    def _obey(self) -> None:
        """Do what came to the recorded run from outside."""
        tape, engine = self._tape, self._engine
        assert tape.head
        head, event = tape.head, tape.head.event
        if event.kind in (Kind.TICK, Kind.ABORTED, Kind.HELD, Kind.RESUMED, Kind.STOP_REQUESTED):
            self._clock.now, self._clock.stamp = event.time, event.stamp
        if event.kind in (Kind.TICK, Kind.ABORTED):
            tape.advance()
            then = tape.head.event if tape.head else event
            if then.kind is Kind.STOP_REQUESTED:
                engine.stop(then.text)
                engine.heed_stop()
            if event.kind is Kind.TICK:
                engine.tick()
            elif then.kind is Kind.ERROR:
                engine.abort(RuleBroken(then.text, str(then.value)))
        elif event.kind is Kind.HELD:
            engine.hold(event.text, [self._resources[n] for n in str(event.value or "").split()])
        elif event.kind is Kind.RESUMED:
            engine.resume()
        elif event.kind is Kind.STOP_REQUESTED:
            engine.stop(event.text)
            engine.heed_stop()
        if self._next() is head:
            node = next((n for n in self._running() if self._twins.get(n.id) is head.node), None)
            node = node or self._running()[-1]
            self._differ(node, f"{node.label} is still running", self._expected())

    def _holds_before(self, node: plan.Node, whole: bool) -> bool:
        head = self._next()
        return bool(
            head and head.event.kind is Kind.BREAK and head.node and head.node.label == node.label
        ) and whole != (head and head.event.inner)

    def _wait(self, _: plan.Node) -> None:
        while self._next():
            self._obey()
            if not self._engine.held:
                return

    def _compare(self, step: Step) -> None:
        head = self._tape.head
        if self.difference or head is None:
            return
        if not self._matches(step, head):
            where = self._nodes[step.event.cause.node] if step.event.cause else step.node
            self._differ(where or self._running()[-1], str(step), self._expected())
            return
        if step.event.kind is Kind.STARTED and step.node and head.node:
            self._twins[step.node.id] = head.node
            self._tape.inputs.pop(head.node.id, None)
            self._tape.results.pop(head.node.id, None)
            self.steps += 1
        self._tape.advance()

    def _matches(self, step: Step, head: Step) -> bool:
        ours, theirs = step.event, head.event
        if (ours.kind, step.last) != (theirs.kind, head.last):
            return False
        if ours.kind is Kind.STARTED:
            return bool(step.node and head.node and step.node.name == head.node.name)
        if (ours.cause and ours.cause.code) != (theirs.cause and theirs.cause.code):
            return False
        if ours.kind in (*ENDS, Kind.HALTED) and step.node and not step.last:
            return self._twins.get(step.node.id) is head.node
        return (ours.kind is Kind.ERROR or alike(ours.text, theirs.text)) and alike(
            ours.value, theirs.value
        )

    def _expected(self) -> str:
        """The record's next step that is more than a tick."""
        tape, now = self._tape, self._clock.stamp
        while tape.head and tape.head.event.kind in (Kind.TICK, Kind.ABORTED):
            tape.advance()
        if tape.head is None:
            return "nothing more happens before it is cut off"
        step, stamp = tape.head, tape.head.event.stamp
        when = f"nothing happens until {stamp - self._origin:.2f} s, when " * (stamp != now)
        return f"{when}{step}" + (f", at {step.node.position}" if step.node else "")

    def _running(self) -> list[RecordedNode]:
        """Parents first, and never empty."""
        running = set(self._engine.running())
        nodes = list(self._nodes.values())
        return [node for node in nodes if node.id in running] or nodes[:1]

    def _differ(self, node: RecordedNode, replayed: str, recorded: str) -> None:
        time = round(self._clock.stamp - self._origin, 6)
        self.difference = self.difference or Difference(time, node.position, replayed, recorded)

    def _read(self, name: str) -> object:
        going_on, found = self._next(), self._tape.readings.get(name)
        if found and found.stamp == self._clock.stamp:
            return restore(found.value, {})
        if going_on:
            try:
                return self.samples.estimate(name, self._clock.stamp - self._origin)
            except Unknown as unknown:
                self._differ(self._running()[-1], f"the tree reads {name}", str(unknown))
        raise Failure("the replay is over")

    def _substitute(self, node: plan.Node) -> plan.Skill | None:
        kind = node.kind
        if not isinstance(kind, plan.Skill | plan.Subtree):
            return None
        if isinstance(kind, plan.Subtree) and (kind.name, node.label) not in self._stubbed:
            return None

        async def leaf(**arguments: object) -> object:
            if self._inputs and self._next():
                self._compare_call(node, arguments)
            live = {n: v for n, v in arguments.items() if self._inputs and isinstance(v, Live)}
            return await self._act(node.id, live)

        skill = as_skill(kind, leaf)
        if any(b.names and b.commands for b in skill.bindings.values()):
            name = f"#{node.id}"
            self._resources[name] = _Brake(name, partial(self._is_over, node.id))
            return replace(skill, bindings={**skill.bindings, "#": plan.Binding(name, True)})
        return skill

    def _own_step(self, node: int) -> Step | None:
        head = self._next()
        return head if head and not head.last and head.node is self._twins.get(node) else None

    def _is_over(self, node: int) -> bool:
        step = self._own_step(node)
        return step is not None and step.event.kind in ENDS

    async def _act(self, node: int, live: Mapping[str, object]) -> object:
        stopping = False
        while True:
            if live and self._next():
                self._compare_live(node, live)
            if step := self._own_step(node):
                event = step.event
                from_skill = event.inner or event.value != "exception"
                if event.kind is Kind.ERROR and from_skill and event.value not in _ENGINES_OWN:
                    raise RuleBroken(event.text, str(event.value))
                if stopping and event.kind in ENDS:
                    return None
                if event.kind is Kind.SUCCEEDED:
                    return restore(self._tape.results.get(event.node), self._classes)
                if event.cause:
                    raise Failure(event.cause.reason, event.cause.code)
            elif (head := self._next()) and head.event.kind is Kind.STOP_REQUESTED:
                raise KeyboardInterrupt  # Only a skill's own comes in the middle of a tick.
            try:
                await next_tick()
            except Cancelled:
                stopping = True

    def _compare_call(self, node: plan.Node, arguments: Mapping[str, object]) -> None:
        ours, theirs = self._nodes[node.id], self._twins[node.id]
        given = present_values({n: v for n, v in arguments.items() if n not in ours.devices})
        replayed = {name: self._snapshots.take(value) for name, value in given.items()}
        recorded = theirs.constants | self._tape.inputs.get(theirs.id, {})
        definition = getattr(node.kind, "definition", None)
        defaults: dict[str, Any] = {}
        if isinstance(definition, SkillDefinition):
            optional = [each for each in definition.inputs.values() if not each.required]
            defaults = {each.name: self._snapshots.take(each.default) for each in optional}
        replayed = defaults | replayed | {n: d for n, d in ours.devices.items() if n != "#"}
        self._compare_inputs(node.id, replayed, defaults | recorded | theirs.devices)

    def _compare_live(self, node: int, live: Mapping[str, object]) -> None:
        """Those that the skill read in this tick."""
        for name, given in live.items():
            found = self._tape.readings.get(live_name(self._twins[node].id, name))
            if found and found.stamp == self._clock.stamp:
                value = self._snapshots.take(present_values({name: given}).get(name))
                self._compare_inputs(node, {name: value}, {name: cast(list[Any], found.value)[0]})

    def _compare_inputs(self, node: int, replayed: Inputs, recorded: Inputs) -> None:
        assert self._inputs
        if found := first_mismatch(replayed, self._inputs(replayed, recorded)):
            ours, (name, now, then) = self._nodes[node], found
            was = f"it gets {then}, at {self._twins[node].position}"
            self._differ(ours, f"{ours.label} gets {name}: {now}", was)
