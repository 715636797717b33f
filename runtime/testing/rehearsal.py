"""Runs a mission with no physics: its devices only give the readings that the test sets."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sapwood.core.clock import Clock
from sapwood.core.errors import DeviceFault
from sapwood.core.offload import SimulatedOffloader
from sapwood.core.resources import Resource
from sapwood.core.stand_ins import DeviceStandIn
from sapwood.core.tasks import TIME_TOLERANCE
from sapwood.drivers.cell import Cell
from sapwood.drivers.inventory import inventory
from sapwood.drivers.rig import Rig
from sapwood.drivers.sim.script_specs import EventSpec, OperatorAction
from sapwood.runtime.checked import Mission
from sapwood.runtime.recording import open_record
from sapwood.runtime.report import Trial
from sapwood.runtime.session import Session
from sapwood.runtime.simulation import ScriptedOperator, SimulatedTime
from sapwood.runtime.testing.values import Maker
from sapwood.trees.expressions.types import type_of

NO_READING = "needs a value under `readings`"
_STOPS = ("protective_stop", "emergency_stop")


@dataclass(frozen=True, slots=True)
class Change:
    """From a time on, a device's field such as `arm.force` has another value."""

    at: float
    name: str
    value: Maker


def needs_physics(event: EventSpec) -> bool:
    played = event.kind in ("set_input", "operator", "answer") or event.fault in _STOPS
    return not played or bool(event.when or event.gripped)


class Stage(Rig):
    """Plays the test's readings and events. A number starts at 0, and a flag at false."""

    def __init__(
        self,
        mission: Mission,
        clock: Clock,
        changes: Iterable[Change],
        events: Sequence[EventSpec],
        seed: int,
    ) -> None:
        super().__init__(None, {}, clock)
        self.readings: dict[str, object] = {}
        self._cell = mission.cell or Cell()
        for info in inventory(mission.cell)[1:]:
            self.resources[info.name] = DeviceStandIn(info.name, self._reading)
            for field, annotation in info.fields.items():
                if (kind := type_of(annotation).kind) in ("bool", "number"):
                    self.readings[f"{info.name}.{field}"] = False if kind == "bool" else 0.0
        self._set_inputs(mission.scene.spec.inputs if mission.scene else {})
        self._rng = np.random.default_rng(seed)
        self._due: list[tuple[float, Change | EventSpec]] = []
        self._actions: list[OperatorAction] = []
        self._stopped: list[Resource] = []
        self._emergency: list[Resource] = []
        for change in changes:
            self._schedule(change.at, change)
        for event in events:
            if first := event.at or event.every:
                self._schedule(first.draw(self._rng), event)

    def read(self) -> list[Resource]:
        while self._due and self._due[0][0] <= self._clock.stamp + TIME_TOLERANCE:
            time, due = self._due.pop(0)
            if isinstance(due, Change):
                self.change(due)
            else:
                self._carry_out(due, time)
        if self._emergency:
            raise DeviceFault(self._emergency[0].name, "emergency stop")
        return self._stopped

    def change(self, change: Change) -> None:
        self.readings[change.name] = change.value(self._clock.stamp)

    def reset(self, devices: Iterable[Resource], meanwhile: Callable[[], None]) -> None:
        self._stopped = []

    def operator_actions(self) -> list[OperatorAction]:
        actions, self._actions = self._actions, []
        return actions

    def expects(self, kind: str) -> bool:
        return any(isinstance(e, EventSpec) and kind in (e.operator, e.kind) for _, e in self._due)

    def _reading(self, name: str) -> object:
        if name not in self.readings:
            raise AttributeError(f"with no physics, {name} {NO_READING}")
        return self.readings[name]

    def _schedule(self, time: float, what: Change | EventSpec) -> None:
        bisect.insort(self._due, (time, what), key=lambda entry: entry[0])

    def _set_inputs(self, values: Mapping[str, bool]) -> None:
        for device, io in self._cell.ios.items():
            for name in io.inputs:
                for spelling in values.keys() & {name, f"{device}.{name}"}:
                    self.readings[f"{device}.{name}"] = values[spelling]

    def _carry_out(self, event: EventSpec, time: float) -> None:
        if event.every:
            self._schedule(time + event.every.draw(self._rng), event)
        if event.set_input is not None:
            self._set_inputs(event.set_input)
        elif event.fault:
            moving = [*self._cell.arms, *self._cell.bases]
            struck = [self.resources[name] for name in moving if event.device in (None, name)]
            if event.fault == "protective_stop":
                self._stopped = list(dict.fromkeys(self._stopped + struck))
            else:
                self._emergency = struck
        elif action := event.action:
            self._actions.append(action)


def rehearse(
    mission: Mission, stage: Stage, clock: Clock, seed: int, out: Path, time_limit: float
) -> Trial:
    operator = ScriptedOperator(stage, time_limit)
    with open_record(mission, out, seed, simulated=True) as recorder:
        session = Session(mission, stage, clock, seed, SimulatedOffloader(), recorder)
        session.run(SimulatedTime(clock.period, None), [operator])
        return session.finish(**operator.verdict(session))
