"""When a hold begins, and what it takes to end one (rule 5)."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sapwood.core.clock import Clock
from sapwood.core.resources import Resource
from sapwood.drivers.rig import Rig
from sapwood.trees.engine import Engine
from sapwood.trees.plan import Condition

RESET_WITHIN = 2.0
"""Seconds in which a protective stop must clear, or else it has to be acknowledged again."""


@dataclass(frozen=True, slots=True)
class _DeviceScope:
    resources: Mapping[str, Resource]
    clock: Clock
    variables: Mapping[str, Any] = field(default_factory=dict)


class Holds:
    """Those of one run. `brake` is called as each begins."""

    def __init__(
        self, engine: Engine, rig: Rig, pause_when: Condition | None, brake: Callable[[], None]
    ) -> None:
        self.reason: str | None = None
        self.requests = 0
        self._engine, self._rig, self._pause_when, self._brake = engine, rig, pause_when, brake
        self._scope = _DeviceScope(rig.resources, engine.context.clock)
        self._pause_asked = self._acknowledged = False
        self._ticks_to_resume = 0
        self._protective: list[Resource] = []

    @property
    def resuming(self) -> bool:
        return self._acknowledged or self._ticks_to_resume > 0

    def pause(self) -> None:
        self._pause_asked = True

    def acknowledge(self, request: int | None) -> str | None:
        if self.reason is None:
            return "The run is not held."
        if request not in (None, self.requests):
            return "That does not count, because more has happened since."
        if cause := self._pause_cause():
            return f"Still {cause}."
        self._acknowledged = self._acknowledged or not self.resuming
        return None

    def begin(self, reason: str, protective: Sequence[Resource] = ()) -> None:
        self.reason = reason
        self.requests += 1
        self._engine.hold(reason, protective)
        self._brake()

    def give_way(self) -> None:
        """To a stop, which no hold delays."""
        self.reason = None
        self._pause_asked = self._acknowledged = False

    def update(self, stopped: list[Resource], after_reset: Callable[[], None]) -> None:
        """Once a tick, with the devices that are in a protective stop. A reset may take seconds."""
        acknowledged, self._acknowledged = self._acknowledged, False
        asked, self._pause_asked = self._pause_asked, False
        pause = self._pause_cause() or ("paused by the operator" if asked else None)
        newly = [device for device in stopped if device not in self._protective]
        self._protective = stopped
        if newly or (pause and self.reason is None):
            names = ", ".join(device.name for device in newly)
            self.begin(f"protective stop of {names}" if newly else str(pause), newly)
        elif pause and (acknowledged or self.resuming):
            self.requests += 1
        if newly or pause:
            self._ticks_to_resume = 0
        elif acknowledged:
            self._ticks_to_resume = round(RESET_WITHIN / self._scope.clock.period)
            self._rig.reset(stopped, meanwhile=self._void_if_paused)
            after_reset()
        if self._ticks_to_resume:
            self._ticks_to_resume -= 1
            if not stopped:
                self.reason, self._ticks_to_resume = None, 0
                self._engine.resume()
            elif not self._ticks_to_resume:
                self.requests += 1

    def _void_if_paused(self) -> None:
        """A door that opens while the robot unlocks, however briefly, keeps the run held."""
        if self._ticks_to_resume and self._pause_cause():
            self._ticks_to_resume = 0
            self.requests += 1

    def _pause_cause(self) -> str | None:
        condition = self._pause_when
        return f"paused by {condition.text}" if condition and condition.holds(self._scope) else None
