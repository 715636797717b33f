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

_RETURNED = object()


class PlainLeaf(Caller):
    """A plain `def`."""

    def __init__(self, site: Site, kind: plan.Skill) -> None:
        super().__init__(site, kind)
        self._codes = site.run.events.codes
        self._succeeded = self.code + Kind.SUCCEEDED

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

    def __init__(self, site: Site, kind: plan.Skill) -> None:
        super().__init__(site, kind)
        self._codes = site.run.events.codes
        self._succeeded = self.code + Kind.SUCCEEDED
        self._calls: Any = self._call_again_and_again()

    @types.coroutine
    def _call_again_and_again(self) -> Generator[object, None, object]:
        call = self.call
        while True:
            self.result = result = yield from call()
            if self.task is not None:
                return result
            if result is not None:
                self.keep(result)
            yield _RETURNED

    def step(self) -> Status:
        if self.task is not None:
            return SkillLeaf.step(self)
        codes = self._codes
        codes.append(self.code)
        try:
            awaited = next(self._calls)
            if awaited is not _RETURNED:
                return self._hand_over(awaited)
        except BaseException as error:
            self.status, self._calls = RUNNING, self._call_again_and_again()
            return self.raised(clarified(error))
        codes.append(self._succeeded)
        self.status = SUCCESS
        return SUCCESS

    def _hand_over(self, awaited: object) -> Status:
        task: Task[object] = Task(self._calls, self.run.context)
        task.check_awaited(awaited)
        self.task, self._calls = task, self._call_again_and_again()
        self.status, self.stepped = RUNNING, self.run.ticks
        self.run.active.append(self)
        return RUNNING
