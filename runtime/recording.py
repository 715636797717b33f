"""What a run puts into its record."""

from __future__ import annotations

import itertools
import json
import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sapwood.core import record_reader
from sapwood.core.events import GATHER_PERIOD, NODE_SHIFT, EventBuffer, Kind
from sapwood.core.records import Channel, Recorder
from sapwood.drivers.rig import Rig
from sapwood.perception.scan import Scan
from sapwood.runtime import messages
from sapwood.runtime.checked import Mission
from sapwood.runtime.foxglove import channel
from sapwood.runtime.outputs import create_in, dated
from sapwood.runtime.provenance import provenance, snapshots_for
from sapwood.runtime.report import Trial
from sapwood.trees.engine import Engine

if TYPE_CHECKING:
    from sapwood.runtime.scenery import Scenery

EVENTS = Channel(record_reader.EVENTS, encoding="sapwood-events")
SOFT_PERIOD = 0.2
"""Seconds between the recorded surfaces of a soft object."""
CHECKPOINT_PERIOD = 30.0
"""Seconds between notes of the whole state of the tree, from which a reader works forward."""
IMAGE_PERIOD, DEPTH_PERIOD = 0.2, 1.0
"""The least seconds between two of a camera's recorded images, and two of its depth images."""
LONGEST_GATHER, LEAST_REAL_GATHER = 2.0, 0.1
"""A run that is faster than real time gathers events for up to the first of these seconds, until
the second has really passed. The writing thread would not have seen them any sooner."""
PART_SECONDS = 3600.0
KEPT_LINES = 100_000
"""Of the log, a report has this many lines from the end. The record has them all."""
_TICK = -1 << NODE_SHIFT | Kind.TICK


def open_record(mission: Mission, out: Path, seed: int, *, simulated: bool) -> Recorder:
    """Begin a record that stands alone, under a name that no other file has."""
    origins = provenance(mission, seed, simulated)
    name = dated(mission.name) + f"-seed{seed}" * simulated + ".mcap"
    recorder = create_in(out, name, lambda path: Recorder(path, origins.about))
    recorder.describe("tree", origins.tree)
    recorder.describe("language", origins.language)
    for file, data in origins.files.items():
        recorder.attach(file, "text/plain", data)
    return recorder


def event_buffer(mission: Mission) -> EventBuffer:
    """A buffer that keeps, of each value, the fields that the mission may read."""
    buffer = EventBuffer(snapshots_for(mission))
    buffer.variables[-1] = {n: buffer.snapshots.take(v) for n, v in mission.plan.params.items()}
    return buffer


