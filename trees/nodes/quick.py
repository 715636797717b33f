"""Leaves of skills that hold no device, which need no task if they end in their first tick."""

import types
from collections.abc import Generator
from typing import Any

from py_trees.common import Status

from sapwood.core.events import Kind
from sapwood.core.tasks import Task, clarified
from sapwood.trees import plan
from sapwood.trees.nodes.base import RUNNING, SUCCESS, Site
from sapwood.trees.nodes.calling import Caller
from sapwood.trees.nodes.skills import SkillLeaf


class PlainLeaf(Caller):
    """A plain `def`."""

    __slots__ = ("_codes", "_succeeded", "call", "code", "result", "status")  # For speed.

    def __init__(self, site: Site, kind: plan.Skill) -> None:
        super().__init__(site, kind)
        self._codes = site.run.events.codes
        self._succeeded = self.code + Kind.SUCCEEDED
        self.result = None

    def step(self) -> Status:
        call, codes = self.call, self._codes
        codes.append(self.code)
        try:
            self.result = result = call()
            if result is not None:
                self.keep(result)
        except BaseException as error:
            self.status = RUNNING
            return self.raised(error)
        codes.append(self._succeeded)
        self.status = SUCCESS
        return SUCCESS


class AsyncLeaf(SkillLeaf):
    """An `async def`. One generator makes call after call, until one of them has to wait.

    That generator then becomes the task, and the leaf goes on as any skill's does.
    """

    __slots__ = ("_calls", "result", "status", "task")  # For speed.

    def __init__(self, site: Site, kind: plan.Skill) -> None:
        super().__init__(site, kind)
        self.result = None
        self._calls: Any = self._call_again_and_again()

    @types.coroutine
    def _call_again_and_again(self) -> Generator[object, None, object]:
        call, codes = self.call, self.run.events.codes
        started, succeeded = self.code, self.code + Kind.SUCCEEDED
        while True:
            codes.append(started)
            self.result = result = yield from call()
            if self.task is not None:
                return result
            if result is not None:
                self.keep(result)
            codes.append(succeeded)
            self.status = SUCCESS
            yield SUCCESS

    def step(self) -> Status:
        if self.task is not None:
            return SkillLeaf.step(self)
        try:
            awaited = next(self._calls)
            return SUCCESS if awaited is SUCCESS else self._hand_over(awaited)
        except BaseException as error:
            self.status, self._calls = RUNNING, self._call_again_and_again()
            return self.raised(clarified(error))

    def _hand_over(self, awaited: object) -> Status:
        task: Task[object] = Task(self._calls, self.run.context)
        task.check_awaited(awaited)
        self.task, self._calls = task, self._call_again_and_again()
        self.status, self.stepped = RUNNING, self.run.ticks
        self.run.active.append(self)
        return RUNNING
