"""What is known of a tree's variables at one point of a run.

A state is the set of variables that are sure to be set, as the bits of an integer. What a node
does to each bit is independent of the others, so its effect on any state follows from its effect
on the full and the empty one. That keeps the analysis linear, however loops nest.
"""

from __future__ import annotations

from itertools import accumulate
from operator import and_
from typing import NamedTuple

NEVER = -1
"""The state of a place that cannot be reached."""
ALL = -2


class Flow(NamedTuple):
    """The states in which a node succeeds, fails, and is left running or is stopped."""

    ok: int = NEVER
    failed: int = NEVER
    running: int = NEVER

    def meet(self, other: Flow) -> Flow:
        return Flow(self.ok & other.ok, self.failed & other.failed, self.running & other.running)


def without(state: int, bits: int) -> int:
    return state if state == NEVER else state & ~bits


def apply(effect: tuple[Flow, Flow], state: int) -> Flow:
    if state == NEVER:
        return Flow()
    full, empty = effect
    return Flow(state & full[0] | empty[0], state & full[1] | empty[1], state & full[2] | empty[2])


def lost_to_others(kept: list[int]) -> list[int]:
    """From what each branch leaves set: for each, what the others may unset."""
    before = accumulate([ALL, *kept[:-1]], and_)
    after = list(accumulate([ALL, *kept[:0:-1]], and_))[::-1]
    return [~(a & b) & ALL for a, b in zip(before, after, strict=True)]
