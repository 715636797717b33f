"""The life cycle that all nodes share.

`step` starts a node or goes on with it. `halt` is called instead, on every tick, on a running node
that must stop, until it has ended. Neither raises: an error is handed to the run, and every `step`
during which there was one returns RUNNING, so that no parent can take it for an outcome.
"""

from __future__ import annotations

from abc import abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.decorators import Decorator

from sapwood.core.errors import Failure
from sapwood.core.events import INNER, NODE_SHIFT, Cause, Kind
from sapwood.core.tasks import TIME_TOLERANCE
from sapwood.trees.plan import Node
from sapwood.trees.run_state import RunState
from sapwood.trees.scope import RunScope

RUNNING, SUCCESS, FAILURE, INVALID = Status.RUNNING, Status.SUCCESS, Status.FAILURE, Status.INVALID
_SUCCEEDED, _FAILED, _STOPPED = int(Kind.SUCCEEDED), int(Kind.FAILED), int(Kind.STOPPED)


class Layer(Enum):
    """Where a behaviour stands among those that make up one node as written."""

    WHOLE = auto()
    BETWEEN = auto()
    INNERMOST = auto()


@dataclass(frozen=True, slots=True)
class Site:
    """Where a behaviour runs."""

    run: RunState
    spec: Node
    scope: RunScope
    layer: Layer


class TreeNode(Behaviour):
    """A py_trees behaviour that is ticked by direct calls, and can take many ticks to stop."""

    result: object = None
    """What `as` stores, once it has succeeded."""
    cause: Cause
    """Why it failed, once it has."""
    verdict: Status | None = None
    """How it will end when its children have."""
    spoiled: Cause | None = None
    """A `finally` that failed while this node was stopping."""
    file: str | None = None
    """The source file whose line is named if it raises."""
    current_child: Behaviour | None = None
    """Part of py_trees' composites, and not kept up: `tip` says where a tree is."""

    def __init__(self, site: Site, children: Sequence[TreeNode] = (), name: str = "") -> None:
        Behaviour.__init__(self, name or site.spec.label)
        self.run = site.run
        self.spec = site.spec
        self.scope = site.scope
        self.nodes = tuple(children)
        self.children = list(children)
        for child in children:
            child.parent = self
        self.recorded = site.layer is not Layer.BETWEEN
        self.emit = (site.run.events.codes if self.recorded else deque[int](maxlen=0)).append
        self.code = site.spec.id << NODE_SHIFT | (INNER if site.layer is Layer.INNERMOST else 0)

    @abstractmethod
    def step(self) -> Status:
        """Start, or go on. Returns RUNNING, SUCCESS or FAILURE."""

    def innermost(self) -> TreeNode:
        """While it runs: the node whose step is all that its own step does, until that one ends."""
        return self

    def halt(self) -> Status:
        """Go on stopping. Returns RUNNING, INVALID once stopped, or FAILURE if a `finally` did."""
        return self.end_as(INVALID) if self.stop_children() else RUNNING

    def begin(self) -> None:
        self.status = RUNNING
        self.emit(self.code)

    def end(self, status: Status) -> Status:
        """End now, with no child running. For a FAILURE, `cause` must be set."""
        self.status = status
        if status is SUCCESS:
            self.emit(self.code + _SUCCEEDED)
        elif status is INVALID:
            self.emit(self.code + _STOPPED)
            for child in self.nodes:
                child.forget()
        elif self.recorded:
            self.emit(self.code + _FAILED)
            self.run.events.details.append(self.cause)
        return status

    def fail(self, reason: str, code: str) -> Status:
        """Stop any running child, and then fail."""
        self.cause = Cause(self.spec.id, reason, code)
        return self.conclude(FAILURE)

    def follow(self, child: TreeNode) -> Status:
        """End as a child just has."""
        if child.status is FAILURE:
            self.cause = child.cause
        return self.end(child.status)

    def conclude(self, verdict: Status) -> Status:
        """Stop any running child, and then end. Until then, `step` must call this again."""
        self.verdict = verdict
        errors = self.run.errors
        if self.stop_children() and errors == self.run.errors:
            return self.end_as(verdict)
        return RUNNING

    def end_as(self, verdict: Status) -> Status:
        """End with the verdict, unless a `finally` has failed meanwhile."""
        spoiled = self.spoiled
        self.verdict = self.spoiled = None
        if spoiled is None:
            return self.end(verdict)
        self.cause = extended(self.cause, "finally", spoiled) if verdict is FAILURE else spoiled
        return self.end(FAILURE)

    def stop_children(self) -> bool:
        """Go on stopping every running child. Returns whether all have ended."""
        ended = True
        for child in self.nodes:
            if child.status is RUNNING and not self.stop_child(child):
                ended = False
        return ended

    def stop_child(self, child: TreeNode) -> bool:
        status = child.halt()
        if status is FAILURE:
            self.spoiled = self.spoiled or child.cause
        return status is not RUNNING

    def raised(self, error: BaseException) -> Status:
        """Handle an exception from a user's skill or expression."""
        if self.status is not RUNNING:
            self.begin()
        if isinstance(error, Failure):
            return self.fail(str(error.reason), str(error.code))
        self.run.crash(error, self.spec, self.file)
        return RUNNING

    def record_variable(self, name: str, value: object) -> None:
        if sink := self.run.context.sink:
            sink.assigned(self.scope.owner, name, value)

    def reached(self, time: float) -> bool:
        return self.run.clock.now + TIME_TOLERANCE >= time

    def forget(self) -> None:
        """Clear what an earlier pass left on show."""
        if self.status is SUCCESS or self.status is FAILURE:
            self.status = INVALID
            for child in self.nodes:
                child.forget()

    @property
    def feedback_message(self) -> str:
        return self.cause.reason if self.status is FAILURE else ""

    @feedback_message.setter
    def feedback_message(self, _: str) -> None:
        """py_trees' constructor sets it."""

    def tip(self) -> TreeNode | None:
        ticked = [child for child in self.nodes if child.status is not INVALID]
        running = [child for child in ticked if child.status is RUNNING]
        if ticked:
            return (running or ticked)[-1].tip()
        return None if self.status is INVALID else self

    def update(self) -> Status:
        return self.status

    def tick(self) -> Iterator[Behaviour]:
        yield from ()
        raise RuntimeError("a mission is ticked from its root, which keeps the rules of execution")

    def stop(self, new_status: Status = INVALID) -> None:
        raise RuntimeError("a mission is stopped from its root, which keeps the rules of execution")


class Wrapper(TreeNode, Decorator):
    """A node around one child, and perhaps a second branch such as `recover`."""

    def __init__(
        self, site: Site, name: str, child: TreeNode, other: TreeNode | None = None
    ) -> None:
        super().__init__(site, (child, other) if other else (child,), name)
        self.child = self.decorated = child


def extended(cause: Cause, step: str, later: Cause) -> Cause:
    """The first cause, telling also of a step that failed after it, unless by passing it on."""
    if later.reason == cause.reason:
        return cause
    return cause._replace(reason=f"{cause.reason}; then its `{step}` failed: {later.reason}")
