"""Finds reads of variables that may be unset."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import and_, or_

from sapwood.trees import plan
from sapwood.trees.checking.names import Read
from sapwood.trees.checking.states import ALL, NEVER, Flow, apply, lost_to_others, without
from sapwood.trees.expressions.terms import Term


@dataclass(slots=True)
class Uses:
    """One node's reads and tests, by the key that they are under; `kind` or `live` for inputs."""

    reads: dict[str, list[Read]] = field(default_factory=dict)
    tests: dict[str, Term] = field(default_factory=dict)


def _runs_once(count: plan.Expression | None) -> bool:
    """Whether a count of passes, or a list of items, is sure to make at least one."""
    value = count.value if isinstance(count, plan.Constant) else None
    return count is None or (isinstance(value, int | list) and bool(value))


def _own_branches(node: plan.Node) -> list[plan.Node]:
    """A subtree's body has variables of its own."""
    body = node.kind.body if isinstance(node.kind, plan.Subtree) else None
    return [child for _, child in node.branches() if child is not body]


class _Analysis:
    def __init__(self, root: plan.Node, uses: Mapping[int, Uses], read: Iterable[str]) -> None:
        self.uses = uses
        self.bit = {name: 2 << index for index, name in enumerate(read)}
        self.nodes = [root]
        self.periodic: set[int] = set()
        """Nodes inside an `every`."""
        for node in self.nodes:
            branches, given = _own_branches(node), node.modifiers
            self.nodes += branches
            if node.id in self.periodic:
                self.periodic.update(child.id for child in branches)
            elif given.every:
                self.periodic.update(
                    c.id for c in branches if c is not given.finally_ and c is not given.else_
                )
        self.lost: dict[int, int] = {}
        """For each node, the variables that other branches may unset while it waits."""
        self.lost_by_stop: dict[int, int] = {}
        """Those that they may unset in ending, which stops the node and runs its `finally`."""
        self.effects: dict[int, tuple[Flow, Flow]] = {}
        self.cores: dict[int, tuple[Flow, Flow]] = {}
        self.pending: list[tuple[plan.Node, int]] = []
        self.unset: list[Read] = []

    def bits(self, names: Iterable[str | None]) -> int:
        found = 0
        for name in names:
            found |= self.bit.get(name or "", 0)
        return found

    def proven(self, node: plan.Node, key: str, holds: bool = True) -> int:
        test = self.uses[node.id].tests.get(key)
        return self.bits(test.if_true if holds else test.if_false) if test else 0

    def check(self, reads: Iterable[Read], state: int) -> None:
        self.unset += [read for read in reads if not state & self.bit[read.name]]

    def summarise(self) -> None:
        for node in reversed(self.nodes):
            self.cores[node.id] = self.core(node, ALL, False), self.core(node, 0, False)
            self.effects[node.id] = self.whole(node, ALL, False), self.whole(node, 0, False)

    def find_interference(self) -> None:
        for node in self.nodes:
            outer, kind = self.lost.get(node.id, 0), node.kind
            guarded = outer & ~self.proven(node, "while")
            late = self.lost_by_stop.get(node.id, 0)
            for child in _own_branches(node):
                self.lost[child.id] = outer | late if child is node.modifiers.finally_ else guarded
                self.lost_by_stop[child.id] = late
            if isinstance(kind, plan.Composite):
                for child, lost in zip(kind.children, self.lost_to_siblings(kind), strict=True):
                    self.lost[child.id] |= lost
            if isinstance(kind, plan.Composite) and getattr(kind, "reactive", True):
                kept = [reduce(and_, self.effects[child.id][0]) for child in kind.children]
                for child, lost in zip(kind.children, lost_to_others(kept), strict=True):
                    self.lost_by_stop[child.id] |= lost

    def lost_to_siblings(self, kind: plan.Composite) -> list[int]:
        if isinstance(kind, plan.Sequence | plan.Fallback):
            lost, state = [], ALL
            for child in kind.children:
                lost.append(~state & ALL if kind.reactive else 0)
                state = self.child(child, state, False)[isinstance(kind, plan.Fallback)]
            return lost
        need = (kind.need or len(kind.children)) if isinstance(kind, plan.Parallel) else 1
        outlives_failure = isinstance(kind, plan.Parallel) and need < len(kind.children)
        kept = [
            flow.running
            & (flow.ok if need > 1 else ALL)
            & (flow.failed if outlives_failure else ALL)
            for flow in (self.effects[child.id][0] for child in kind.children)
        ]
        return lost_to_others(kept)

    def child(self, node: plan.Node, state: int, final: bool) -> Flow:
        """`final` says that `state` is the real one, in which its reads are to be checked."""
        if final and state != NEVER:
            self.pending.append((node, state))
        return apply(self.effects[node.id], state)

    def core(self, node: plan.Node, state: int, final: bool) -> Flow:
        """The node without its modifiers."""
        kind = node.kind
        waited = without(state, self.lost.get(node.id, 0) & ~self.proven(node, "while"))
        if final:
            self.check(self.uses[node.id].reads.get("kind", ()), state)
            self.check(self.uses[node.id].reads.get("live", ()), waited)
        match kind:
            case plan.Sequence() | plan.Fallback():
                if kind.reactive:
                    state &= self.in_order(kind, state, False).running
                return self.in_order(kind, state, final)
            case plan.Parallel() | plan.Race():
                return self.together(kind, state, final)
            case plan.Switch():
                branches = [branch for _, branch in kind.cases] + [kind.default] * bool(
                    kind.default
                )
                flows = [self.child(branch, state, final) for branch in branches if branch]
                return reduce(Flow.meet, flows, Flow() if kind.default else Flow(failed=state))
            case plan.ForEach():
                flow = self.child(kind.body, state & self.child(kind.body, state, False).ok, final)
                return flow if _runs_once(kind.items) else flow.meet(Flow(ok=state))
            case plan.Check():
                return Flow(
                    state | self.proven(node, "kind"), state | self.proven(node, "kind", False)
                )
            case plan.Wait() | plan.WaitUntil():
                return Flow(ok=waited | self.proven(node, "kind"), running=waited)
            case plan.Set():
                return Flow(ok=state | self.bits(kind.values))
            case plan.Log() | plan.Metric() | plan.Succeed():
                return Flow(ok=state)
            case plan.Fail():
                return Flow(failed=state)
            case plan.Skill() if not takes_time(kind):
                return Flow(state, state)
        return Flow(waited, waited, waited)

    def in_order(self, kind: plan.Sequence | plan.Fallback, state: int, final: bool) -> Flow:
        ended, is_sequence = Flow(), isinstance(kind, plan.Sequence)
        for child in kind.children:
            ok, failed, running = self.child(child, state, final)
            state = ok if is_sequence else failed
            ended = ended.meet(
                Flow(NEVER, failed, running) if is_sequence else Flow(ok, NEVER, running)
            )
        return ended.meet(Flow(ok=state) if is_sequence else Flow(failed=state))

    def together(self, kind: plan.Parallel | plan.Race, state: int, final: bool) -> Flow:
        flows = []
        for child, lost in zip(kind.children, self.lost_to_siblings(kind), strict=True):
            flow = self.child(child, without(state, lost), final)
            flows.append(Flow(*[without(each, lost) for each in flow]))
        flow = reduce(Flow.meet, flows)
        if isinstance(kind, plan.Parallel) and kind.need in (None, len(flows)):
            return flow._replace(ok=reduce(or_, [each.ok for each in flows]))
        return flow

    def stored_bit(self, node: plan.Node) -> int:
        """The variable that the node's failure unsets."""
        keeps = node.id in self.periodic or node.modifiers.every
        return 0 if keeps else self.bits([node.modifiers.as_])

    def attempt(self, node: plan.Node, state: int) -> Flow:
        ok, failed, running = apply(self.cores[node.id], state)
        failed &= running if node.modifiers.timeout else NEVER
        return Flow(
            ok | self.bits([node.modifiers.as_]), without(failed, self.stored_bit(node)), running
        )

    def one_pass(self, node: plan.Node, state: int, final: bool) -> Flow:
        given, reads = node.modifiers, self.uses[node.id].reads
        if final:
            self.check(reads.get("retry", ()), state)
        flow = self.attempt(node, state)
        if given.retry:
            state &= (
                self.child(given.recover, flow.failed, False).ok if given.recover else flow.failed
            )
            flow = self.attempt(node, state)
            if given.recover:
                flow = flow.meet(self.child(given.recover, flow.failed, final)._replace(ok=NEVER))
        if final and state != NEVER:
            self.check(reads.get("timeout", ()), state)
            self.core(node, state, True)
        return flow

    def passes(self, node: plan.Node, state: int, final: bool) -> Flow:
        given, reads = node.modifiers, self.uses[node.id].reads
        if not (given.every or given.repeat or given.until):
            return self.one_pass(node, state, final)
        first = self.one_pass(node, state, False)
        lost = self.lost.get(node.id, 0) if given.every else 0
        again = without(first.ok & (first.failed if given.every else NEVER), lost)
        ok, failed, running = self.one_pass(node, state & again, final)
        if final:
            self.check([*reads.get("repeat", ()), *reads.get("every", ())], state)
            self.check(reads.get("until", ()), ok)
        if given.every:
            return Flow(running=running & without(ok & failed, lost))
        ran_out = ok if _runs_once(given.repeat) else ok & state
        if not given.until:
            return Flow(ran_out, failed, running)
        return Flow(
            ok | self.proven(node, "until"), failed & (ran_out if given.repeat else NEVER), running
        )

    def whole(self, node: plan.Node, state: int, final: bool) -> Flow:
        given, reads = node.modifiers, self.uses[node.id].reads
        entry = state | self.proven(node, "if")
        ok, failed, running = self.passes(node, entry | self.proven(node, "while"), final)
        if final:
            self.check(reads.get("if", ()), state)
            self.check(reads.get("while", ()), entry & running)
        if given.while_:
            running = without(running, self.lost.get(node.id, 0))
            failed &= entry & running
        if cleanup := given.finally_:
            stopped = without(running, self.lost.get(cleanup.id, 0))
            after = [self.child(cleanup, each, False) for each in (ok, failed, stopped)]
            during = self.child(cleanup, ok & failed & stopped, final)
            if during.running != NEVER:  # A stop that comes now waits for it to end.
                running &= reduce(and_, during)
            running &= after[2].ok & after[2].failed
            ok, failed = after[0].ok, after[0].failed & after[1].ok & after[1].failed
        failed = without(failed, self.stored_bit(node))
        ok, failed = (failed, ok) if given.invert else (ok, failed)
        ok = ok & failed if given.optional else ok
        flow = Flow(ok, NEVER if given.optional is True else failed, running)
        if given.if_:
            skipped = state | self.proven(node, "if", False)
            return flow.meet(
                self.child(given.else_, skipped, final) if given.else_ else Flow(ok=skipped)
            )
        return flow


def takes_time(call: plan.Skill) -> bool:
    """Whether a skill can be running at the end of a tick."""
    function = call.definition.function
    holds = any(binding.commands for binding in call.bindings.values())
    return holds or isinstance(function, type) or inspect.iscoroutinefunction(function)


def unset_reads(
    root: plan.Node, uses: Mapping[int, Uses], parameters: Iterable[str], result: list[Read]
) -> list[Read]:
    """The reads in one tree that can find a variable unset. `result` is read after a success."""
    reads = [read for each in uses.values() for group in each.reads.values() for read in group]
    if not reads and not result:
        return []
    analysis = _Analysis(root, uses, dict.fromkeys(read.name for read in reads + result))
    analysis.summarise()
    analysis.find_interference()
    if any(analysis.lost.values()):
        analysis.summarise()
    analysis.check(result, analysis.child(root, analysis.bits(parameters), True).ok)
    while analysis.pending:
        analysis.whole(*analysis.pending.pop(), True)
    return analysis.unset
