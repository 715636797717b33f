"""`reactive_sequence` and `reactive_fallback`: start from the first child on every tick.

A child cannot be known to pre-empt until it has been stepped. So while any later child has yet to
end, the run's gate is shut around it: it may test and compute, but a skill that needs a device
waits. That wait is RUNNING, which displaces the later child. A displaced child is stopped to its
end, whatever happens meanwhile, and nothing starts it again before then.
"""

from collections.abc import Sequence

from py_trees import composites
from py_trees.common import Status

from sapwood.trees.nodes.base import FAILURE, INVALID, RUNNING, SUCCESS, Site, TreeNode
from sapwood.trees.nodes.composites import InOrder
from sapwood.trees.result import RuleBroken

_NONE = -1


class Reactive(InOrder):
    """What the two reactive nodes share."""

    memory = False

    def __init__(self, site: Site, children: Sequence[TreeNode]) -> None:
        super().__init__(site, children)
        self._current = _NONE
        self._since = 0.0
        self._displaced: list[TreeNode] = []
        """The children that are stopping, last child first."""
        self._preemptions: dict[int, int] = {}

    def step(self) -> Status:
        if self.status is not RUNNING:
            self.begin()
            self._preemptions.clear()
        elif self.verdict is not None:
            return self.conclude(self.verdict)
        run, displaced, errors = self.run, self._displaced, self.run.errors
        if displaced and (status := self._make_way()):
            return status
        for index, child in enumerate(self.nodes):
            if displaced and child is displaced[-1]:
                return RUNNING
            if displaced or index < self._current:
                run.gates += 1
                status = child.step()
                run.gates -= 1
            else:
                status = child.step()
            if status is RUNNING:
                stays = index == self._current or errors != run.errors
                return RUNNING if stays else self._switch_to(index)
            if index >= self._current:
                self._current = _NONE
                self._preemptions.pop(index, None)
            if status is not self.proceed:
                self.forget_after(index)
                if status is FAILURE:
                    self.cause = child.cause
                return self.conclude(status)
        return self.exhausted()

    def stop_children(self) -> bool:
        self._current = _NONE
        self._displaced[:] = [child for child in reversed(self.nodes) if child.status is RUNNING]
        self._stop_displaced()
        return not self._displaced

    def _switch_to(self, index: int) -> Status:
        previous, since = self._current, self._since
        self._current, self._since = index, self.run.clock.now
        self.forget_after(index)
        if previous == _NONE:
            return RUNNING
        self._displaced.append(self.nodes[previous])
        limits = self.run.limits
        progressed = self.reached(since + limits.progress)
        self._preemptions[previous] = 0 if progressed else self._preemptions.get(previous, 0) + 1
        if self._preemptions[previous] >= limits.preemptions:
            reason = (
                f"it was pre-empted {limits.preemptions} times in a row without ending, last by "
                f"{self.nodes[index].spec.label} on line {self.nodes[index].spec.position.line}. "
                "A reactive node runs its earlier children again on every tick"
            )
            self.run.crash(RuleBroken(reason, "endless_preemption"), self.nodes[previous].spec)
            return RUNNING
        return self._make_way() or RUNNING

    def _make_way(self) -> Status | None:
        """Go on stopping the displaced children. Returns a status if this step must end."""
        errors = self.run.errors
        self._stop_displaced()
        if errors != self.run.errors:
            return RUNNING
        return self.conclude(INVALID) if self.spoiled else None  # It ends as that `finally` did.

    def _stop_displaced(self) -> None:
        """Each child pre-empted those after it, so even its `finally` must wait for them."""
        unfinished: list[TreeNode] = []
        for child in self._displaced:
            gated = bool(unfinished)
            self.run.gates += gated
            if not self.stop_child(child):
                unfinished.append(child)
            self.run.gates -= gated
        self._displaced[:] = unfinished


class ReactiveSequence(Reactive, composites.Sequence):
    """`reactive_sequence`."""

    proceed = SUCCESS


class ReactiveFallback(Reactive, composites.Selector):
    """`reactive_fallback`."""

    proceed = FAILURE
