"""The modifiers that are not loops, and the call of a subtree."""

import math
from functools import partial

from py_trees.common import Status

from sapwood.core.tasks import Live
from sapwood.trees import plan
from sapwood.trees.nodes.base import FAILURE, INVALID, RUNNING, SUCCESS, Site, TreeNode, Wrapper
from sapwood.trees.nodes.calling import present_values
from sapwood.trees.result import RuleBroken
from sapwood.trees.scope import RunScope, unshared


class If(Wrapper):
    """Tested once, on entry. False with no `else` succeeds."""

    def __init__(
        self, site: Site, condition: plan.Condition, child: TreeNode, otherwise: TreeNode | None
    ) -> None:
        super().__init__(site, f"if {condition.text}", child, otherwise)
        self._condition = condition
        self._otherwise = otherwise
        self._chosen: TreeNode | None = None

    def step(self) -> Status:
        if self.status is not RUNNING:
            self.begin()
            for child in self.nodes:
                child.forget()
            try:
                self._chosen = self.child if self._condition.holds(self.scope) else self._otherwise
            except BaseException as error:
                return self.raised(error)
        if self._chosen is None:
            return self.end(SUCCESS)
        return RUNNING if self._chosen.step() is RUNNING else self.follow(self._chosen)


class Optional(Wrapper):
    """Failure counts as success: any, or one that has one of some codes."""

    def __init__(self, site: Site, codes: bool | tuple[str, ...], child: TreeNode) -> None:
        super().__init__(site, "optional", child)
        self._codes = codes

    def step(self) -> Status:
        if self.status is not RUNNING:
            self.begin()
        status = self.child.step()
        if status is RUNNING:
            return RUNNING
        if status is SUCCESS or isinstance(self._codes, bool):
            return self.end(SUCCESS)
        return (
            self.end(SUCCESS) if self.child.cause.code in self._codes else self.follow(self.child)
        )


class Invert(Wrapper):
    """Success and failure swap."""

    def step(self) -> Status:
        if self.status is not RUNNING:
            self.begin()
        status = self.child.step()
        if status is SUCCESS:
            return self.fail("it succeeded, which `invert` makes a failure", "inverted")
        return RUNNING if status is RUNNING else self.end(SUCCESS)


class Finally(Wrapper):
    """Runs its clean-up once the child has ended, however it did. A stop waits for it.

    Only an error in the clean-up itself, or overrunning its deadline, stops it early.
    """

    def __init__(self, site: Site, child: TreeNode, cleanup: TreeNode) -> None:
        super().__init__(site, "finally", child, cleanup)
        self._cleanup = cleanup
        own = cleanup.spec.modifiers
        bounded = own.timeout and not (own.every or own.until)
        self._allowed = math.inf if bounded else site.run.limits.finally_deadline
        self._deadline: float | None = None
        self._broken = False

    def step(self) -> Status:
        if self.status is not RUNNING:
            self.begin()
            self._cleanup.forget()
            self._deadline, self._broken = None, False
        if self._deadline is None and self.child.step() is RUNNING:
            return RUNNING
        errors = self.run.errors
        if not self._clean() or errors != self.run.errors:
            return RUNNING
        if self.child.status is FAILURE:
            self.cause = self.child.cause
        return self.end_as(self.child.status)

    def halt(self) -> Status:
        if self.child.status is RUNNING and not self.stop_child(self.child):
            return RUNNING
        return self.end_as(INVALID) if self._clean() else RUNNING

    def _clean(self) -> bool:
        """Go on with the clean-up. Returns whether it has ended."""
        run, cleanup = self.run, self._cleanup
        if self._deadline is None or run.gates:  # Waiting for a displaced branch is not counted.
            self._deadline = run.clock.now + self._allowed
        if not self._broken:
            errors = run.errors
            if cleanup.status is RUNNING and self.reached(self._deadline):
                reason = (
                    f"this `finally` did not end within {self._allowed:g} s. If it needs longer, "
                    "give it a `timeout`"
                )
                run.crash(RuleBroken(reason, "finally_deadline"), cleanup.spec)
            elif cleanup.step() is not RUNNING:
                if cleanup.status is FAILURE:
                    self.spoiled = self.spoiled or cleanup.cause
                return True
            self._broken = errors != run.errors and not run.turning_back
        return self._broken and (cleanup.status is not RUNNING or self.stop_child(cleanup))


