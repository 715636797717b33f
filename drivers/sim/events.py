"""Plays a scene's events: at their times, or when the mission sets an output or grips."""

import heapq
import itertools
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from sapwood.core.errors import DeviceFault
from sapwood.drivers.cell import Cell
from sapwood.drivers.sim.arm import SimArm
from sapwood.drivers.sim.device import SimDevice
from sapwood.drivers.sim.gripper import SimGripper
from sapwood.drivers.sim.io import SimIo
from sapwood.drivers.sim.items import stream
from sapwood.drivers.sim.physics import Physics
from sapwood.drivers.sim.placement import Placer
from sapwood.drivers.sim.scene import Scene
from sapwood.drivers.sim.scene_checks import signals
from sapwood.drivers.sim.script_specs import FAULT_DEVICES, EventSpec, OperatorAction

if TYPE_CHECKING:
    from sapwood.drivers.sim.carrying import Carrier


class Script:
    def __init__(
        self,
        scene: Scene,
        cell: Cell,
        physics: Physics,
        devices: Mapping[str, SimDevice],
        seed: int,
    ) -> None:
        self.operator_actions: list[OperatorAction] = []
        self._cell, self._physics, self._devices = cell, physics, devices
        self._ios = {name: io for name, io in devices.items() if isinstance(io, SimIo)}
        self._inputs, self._outputs = signals(cell, "inputs"), signals(cell, "outputs")
        self._rng = stream(seed, "events")
        self._due: list[tuple[float, int, EventSpec]] = []
        self._carriers: dict[str, Carrier] = {}
        self._order = itertools.count()
        self._set_inputs(scene.spec.inputs)
        self._watching = [event for event in scene.spec.events if event.when]
        self._matching = [self._matches(event) for event in self._watching]
        self._grippers = [device for device in devices.values() if isinstance(device, SimGripper)]
        self._awaiting_grip = [event for event in scene.spec.events if event.gripped]
        for event in scene.spec.events:
            if first := event.at or event.every:
                self._schedule(first.draw(self._rng), event)

    def expects(self, kind: str) -> bool:
        """Whether an operator's action of that kind is still to come."""
        return any(kind in (event.operator, event.kind) for _, _, event in self._due)

    def output(self, name: str) -> bool:
        device, pin = self._outputs[name]
        return self._ios[device].outputs[pin]

    def play(self) -> None:
        """Carry out all that is due."""
        now = self._physics.time
        for index, event in enumerate(self._watching):
            before, self._matching[index] = self._matching[index], self._matches(event)
            if self._matching[index] and not before:
                self._trigger(event)
        for event in [event for event in self._awaiting_grip if self._is_gripped(event)]:
            self._awaiting_grip.remove(event)
            self._trigger(event)
        while self._due and self._due[0][0] <= now + 1e-9:
            time, _, event = heapq.heappop(self._due)
            if event.every:
                self._schedule(time + event.every.draw(self._rng), event)
            self._carry_out(event)
        for carrier in self._carriers.values():
            carrier.advance()

    def _schedule(self, time: float, event: EventSpec) -> None:
        heapq.heappush(self._due, (time, next(self._order), event))

    def _trigger(self, event: EventSpec) -> None:
        delay = event.after.draw(self._rng) if event.after else 0
        self._schedule(self._physics.time + delay, event)

    def _is_gripped(self, event: EventSpec) -> bool:
        names = {event.gripped, *(item.name for item in self._physics.named(event.gripped or ""))}
        return any(hand.squeezing and names & hand.held() for hand in self._grippers)

    def _matches(self, event: EventSpec) -> bool:
        return all(self.output(name) == value for name, value in (event.when or {}).items())

    def _set_inputs(self, values: Mapping[str, bool]) -> None:
        for name, value in values.items():
            device, pin = self._inputs[name]
            self._ios[device].inputs[pin] = value

    def _carry_out(self, event: EventSpec) -> None:
        chosen = [d for d in self._devices.values() if event.device in (None, d.name)]
        if event.set_input is not None:
            self._set_inputs(event.set_input)
        elif action := event.action:
            self.operator_actions.append(action)
        elif event.fault:
            kinds = [getattr(self._cell, kind) for kind in FAULT_DEVICES[event.fault]]
            for device in chosen:
                if any(device.name in kind for kind in kinds):
                    device.inject(event.fault)
        elif event.speed_slider:
            for device in chosen:
                if isinstance(device, SimArm):
                    device.speed_scale = event.speed_slider.draw(self._rng)
        elif event.carry:
            from sapwood.drivers.sim.carrying import Carrier  # SciPy is slow to import.

            offsets, speed = np.array(event.carry.through), event.carry.speed.draw(self._rng)
            for item in self._physics.named(event.carry.object):
                self._carriers[item.name] = Carrier(self._physics, item.name, offsets, speed)
        else:
            self._rearrange(event)

    def _rearrange(self, event: EventSpec) -> None:
        placer = Placer(self._physics)
        items = self._physics.named(event.subject or "")
        with self._physics.awake():
            for item in items:
                placer.hide(item)
                if event.move:
                    self._carriers.pop(item.name, None)
            for item in items:
                if not event.hide and (where := event.move.to if event.move else item.place):
                    try:
                        placer.place(item, where, self._rng)
                    except ValueError as error:
                        cause, _, fix = str(error).partition("\n")
                        raise DeviceFault("simulator", f"in an event, {cause}", fix) from error
