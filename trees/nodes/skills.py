"""The leaf of a skill that holds devices or takes time.

It waits at the gate, takes its devices, drives the skill, brakes the devices however
the skill ended, and ends only when they are at rest.
"""

from __future__ import annotations

import inspect
from collections.abc import Coroutine, Iterable
from typing import Any

from py_trees.common import Status

from sapwood.core.errors import Failure
from sapwood.core.events import Cause, Kind
from sapwood.core.resources import Resource
from sapwood.core.tasks import Task
from sapwood.trees import plan
from sapwood.trees.nodes.base import FAILURE, INVALID, RUNNING, SUCCESS, Site
from sapwood.trees.nodes.calling import Caller
from sapwood.trees.result import RuleBroken

SKIPPED = "skipped"
"""The code of a `finally` step that may not move because the run is ending."""


class SkillLeaf(Caller):
    """A skill that can take many ticks, or that holds a device."""

    def __init__(self, site: Site, kind: plan.Skill) -> None:
        super().__init__(site, kind)
        bindings = [b for b in kind.bindings.values() if b.names and b.commands]
        self.held = self._devices(bindings)
        self.exclusive = self._devices([binding for binding in bindings if binding.exclusive])
        self.moves = any(binding.moves for binding in bindings)
        self._is_async = inspect.iscoroutinefunction(self.function)
        self.task: Task[object] | None = None
        self.stepped = -1
        self._deadline = 0.0
        self._halted = False

    def _devices(self, bindings: list[plan.Binding]) -> tuple[Resource, ...]:
        names = dict.fromkeys(name for binding in bindings for name in binding.devices)
        return tuple(self.run.resources[name] for name in names)

    def coroutine(self) -> Coroutine[Any, Any, object]:
        return self.call() if self._is_async else self._call_plainly()

    async def _call_plainly(self) -> object:
        return self.call()

    def step(self) -> Status:
        run, task = self.run, self.task
        if task is None:
            return self._start()
        if self.verdict is None:
            if self.stepped == run.ticks:  # A `finally` is also stepped when it is told to stop.
                return RUNNING
            self.stepped = run.ticks
            try:
                if not task.step():
                    return RUNNING
                self.keep(task.result)
                self.verdict = SUCCESS
            except Failure as failure:
                self.cause = Cause(self.spec.id, str(failure.reason), str(failure.code))
                self.verdict = FAILURE
            except BaseException as error:
                run.crash(error, self.spec, self.file)
                return RUNNING
            errors = run.errors
            shared = [device for leaf in run.active if leaf is not self for device in leaf.held]
            self._brake([device for device in self.held if device not in shared])
        else:
            errors = run.errors
        if not self._settle(task) or errors != run.errors:
            return RUNNING
        if self.verdict is FAILURE and self.cause.code == SKIPPED and run.ending:
            self._list_as_skipped()
        return self.end_as(self.verdict)

    def halt(self) -> Status:
        task = self.task
        if task is not None:
            if not (self._halted or self.run.ending):
                self._halted = True
                self.run.events.flag(Kind.HALTED, self.spec.id)
            self._cancel()
            if not self._settle(task):
                return RUNNING
        return self.end_as(INVALID)

    def interrupt(self, reason: str, code: str) -> None:
        """Revoke and brake the devices now, and fail once they are at rest."""
        self._cancel()
        self.cause, self.verdict = Cause(self.spec.id, reason, code), FAILURE

    def cut_short(self) -> None:
        self.interrupt("it was cut short, because the run is ending", SKIPPED)

    def abandon(self) -> None:
        """Let go of the skill and its devices without waiting for either."""
        task, self.task, self._halted = self.task, None, False
        self.run.active.remove(self)
        if task is not None and not task.done:
            task.abandon()

    def _start(self) -> Status:
        run = self.run
        if self.status is not RUNNING:
            self.begin()
        if self.held:
            if self.moves and run.ending:
                self._list_as_skipped()
                return self.fail("it was skipped, because the run is ending", SKIPPED)
            if run.gates:
                return RUNNING
        try:
            if self.exclusive:
                self._refuse_conflict()
            self.task = Task(self.coroutine(), run.context, self.held)
        except BaseException as error:
            return self.raised(error)
        run.active.append(self)
        self.stepped = -1
        return self.step()

    def _refuse_conflict(self) -> None:
        for other in self.run.active:
            for device in other.exclusive:
                if device in self.exclusive:
                    raise RuleBroken(
                        f"it needs {device.name}, which {other.spec.label} "
                        f"({other.spec.position}) holds in a parallel branch",
                        "device_conflict",
                    )

    def _cancel(self) -> None:
        if self.task is not None and self.verdict is None:
            self.verdict, self.stepped = INVALID, -1
            self.task.cancel()
            self._brake(self.held)

    def _brake(self, devices: Iterable[Resource]) -> None:
        self._deadline = self.run.clock.now + self.run.limits.stop_deadline
        self.run.halt_devices(devices, self.spec)

    def _settle(self, task: Task[object]) -> bool:
        """Go on towards rest. Returns whether the skill is over and its devices are let go."""
        run = self.run
        if not task.done and self.stepped != run.ticks:
            self.stepped = run.ticks
            try:
                task.step()
            except Failure:
                pass  # It has been stopped, so its own outcome no longer counts.
            except BaseException as error:
                run.crash(error, self.spec, self.file)
        try:
            moving = [d.name for d in self.held if d.name not in run.faulted and not d.at_rest]
            if moving or not task.done:
                if not self.reached(self._deadline):
                    return False
                late = f"{', '.join(moving)} did not come to rest" if moving else "it did not end"
                reason = f"{late} within {run.limits.stop_deadline:g} s of being told to stop"
                hint = "" if moving else ". A skill must let `Cancelled` pass"
                raise RuleBroken(reason + hint, "stop_deadline")
        except BaseException as error:
            run.crash(error, self.spec)
        self.abandon()
        return True

    def _list_as_skipped(self) -> None:
        self.run.skipped[self.spec.id] = self.spec
        self.run.events.note(Kind.SKIPPED, node=self.spec.id)