class While(Wrapper):
    """A guard, tested before the start and before each later step."""

    def __init__(self, site: Site, condition: plan.Condition, child: TreeNode) -> None:
        super().__init__(site, f"while {condition.text}", child)
        self._condition = condition

    def step(self) -> Status:
        if self.status is not RUNNING:
            self.begin()
            self.child.forget()
        elif self.verdict is not None:
            return self.conclude(self.verdict)
        try:
            holds = bool(self._condition.holds(self.scope))
        except BaseException as error:
            return self.raised(error)
        if not holds:
            return self.fail(f"its guard `{self._condition.text}` is false", "guard")
        return RUNNING if self.child.step() is RUNNING else self.follow(self.child)


class Timeout(Wrapper):
    """Stops its child, and fails, once the time is up on the mission's clock."""

    def __init__(self, site: Site, duration: plan.Expression, child: TreeNode) -> None:
        super().__init__(site, "timeout", child)
        self._source = duration
        self._duration = self._deadline = 0.0

    def step(self) -> Status:
        if self.status is not RUNNING:
            self.begin()
            try:
                self._duration = float(self._source(self.scope))
            except BaseException as error:
                return self.raised(error)
            self._deadline = self.run.clock.now + self._duration
        elif self.verdict is not None:
            return self.conclude(self.verdict)
        elif self.reached(self._deadline):
            return self.fail(f"it timed out after {self._duration:g} s", "timeout")
        return RUNNING if self.child.step() is RUNNING else self.follow(self.child)


class Store(Wrapper):
    """`as`: stores the result of `source` on success, and unsets the variable on failure."""

    def __init__(
        self, site: Site, variable: str, child: TreeNode, source: TreeNode | None, unsets: bool
    ) -> None:
        super().__init__(site, f"as {variable}", child)
        self._variable = variable
        self._source = source
        self._unsets = unsets

    def step(self) -> Status:
        if self.status is not RUNNING:
            self.begin()
        status = self.child.step()
        if status is RUNNING:
            return RUNNING
        if status is SUCCESS and self._source:
            self.scope.shared[self._variable] = self._source.result
            self.record_variable(self._variable, self._source.result)
        elif status is FAILURE and self._unsets:
            self.scope.shared.pop(self._variable, None)
            if sink := self.run.context.sink:
                sink.unset(self.scope.owner, self._variable)
        return self.follow(self.child)


class Call(Wrapper):
    """A subtree, whose variables begin anew at each call."""

    def __init__(self, site: Site, kind: plan.Subtree, inner: RunScope, body: TreeNode) -> None:
        super().__init__(site, site.spec.label, body)
        self._inner = inner
        self._result = kind.result and unshared(kind.result)
        self._inputs = {}
        for name, given in kind.inputs.items():
            if given.live:
                inner.variables.live[name] = partial(unshared(given.value), self.scope)
            else:
                self._inputs[name] = unshared(given.value)

    def step(self) -> Status:
        if self.status is not RUNNING:
            self.begin()
            self._inner.variables.clear()
            try:
                for name, value in self._inputs.items():
                    self._inner.variables[name] = value(self.scope)
            except BaseException as error:
                return self.raised(error)
            if sink := self.run.context.sink:
                live = {name: Live(read) for name, read in self._inner.variables.live.items()}
                sink.called(
                    self.spec.id, present_values(self._inner.variables | live), subtree=True
                )
        status = self.child.step()
        if status is SUCCESS and self._result:
            try:
                self.result = self._result(self._inner)
                if sink := self.run.context.sink:
                    sink.returned(self.spec.id, self.result)
            except BaseException as error:
                return self.raised(error)
        return RUNNING if status is RUNNING else self.follow(self.child)
