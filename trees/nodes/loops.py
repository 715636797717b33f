"""Nodes that run their child again: `for_each`, `repeat` and `until`, `every`, and `retry`."""

import math

from py_trees.common import Status

from sapwood.core.errors import Failure
from sapwood.core.events import GATHER_PERIOD
from sapwood.trees import plan
from sapwood.trees.nodes.base import FAILURE, RUNNING, SUCCESS, Site, TreeNode, Wrapper, extended
from sapwood.trees.scope import RunScope, unshared


class Loop(Wrapper):
    """Gives names to what it wraps, and yields once it has used up a tick's passes.

    Passes are counted over the whole tick, not from entry, so nested loops do not multiply.
    """

    def __init__(
        self, site: Site, name: str, inner: RunScope, child: TreeNode, other: TreeNode | None = None
    ) -> None:
        super().__init__(site, name, child, other)
        self.inner = inner
        self.count = 0
        self._tick = self._passes = 0

    def may_step(self) -> bool:
        if self.child.status is RUNNING:
            return True
        if self._tick != self.run.ticks:
            self._tick, self._passes = self.run.ticks, 0
        self._passes += 1
        return self._passes <= self.run.limits.passes_per_tick

    def give(self, name: str, value: object) -> None:
        """In a record it is this node's own, since loops nest and run side by side."""
        self.inner.variables[name] = value
        if sink := self.run.context.sink:
            sink.assigned(self.spec.id, name, value)

    def begin(self) -> None:
        super().begin()
        self.count = 0
        for child in self.nodes:
            child.forget()


class ForEach(Loop):
    """Once for each item that the list had on entry, until one fails."""

    def __init__(self, site: Site, kind: plan.ForEach, inner: RunScope, child: TreeNode) -> None:
        super().__init__(site, site.spec.label, inner, child)
        self._item = kind.item
        self._source = unshared(kind.items)
        self._items: list[object] = []

    def step(self) -> Status:
        if self.status is not RUNNING:
            self.begin()
            try:
                self._items = list(self._source(self.scope))
            except BaseException as error:
                return self.raised(error)
        while self.count < len(self._items):
            self.inner.variables[self._item] = self._items[self.count]
            if not self.may_step():
                return RUNNING
            if self.child.status is not RUNNING:
                self.record_variable(self._item, self._items[self.count])
            if (status := self.child.step()) is RUNNING:
                return RUNNING
            if status is FAILURE:
                return self.follow(self.child)
            self.count += 1
        return self.end(SUCCESS)


class Repeat(Loop):
    """Again after each success, for `repeat` passes or until `until` holds after one."""

    def __init__(self, site: Site, inner: RunScope, child: TreeNode) -> None:
        self._repeat, self._until = site.spec.modifiers.repeat, site.spec.modifiers.until
        super().__init__(
            site, f"until {self._until.text}" if self._until else "repeat", inner, child
        )
        self._limit = math.inf

    def step(self) -> Status:
        if self.status is not RUNNING:
            self.begin()
            try:
                self._limit = float(self._repeat(self.scope)) if self._repeat else math.inf
            except BaseException as error:
                return self.raised(error)
        while self.count < self._limit:
            if not self.may_step():
                return RUNNING
            if self.child.status is not RUNNING:
                self.give("iteration", self.count)
            if (status := self.child.step()) is RUNNING:
                return RUNNING
            if status is FAILURE:
                return self.follow(self.child)
            try:
                if self._until and self._until.holds(self.inner):
                    return self.end(SUCCESS)
            except BaseException as error:
                return self.raised(error)
            self.count += 1
        if self._until:
            return self.fail(
                f"`{self._until.text}` is still false after {self.count} passes", "until"
            )
        return self.end(SUCCESS)


class Every(Loop):
    """Again at a period, for ever. A pass that overruns delays the next, and none is made up."""

    def __init__(
        self, site: Site, period: plan.Expression, inner: RunScope, child: TreeNode
    ) -> None:
        super().__init__(site, "every", inner, child)
        self._source = period
        self._period = self._due = 0.0

    def step(self) -> Status:
        now = self.run.clock.now
        if self.status is not RUNNING:
            self.begin()
            try:
                self._period, self._due = float(self._source(self.scope)), now
            except BaseException as error:
                return self.raised(error)
        if self.child.status is RUNNING and self.child.step() is RUNNING:
            return RUNNING
        if self.reached(self._due):
            on_time = not self.reached(self._due + self.run.clock.period)
            self._due = (self._due if on_time else now) + self._period
            if self._period < GATHER_PERIOD:  # A monitor's index could not pass over such ticks.
                self.inner.variables["iteration"] = self.count
            else:
                self.give("iteration", self.count)
            self.count += 1
            self.child.step()
        return RUNNING


class Retry(Loop):
    """More attempts after a failure, with `recover` between them but not after the last."""

    def __init__(
        self,
        site: Site,
        retries: plan.Expression,
        inner: RunScope,
        child: TreeNode,
        recover: TreeNode | None,
    ) -> None:
        super().__init__(site, "retry", inner, child, recover)
        self._source = retries
        self._retries = 0
        self._recover = recover
        self._recovering: TreeNode | None = None

    def step(self) -> Status:
        if self.status is not RUNNING:
            self.begin()
            self._recovering = None
            try:
                self._retries = int(self._source(self.scope))
            except BaseException as error:
                return self.raised(error)
        while True:
            if self._recovering:
                status = self._recovering.step()
                if status is RUNNING:
                    return RUNNING
                if status is FAILURE:
                    self.cause = extended(self.cause, "recover", self._recovering.cause)
                    return self.end(FAILURE)
                self._recovering = None
            if not self.may_step() or (status := self.child.step()) is RUNNING:
                return RUNNING
            if status is SUCCESS or self.count >= self._retries:
                return self.follow(self.child)
            self.count += 1
            self.cause, self._recovering = self.child.cause, self._recover
            self.give("attempt", self.count)
            self.give("failure", Failure(self.cause.reason, self.cause.code))
