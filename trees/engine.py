"""Runs a plan, one tick at a time, under the rules of execution."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.decorators import Decorator

from sapwood.core.errors import DeviceFault
from sapwood.core.events import NODE_SHIFT, Kind
from sapwood.core.resources import Resource
from sapwood.core.tasks import Activity, RunContext, current_activity
from sapwood.trees.breakpoints import Breakpoints
from sapwood.trees.building import Builder
from sapwood.trees.nodes.base import FAILURE, INVALID, RUNNING, SUCCESS, TreeNode
from sapwood.trees.nodes.skills import SKIPPED
from sapwood.trees.nodes.stock import StockLeaf
from sapwood.trees.plan import Node, Plan
from sapwood.trees.result import Result
from sapwood.trees.run_state import Limits, RunState
from sapwood.trees.scope import RunScope, Variables, Watched, own_copy


class Engine:
    """One run of a plan. Call `tick` once a period until `result` is set.

    Whatever a skill, an expression or a device raises becomes the result, and is not raised here.
    Only `stop` may be called from another thread or from a signal handler.
    """

    def __init__(
        self,
        plan: Plan,
        context: RunContext,
        resources: Mapping[str, Resource],
        limits: Limits | None = None,
    ) -> None:
        self.context = context
        self.result: Result | None = None
        self.variables = Variables()
        """The top tree's variables."""
        self.variables.update(own_copy(dict(plan.params)))
        self._run = RunState(context, resources, limits or Limits(), plan.root)
        self._activity = Activity(context)
        self._hold: str | None = None
        self._stop_request: str | None = None
        builder = Builder(self._run)
        seen: dict[str, Any] = dict(resources)
        if sink := context.sink:
            seen = {name: Watched(device, sink, context.clock) for name, device in seen.items()}
        scope = RunScope(self.variables, self.variables, seen, context.clock)
        self._top = builder.build(plan.root, scope)
        self._nodes, self._stock = builder.nodes, builder.stock
        self.breakpoints = Breakpoints(self._run, self._nodes.values())
        self.root: Behaviour = _Mission(self, self._top)
        """For py_trees' visitors and display. Ticking it ticks this engine."""
        self._for_stock(StockLeaf.prepare)

    @property
    def held(self) -> bool:
        """Whether the tree and the mission's clock stand still. A run that is ending is not."""
        return self._hold is not None and self._run.ending is None

    @property
    def aborted(self) -> bool:
        """Whether an operator's stop or an error has forbidden any new motion."""
        return self._run.ending is not None

    def tick(self) -> None:
        """Advance the tree by one tick, unless it is held or has ended."""
        if self.result is not None:
            return
        run, events = self._run, self._run.events
        if self.context.sink is None and events.codes:
            events.clear()
        run.ticks += 1
        token = current_activity.set(self._activity)
        try:
            if self._stop_request is not None:
                self.heed_stop()
            if run.ending is None and self._hold is None:
                status = self._top.step()
                self.breakpoints.end_pass()
                if status is not RUNNING:
                    self._finish()
            if run.ending and not self.result:
                self._wind_down()
        except BaseException as error:
            self._give_up(error)
        finally:
            current_activity.reset(token)
        if len(events.codes) != events.marked:
            events.mark(run.clock)

    def stop(self, reason: str = "stopped by the operator") -> None:
        """The operator's stop. It begins at the next tick, and may take several."""
        self._stop_request = self._stop_request or reason

    def heed_stop(self) -> None:
        """Begin now, and not at the next tick, a stop that has been asked for."""
        if self._stop_request is not None:
            self._run.stop(self._stop_request, self._busy_node())

    def abort(self, error: BaseException) -> None:
        """An error from outside the tree. Devices brake now; go on ticking until the result."""
        if self.result is None:
            device = error.device if isinstance(error, DeviceFault) else None
            self._run.events.flag(Kind.ABORTED)
            self._run.crash(error, self._busy_node(device))

    def hold(self, reason: str, protective: Collection[Resource] = ()) -> None:
        """Brake, and keep the place until `resume`.

        A skill that holds one of the `protective` devices then fails with `protective_stop`.
        """
        run = self._run
        if self.result is not None or run.ending is not None:
            return
        if self._hold is None or protective:
            run.events.note(Kind.HELD, reason, " ".join(d.name for d in protective) or None)
        if self._hold is None:
            self._hold = reason
            run.halt_devices(run.resources.values(), self._busy_node())
        for leaf in run.active:
            if not run.ending and any(device in protective for device in leaf.held):
                leaf.interrupt(reason, "protective_stop")

    def resume(self) -> None:
        """The operator has acknowledged the hold."""
        if self.held:
            self._hold = None
            self._run.events.note(Kind.RESUMED)

    def status(self, node_id: int) -> Status:
        """A node's status in its latest pass. The node at which an error arose shows FAILURE."""
        ending = self._run.ending
        if ending and ending.outcome == "error" and ending.node_id == node_id:
            return FAILURE
        return self._nodes[node_id].status

    def running(self) -> list[int]:
        """The ids of the nodes that are running."""
        return [node_id for node_id, node in self._nodes.items() if node.status is RUNNING]

    def _busy_node(self, device: str | None = None) -> Node:
        """The node to name for something that came from outside the tree."""
        for leaf in self._run.active:
            if any(held.name == device for held in leaf.held):
                return leaf.spec
        return self.breakpoints.at or (self._top.tip() or self._top).spec

    def _wind_down(self) -> None:
        if self._top.status is not RUNNING or self._top.halt() is not RUNNING:
            self._finish()

    def _give_up(self, error: BaseException) -> None:
        """The engine itself was interrupted, so the tree cannot be trusted to stop its leaves."""
        run = self._run
        run.gates = 0
        run.crash(error, run.root)
        for node in self._top.iterate():
            if node.status is RUNNING:
                node.status = INVALID
        for leaf in list(run.active):
            leaf.abandon()
        self._finish()

    def _finish(self) -> None:
        run, top = self._run, self._top
        spoiled = run.ending and top.status is FAILURE and top.cause.code != SKIPPED
        self._for_stock(StockLeaf.release)
        self._stock = []
        if run.ending:
            skipped = tuple(f"{node.label} ({node.position})" for node in run.skipped.values())
            reason = run.ending.reason
            if spoiled:
                where = self._nodes[top.cause.node].spec.position
                reason = f"{reason}; then a `finally` failed at {where}: {top.cause.reason}"
            self.result = replace(run.ending, reason=reason, skipped=skipped)
        elif top.status is SUCCESS:
            self.result = Result("success")
        else:
            cause, node = top.cause, self._nodes[top.cause.node].spec
            self.result = Result(
                "failure", cause.reason, cause.code, node.label, node.position, node.id
            )

    def _for_stock(self, action: Callable[[StockLeaf], None]) -> None:
        token = current_activity.set(self._activity)
        for leaf in self._stock:
            try:
                action(leaf)
            except BaseException as error:
                self._run.crash(error, leaf.spec, leaf.file)
        current_activity.reset(token)


class _Mission(Decorator):
    """The root that py_trees sees."""

    def __init__(self, engine: Engine, top: TreeNode) -> None:
        self._engine = engine
        super().__init__("mission", top)

    @property
    def status(self) -> Status:
        result = self._engine.result
        if result is None:
            return self.decorated.status
        return {"success": SUCCESS, "stopped": INVALID}.get(result.outcome, FAILURE)

    @status.setter
    def status(self, _: Status) -> None:
        """py_trees' constructor sets it."""

    def update(self) -> Status:
        return self.status

    def tick(self) -> Iterator[Behaviour]:
        """Tick the engine, and yield the nodes that took part, children first."""
        context = self._engine.context
        before = len(context.sink.codes) if context.sink else 0
        self._engine.tick()
        changed = {code >> NODE_SHIFT for code in context.events.codes[before:]}
        for node in self.decorated.iterate():
            if node.status is RUNNING or (isinstance(node, TreeNode) and node.spec.id in changed):
                yield node
        yield self

    def stop(self, new_status: Status = INVALID) -> None:
        self._engine.stop()
