"""Holds a run just before chosen nodes start.

The tick itself waits, in the middle of the tree, and then goes on from that very place. So no
parent sees a status that it would not have seen, and a breakpoint never changes a branch taken.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import partial

from py_trees.common import Status

from sapwood.core.events import Kind
from sapwood.trees import plan
from sapwood.trees.nodes.base import INVALID, RUNNING, TreeNode, Wrapper
from sapwood.trees.run_state import RunState


class Breakpoints:
    """It costs a run nothing until the first breakpoint or step is asked for."""

    def __init__(self, run: RunState, nodes: Iterable[TreeNode]) -> None:
        self.wait: Callable[[plan.Node], None] = lambda _: None
        """Holds the run before a node. It returns when the run goes on, or has begun to end."""
        self.at: plan.Node | None = None
        """The node that is waiting to start."""
        self._run = run
        self._unwatched = list(nodes)
        self._ids: frozenset[int] = frozenset()
        self._stepping = False
        self._entered: set[int] = set()
        self._waited = False
        self._turned_back: list[TreeNode] = []

    def set(self, ids: Collection[int]) -> None:
        """Hold before these nodes, and before each further pass or attempt of them."""
        self._ids = frozenset(ids)
        if ids:
            self._watch()

    def step(self, wanted: bool = True) -> None:
        """Hold once more, before the next leaf. What is merely tested again does not count."""
        self._stepping = wanted
        if wanted:
            self._watch()

    def choose(self, holds_before: Callable[[plan.Node, bool], bool]) -> None:
        """Ask a function instead, with the node and whether this is its start as a whole."""
        vars(self)["_holds_before"] = lambda node, whole: holds_before(node.spec, whole)
        self._watch()

    def end_pass(self) -> None:
        """Call when the root's step has returned."""
        if self._waited:
            self._waited, self._run.turning_back, self._run.gates = False, False, 0
            while self._turned_back:
                self._turned_back.pop().status = INVALID

    def _watch(self) -> None:
        while self._unwatched:
            whole = core = self._unwatched.pop()
            while isinstance(core, Wrapper) and core.child.spec is whole.spec:
                core = core.child
            for node in {whole, core}:
                vars(node)["step"] = partial(self._step, node, node.step, node is whole)

    def _step(self, node: TreeNode, step: Callable[[], Status], whole: bool) -> Status:
        run = self._run
        starting = node.status is not RUNNING
        if starting and run.ending is None and self._holds_before(node, whole):
            run.events.flag(Kind.BREAK, node.spec.id, inner=not whole)
            self._hold(node.spec)
        if not run.turning_back:
            return step()
        if starting:  # It only seems to run, until its parents have returned.
            self._turned_back.append(node)
            node.status = RUNNING
        return RUNNING

    def _holds_before(self, node: TreeNode, whole: bool) -> bool:
        spec = node.spec
        if whole:
            self._entered.add(spec.id)
        elif spec.id in self._entered:  # Its first pass is part of its start.
            self._entered.remove(spec.id)
            return False
        if spec.id in self._ids:
            return True
        if not self._stepping or not isinstance(spec.kind, plan.Skill | plan.BuiltIn):
            return False
        retested = self._run.gates > self._waited and node.status is not INVALID
        return not retested and (whole or spec.modifiers.every is None)

    def _hold(self, spec: plan.Node) -> None:
        self.at, self._stepping = spec, False
        try:
            self.wait(spec)
        finally:
            self.at = None
        # The guards above were tested before the wait. No new motion begins until they are again.
        self._run.gates += not self._waited
        self._waited = True
        if self._run.ending:
            self._run.turning_back = True
            self._run.errors += 1  # So that no parent takes what follows for an outcome.
