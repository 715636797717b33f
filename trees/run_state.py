"""What the nodes of one run share: its limits, who holds which device, and whether it is ending."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sapwood.core.errors import DeviceFault
from sapwood.core.events import Kind
from sapwood.core.resources import Resource
from sapwood.core.tasks import RunContext
from sapwood.trees.plan import Node
from sapwood.trees.result import Outcome, Result, explain

if TYPE_CHECKING:
    from sapwood.trees.nodes.skills import SkillLeaf


@dataclass(frozen=True, slots=True)
class Limits:
    """The bounds that make every tick, stop and clean-up end. Times are on the mission's clock."""

    stop_deadline: float = 5.0
    """Seconds for a stopped skill to end and for its devices to come to rest."""
    finally_deadline: float = 60.0
    """Seconds for a `finally`, unless its node has a `timeout` of its own."""
    passes_per_tick: int = 100
    """Passes of one loop after which it yields until the next tick."""
    preemptions: int = 50
    """Pre-emptions of one node in a row, with no progress between them, that are an error."""
    progress: float = 5.0
    """Seconds for which a node must have run before a pre-emption to have made progress."""


class RunState:
    """The state of one run that belongs to no single node."""

    def __init__(
        self, context: RunContext, resources: Mapping[str, Resource], limits: Limits, root: Node
    ) -> None:
        self.context = context
        self.clock = context.clock
        self.events = context.events
        self.resources = resources
        self.limits = limits
        self.root = root
        self.ticks = 0
        self.gates = 0
        """How many of the enclosing nodes have a displaced branch yet to end. None may move."""
        self.errors = 0
        """A count, so that a node can tell whether there was one during a child's step."""
        self.ending: Result | None = None
        """Set by an operator's stop or an error, after which nothing new moves."""
        self.turning_back = False
        """The run began to end at a breakpoint, so nothing more is stepped in this pass."""
        self.active: list[SkillLeaf] = []
        self.faulted: set[str] = set()
        """Devices whose state cannot be trusted, and so are not waited for."""
        self.skipped: dict[int, Node] = {}

    def crash(self, error: BaseException, node: Node, file: str | None = None) -> None:
        """Begin to end the run with an error. The first one is reported, and all are recorded."""
        self.errors += 1
        if isinstance(error, KeyboardInterrupt):
            self.stop("interrupted from the keyboard", node)
            return
        if isinstance(error, DeviceFault):
            self.faulted.add(error.device)
        reason, code = explain(error, file)
        self.events.note(Kind.ERROR, reason, code, node.id, inner=file is not None)
        if self.ending is None or self.ending.outcome != "error":
            self._end("error", reason, code, node)

    def stop(self, reason: str, node: Node) -> None:
        """Begin to end the run for the operator."""
        if self.ending is None:
            self.events.note(Kind.STOP_REQUESTED, reason)
            self._end("stopped", reason, "stopped", node)

    def halt_devices(self, devices: Iterable[Resource], node: Node) -> None:
        """Brake each device, even if one of them raises."""
        for device in devices:
            try:
                device.halt()
            except BaseException as error:
                self.crash(error, node)

    def _end(self, outcome: Outcome, reason: str, code: str, node: Node) -> None:
        first = self.ending is None
        self.ending = Result(outcome, reason, code, node.label, node.position, node.id)
        if first:
            self.halt_devices(self.resources.values(), node)
            for leaf in self.active:
                if leaf.moves:
                    leaf.cut_short()
