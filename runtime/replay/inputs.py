"""What a replayed skill's inputs are compared with."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from sapwood.runtime.replay.steps import alike, shown

Inputs = Mapping[str, Any]
"""Snapshots, by the inputs' names."""
Reference = Callable[[Inputs, Inputs], Inputs]
"""From a call's replayed and recorded inputs, those that the replayed ones should equal."""


def as_recorded(_: Inputs, recorded: Inputs) -> Inputs:
    return recorded


class Baseline:
    """Without its plugins, a mission's inputs are not converted as they were in the run.

    So those of a replay with other parameters are compared with those of an unchanged replay.
    """

    def __init__(self) -> None:
        self._calls: deque[Inputs] = deque()

    def learn(self, replayed: Inputs, _: Inputs) -> Inputs:
        self._calls.append(replayed)
        return replayed

    def recall(self, replayed: Inputs, _: Inputs) -> Inputs:
        return self._calls.popleft() if self._calls else replayed


def first_mismatch(replayed: Inputs, wanted: Inputs) -> tuple[str, str, str] | None:
    """An input's name, and both of its values."""
    for name in {**replayed, **wanted}:
        if not alike(replayed.get(name), wanted.get(name)):
            now, then = shown(replayed.get(name)), shown(wanted.get(name))
            return name, now, "other values" if now == then else then
    return None
