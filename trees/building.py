"""Makes one run's behaviours from a plan, wrapping each node in its modifiers."""

import inspect
from collections.abc import Callable
from dataclasses import replace

from sapwood.trees import plan
from sapwood.trees.nodes import composites, leaves, loops, modifiers, reactive
from sapwood.trees.nodes.base import Layer, Site, TreeNode
from sapwood.trees.nodes.quick import AsyncLeaf, PlainLeaf
from sapwood.trees.nodes.skills import SkillLeaf
from sapwood.trees.nodes.stock import StockLeaf
from sapwood.trees.run_state import RunState
from sapwood.trees.scope import RunScope

_Wrap = Callable[[Site, TreeNode], TreeNode]
_BARE = plan.Modifiers()


class Builder:
    """Builds a tree, and keeps each node's outermost behaviour by its id."""

    def __init__(self, run: RunState) -> None:
        self._run = run
        self.nodes: dict[int, TreeNode] = {}
        self.stock: list[StockLeaf] = []

    def build(self, spec: plan.Node, scope: RunScope, periodic: bool = False) -> TreeNode:
        """`periodic` says that it is under an `every`, where `as` keeps the last result."""
        site = Site(self._run, spec, scope, Layer.WHOLE)
        bare = spec.modifiers == _BARE
        node = self._kind(site, periodic) if bare else self._modified(site, periodic)
        self.nodes[spec.id] = node
        return node

    def _modified(self, site: Site, periodic: bool) -> TreeNode:
        given, outer = site.spec.modifiers, site.scope
        inner = outer.nested() if given.repeat or given.until or given.every else outer
        keeps = periodic or given.every is not None
        node = self._kind(replace(site, scope=inner, layer=Layer.INNERMOST), keeps)
        wraps = [(inner, wrap) for wrap in self._each_pass(given, inner, node, keeps)]
        wraps += [(outer, wrap) for wrap in self._once(given, outer, inner, periodic)]
        for count, (scope, wrap) in enumerate(wraps, 1):
            layer = Layer.WHOLE if count == len(wraps) else Layer.BETWEEN
            node = wrap(replace(site, scope=scope, layer=layer), node)
        return node

    def _each_pass(
        self, given: plan.Modifiers, scope: RunScope, core: TreeNode, keeps: bool
    ) -> list[_Wrap]:
        """The modifiers inside `repeat`, innermost first. A timeout, too, unsets `as`."""
        wraps: list[_Wrap] = []
        if duration := given.timeout:
            wraps.append(lambda site, node: modifiers.Timeout(site, duration, node))
        if variable := given.as_:
            wraps.append(lambda site, node: modifiers.Store(site, variable, node, core, not keeps))
        if retries := given.retry:
            own = scope.nested()
            recover = self.build(given.recover, own, keeps) if given.recover else None
            wraps.append(lambda site, node: loops.Retry(site, retries, own, node, recover))
        return wraps

    def _once(
        self, given: plan.Modifiers, scope: RunScope, inner: RunScope, periodic: bool
    ) -> list[_Wrap]:
        """The modifiers from `repeat` outwards."""
        wraps: list[_Wrap] = []
        if period := given.every:
            wraps.append(lambda site, node: loops.Every(site, period, inner, node))
        elif given.repeat or given.until:
            wraps.append(lambda site, node: loops.Repeat(site, inner, node))
        if guard := given.while_:
            wraps.append(lambda site, node: modifiers.While(site, guard, node))
        if given.finally_:
            cleanup = self.build(given.finally_, scope, periodic)
            wraps.append(lambda site, node: modifiers.Finally(site, node, cleanup))
        fails_later = given.until or given.while_ or given.finally_
        if (variable := given.as_) and fails_later and not (periodic or given.every):
            wraps.append(lambda site, node: modifiers.Store(site, variable, node, None, True))
        if given.invert:
            wraps.append(lambda site, node: modifiers.Invert(site, "invert", node))
        if given.optional:
            wraps.append(lambda site, node: modifiers.Optional(site, given.optional, node))
        if condition := given.if_:
            otherwise = self.build(given.else_, scope, periodic) if given.else_ else None
            wraps.append(lambda site, node: modifiers.If(site, condition, node, otherwise))
        return wraps

    def _kind(self, site: Site, periodic: bool) -> TreeNode:
        kind, scope = site.spec.kind, site.scope
        if isinstance(kind, plan.Skill):
            return self._skill(site, kind)
        if isinstance(kind, plan.Composite):
            return _composite(site, kind, [self.build(c, scope, periodic) for c in kind.children])
        if isinstance(kind, plan.Switch):
            branches = [*(branch for _, branch in kind.cases), kind.default]
            children = [self.build(branch, scope, periodic) for branch in branches if branch]
            return composites.SwitchNode(site, kind, children)
        if isinstance(kind, plan.ForEach):
            inner = scope.nested()
            return loops.ForEach(site, kind, inner, self.build(kind.body, inner, periodic))
        if isinstance(kind, plan.Subtree):
            inner = scope.separate(site.spec.id)
            return modifiers.Call(site, kind, inner, self.build(kind.body, inner))
        return _built_in(site, kind)

    def _skill(self, site: Site, kind: plan.Skill) -> TreeNode:
        function = kind.definition.function
        if isinstance(function, type):
            self.stock.append(StockLeaf(site, kind))
            return self.stock[-1]
        if any(binding.commands for binding in kind.bindings.values()):
            return SkillLeaf(site, kind)
        return (AsyncLeaf if inspect.iscoroutinefunction(function) else PlainLeaf)(site, kind)


def _composite(site: Site, kind: plan.Composite, children: list[TreeNode]) -> TreeNode:
    match kind:
        case plan.Sequence(reactive=True):
            return reactive.ReactiveSequence(site, children)
        case plan.Fallback(reactive=True):
            return reactive.ReactiveFallback(site, children)
        case plan.Sequence():
            return composites.SequenceNode(site, children)
        case plan.Fallback():
            return composites.FallbackNode(site, children)
        case plan.Parallel():
            need = len(children) if kind.need is None else kind.need
            return composites.ParallelNode(site, children, need, len(children) - need + 1)
        case plan.Race():
            return composites.ParallelNode(site, children, 1, 1)


def _built_in(site: Site, kind: plan.BuiltIn) -> TreeNode:
    match kind:
        case plan.Check():
            return leaves.Check(site, kind)
        case plan.Wait():
            return leaves.Wait(site, kind)
        case plan.WaitUntil():
            return leaves.WaitUntil(site, kind)
        case plan.Set():
            return leaves.Set(site, kind)
        case plan.Log():
            return leaves.Log(site, kind)
        case plan.Metric():
            return leaves.Metric(site, kind)
        case plan.Succeed():
            return leaves.Succeed(site)
        case plan.Fail():
            return leaves.Fail(site, kind)
