"""Nodes that run several children: in order, together, or one chosen by a value."""

from collections.abc import Sequence

from py_trees import composites
from py_trees.common import ParallelPolicy, Status

from sapwood.trees import plan
from sapwood.trees.expressions.terms import as_written
from sapwood.trees.nodes.base import FAILURE, INVALID, RUNNING, SUCCESS, Site, TreeNode


class InOrder(TreeNode):
    """Runs its children in order for as long as they end with `proceed`, and keeps its place."""

    memory = True
    proceed: Status

    def __init__(self, site: Site, children: Sequence[TreeNode]) -> None:
        super().__init__(site, children)
        self._places = {child: index for index, child in enumerate(children)}
        self._furthest = 0
        self._rest = iter(self.nodes)
        self._running: TreeNode = self
        self._innermost: TreeNode = self

    def innermost(self) -> TreeNode:
        return self if self.run.turning_back else self._innermost  # It may only seem to run.

    def step(self) -> Status:
        """The nodes of this kind below it are stepped only once what runs below them has ended."""
        if self.status is RUNNING:
            innermost = self._innermost
            status = innermost.status  # INVALID if a breakpoint turned it back.
            if (status is RUNNING or status is INVALID) and innermost.step() is RUNNING:
                return RUNNING
            child = self._running
            if child is not innermost and child.step() is RUNNING:
                self._innermost = child.innermost()
                return RUNNING
            if child.status is not self.proceed:
                return self.follow(child)
        else:
            self.status = RUNNING
            self.emit(self.code)
            self._rest = iter(self.nodes)
        proceed = self.proceed
        for child in self._rest:
            if child.step() is not proceed:
                self._running, self._innermost = child, child.innermost()
                self.forget_after(self._places[child])
                return RUNNING if child.status is RUNNING else self.follow(child)
        return self.exhausted()

    def exhausted(self) -> Status:
        """End when every child has let it proceed."""
        self._furthest = len(self.nodes)
        if self.proceed is SUCCESS:
            return self.end(SUCCESS)
        if not self.nodes:
            return self.fail("there is nothing to try", "failed")
        return self.follow(self.nodes[-1])

    def forget_after(self, index: int) -> None:
        if index < self._furthest:
            for child in self.nodes[index + 1 : self._furthest + 1]:
                child.forget()
        self._furthest = index


class SequenceNode(InOrder, composites.Sequence):
    """`sequence`: in order, until one fails."""

    proceed = SUCCESS


class FallbackNode(InOrder, composites.Selector):
    """`fallback`: in order, until one succeeds. It fails as its last child did."""

    proceed = FAILURE


class ParallelNode(TreeNode, composites.Parallel):
    """`parallel` and `race`. Once the outcome is known, no other child is stepped or started."""

    def __init__(
        self, site: Site, children: Sequence[TreeNode], successes: int, failures: int
    ) -> None:
        """It succeeds at the given number of successes, and fails at that of failures."""
        super().__init__(site, children)
        one = successes == 1 < len(children)
        self.policy = ParallelPolicy.SuccessOnOne() if one else ParallelPolicy.SuccessOnAll()
        self._needed = successes, failures
        self._successes, self._failures = self._needed
        self._unfinished = self.nodes

    def step(self) -> Status:
        if self.status is not RUNNING:
            self.begin()
            self._successes, self._failures = self._needed
            self._unfinished = self.nodes
            if self._successes <= 0:
                return self.end(SUCCESS)
            if self._failures <= 0 or not self.nodes:
                return self.fail("it needs more successes than it has children", "failed")
            for child in self.nodes:
                child.forget()
        elif self.verdict is not None:
            return self.conclude(self.verdict)
        errors, unfinished = self.run.errors, []
        for child in self._unfinished:
            status = child.step()
            if status is RUNNING:
                if errors != self.run.errors:
                    return RUNNING
                unfinished.append(child)
            elif status is SUCCESS:
                self._successes -= 1
                if not self._successes:
                    return self.conclude(SUCCESS)
            else:
                self._failures -= 1
                if not self._failures:
                    self.cause = child.cause
                    return self.conclude(FAILURE)
        self._unfinished = tuple(unfinished)
        return RUNNING


class SwitchNode(TreeNode, composites.Selector):
    """`switch`: one branch, chosen on entry. The default, if any, is the last child."""

    memory = True

    def __init__(self, site: Site, kind: plan.Switch, children: Sequence[TreeNode]) -> None:
        super().__init__(site, children)
        self._value = kind.value
        self._cases = [value for value, _ in kind.cases]
        self._chosen: TreeNode = self

    def step(self) -> Status:
        if self.status is not RUNNING:
            self.begin()
            for child in self.nodes:
                child.forget()
            try:
                value = as_written(self._value(self.scope))
                index = self._cases.index(value) if value in self._cases else len(self._cases)
            except BaseException as error:
                return self.raised(error)
            if index == len(self.nodes):
                return self.fail(f"no case matches {value!r}, and there is no default", "no_case")
            self._chosen = self.nodes[index]
        return RUNNING if self._chosen.step() is RUNNING else self.follow(self._chosen)