class Recording:
    """Hands a run's events, log and device states to its recorder. Times count from the start."""

    def __init__(
        self, recorder: Recorder, engine: Engine, rig: Rig, scenery: Scenery | None
    ) -> None:
        self.recorder = recorder
        self.new_log: list[str] = []
        """The lines that were logged in this tick."""
        self._engine, self._rig, self._scenery = engine, rig, scenery
        self._context, self._clock = engine.context, engine.context.clock
        self._events = engine.context.events
        self._began = self._clock.stamp
        self._due: dict[str, float] = {"checkpoint": CHECKPOINT_PERIOD, "part": PART_SECONDS}
        self._next_state, self._period = 0.0, scenery.PERIOD if scenery else GATHER_PERIOD
        self._log: deque[str] = deque(maxlen=KEPT_LINES)
        self._logged = 0
        self._next_batch = self._sampled = -math.inf
        recorder.describe("clock", {"origin": self._began, "period": self._clock.period})
        self._write_bodies(0.0)

    def begin_tick(self) -> None:
        self._events.codes.append(_TICK)

    def tick(self, gather: float = GATHER_PERIOD) -> None:
        elapsed = self._clock.stamp - self._began
        if elapsed < self._next_state and gather and not (self._events.urgent or self.new_log):
            return
        if (logs := self._context.logs) or self.new_log:
            self.new_log = logs.copy()
            logs.clear()
            self._log += self.new_log
            self._logged += len(self.new_log)
        if gather and elapsed >= min(self._due["part"], self._due["checkpoint"]):
            gather = self._clock.period / 2
        elif gather and time.monotonic() < self._next_batch:
            gather = LONGEST_GATHER
        if batch := self._events.drain(self._clock, gather):
            self._next_batch = time.monotonic() + LEAST_REAL_GATHER
            self.recorder.write(EVENTS, elapsed, batch.data)
            for line in self.new_log:
                self._write([messages.log_message(line, elapsed)], elapsed)
            for topic, value in batch.attachments:
                self._write(self._sightings(topic, value, elapsed), elapsed)
            self._mark_place(elapsed)
        if elapsed >= self._next_state or (not gather and elapsed > self._sampled):
            self._sampled = elapsed
            self._next_state = elapsed + self._period - self._clock.period / 2
            self._sample(elapsed)

    def log(self) -> list[str]:
        earlier = self._logged - len(self._log)
        return [f"({earlier} earlier lines are in the record)"] * bool(earlier) + [*self._log]

    def finish(self, trial: Trial) -> list[str]:
        """End the record with the run's result. Returns what is missing from it."""
        self.tick(gather=0.0)
        own = {"log": self._logged, "record": self.recorder.path.name}
        self.recorder.describe("result", trial.to_json() | own)
        self.recorder.close()
        return [self.recorder.fault] if self.recorder.fault else []

    def _write(self, found: Iterable[messages.Message], elapsed: float) -> None:
        try:
            for where, payload in found:
                self.recorder.write(where, elapsed, payload)
        except Exception as error:  # A user's value that cannot be drawn must not end the run.
            self.recorder.fault = f"a message is missing from the record: {error}"

    def _write_bodies(self, elapsed: float) -> None:
        if self._scenery:
            where, data = self._scenery.message
            self.recorder.write(where, elapsed, data)

    def _is_due(self, name: str, period: float, elapsed: float) -> bool:
        if due := elapsed >= self._due.get(name, -math.inf):
            self._due[name] = elapsed + period - self._clock.period / 2
        return due

    def _sightings(self, topic: str, value: object, elapsed: float) -> Iterator[messages.Message]:
        returned = topic.startswith("result/")
        if type(value) is Scan:
            if not returned and self._is_due(f"/{topic}", IMAGE_PERIOD, elapsed):
                depth = value.depth[::8].any() and self._is_due(f"/{topic}/", DEPTH_PERIOD, elapsed)
                step = self._scenery.DEPTH_STEP if self._scenery else 1
                yield from messages.scan_messages(topic, value, elapsed, step * bool(depth))
        elif drawn := list(messages.drawn_messages(topic, value, elapsed)):
            yield from drawn
        elif not returned:
            yield messages.value_message(topic, value)

    def _sample(self, elapsed: float) -> None:
        states, scenery = self._rig.states(), self._scenery
        try:
            holding = {name: gripper.holding for name, gripper in self._rig.grippers.items()}
            found = messages.state_messages(states, holding)
            later = scenery and not scenery.REUSES_STATES
            encoded = found if later else [(where, encode()) for where, encode in found]
            poses = [scenery.poses(states, elapsed)] if scenery else []
        except Exception as error:
            self.recorder.fault = f"a device's state is missing from the record: {error}"
            return
        if states or poses:
            self.recorder.sample(elapsed, itertools.chain(encoded, poses))
        if scenery and scenery.has_soft and self._is_due("soft", SOFT_PERIOD, elapsed):
            for name, mesh in scenery.soft().items():
                self._write(messages.drawn_messages(f"scene/soft/{name}", mesh, elapsed), elapsed)

    def _mark_place(self, elapsed: float) -> None:
        """Now and then, note all that a reader who begins here needs to know."""
        if self.recorder.full or elapsed >= self._due["part"]:
            self._due |= {"part": elapsed + PART_SECONDS, "checkpoint": elapsed}
            self.recorder.rotate()
            self._write_bodies(elapsed)
        if self._is_due("checkpoint", CHECKPOINT_PERIOD, elapsed):
            variables = [(owner, held.copy()) for owner, held in self._events.variables.items()]
            state = {"running": self._engine.running(), "variables": variables}
            where = channel(record_reader.CHECKPOINTS, "TreeState")
            self.recorder.write(where, elapsed, partial(_encoded, state))


def _encoded(value: object) -> bytes:
    return json.dumps(value).encode()
