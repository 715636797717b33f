"""The built-in leaves."""

from abc import abstractmethod

from py_trees.common import Status

from sapwood.core import tasks
from sapwood.core.errors import Failure
from sapwood.core.events import Cause, Kind
from sapwood.trees import plan
from sapwood.trees.nodes.base import FAILURE, RUNNING, SUCCESS, Site, TreeNode
from sapwood.trees.scope import unshared


class Check(TreeNode):
    """`check`."""

    def __init__(self, site: Site, kind: plan.Check) -> None:
        super().__init__(site)
        self._holds = kind.condition.holds
        self._false = Cause(site.spec.id, f"`{kind.condition.text}` is false", "check")
        self._ran = self.code + Kind.RAN

    def step(self) -> Status:
        try:
            if self._holds(self.scope):
                self.status = SUCCESS
                self.emit(self._ran)
                return SUCCESS
        except BaseException as error:
            return self.raised(error)
        self.begin()
        self.cause = self._false
        return self.end(FAILURE)


class BuiltIn(TreeNode):
    """A leaf that is one method."""

    @abstractmethod
    def act(self, starting: bool) -> bool:
        """Returns whether it has succeeded, or raises `Failure`."""

    def step(self) -> Status:
        if starting := self.status is not RUNNING:
            self.begin()
        try:
            return self.end(SUCCESS) if self.act(starting) else RUNNING
        except BaseException as error:
            return self.raised(error)


class Wait(BuiltIn):
    """`wait`."""

    def __init__(self, site: Site, kind: plan.Wait) -> None:
        super().__init__(site)
        self._duration = kind.duration
        self._end = 0.0

    def act(self, starting: bool) -> bool:
        if starting:
            self._end = self.run.clock.now + self._duration(self.scope)
        return self.reached(self._end)


class WaitUntil(BuiltIn):
    """`wait_until`."""

    def __init__(self, site: Site, kind: plan.WaitUntil) -> None:
        super().__init__(site)
        self._holds = kind.condition.holds

    def act(self, starting: bool) -> bool:
        return bool(self._holds(self.scope))


class Set(BuiltIn):
    """`set`."""

    def __init__(self, site: Site, kind: plan.Set) -> None:
        super().__init__(site)
        self._values = [(name, unshared(value)) for name, value in kind.values.items()]

    def act(self, starting: bool) -> bool:
        for name, value in [(name, value(self.scope)) for name, value in self._values]:
            self.scope.shared[name] = value
            self.record_variable(name, value)
        return True


class Log(BuiltIn):
    """`log`."""

    def __init__(self, site: Site, kind: plan.Log) -> None:
        super().__init__(site)
        self._text = kind.text

    def act(self, starting: bool) -> bool:
        tasks.log(self._text(self.scope))
        return True


class Metric(BuiltIn):
    """`metric`."""

    def __init__(self, site: Site, kind: plan.Metric) -> None:
        super().__init__(site)
        self._values = kind.values

    def act(self, starting: bool) -> bool:
        for name, value in self._values.items():
            tasks.metric(name, value(self.scope))
        return True


class Succeed(BuiltIn):
    """`succeed`."""

    def act(self, starting: bool) -> bool:
        return True


class Fail(BuiltIn):
    """`fail`."""

    def __init__(self, site: Site, kind: plan.Fail) -> None:
        super().__init__(site)
        self._kind = kind

    def act(self, starting: bool) -> bool:
        raise Failure(self._kind.reason(self.scope), self._kind.code(self.scope) or "failed")
