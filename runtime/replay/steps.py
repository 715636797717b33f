"""The events that two runs must share to be the same: what their leaves did, and when."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from sapwood.core.events import ENDS, Event, Kind
from sapwood.core.recorded_nodes import RecordedNode
from sapwood.core.snapshots import readable
from sapwood.core.stand_ins import UNKNOWN_TEXT
from sapwood.trees.expressions.functions import as_text

LONGEST_VALUE = 120
"""Characters of a value in a message."""

_OUTPUTS = {Kind.ASSIGNED: "set", Kind.LOG: "log", Kind.METRIC: "metric"}
_FROM_OUTSIDE = (Kind.HELD, Kind.RESUMED, Kind.STOP_REQUESTED, Kind.TICK, Kind.ABORTED)
_BRANCHES = {"subtree", "switch", "for_each", "parallel", "race", "sequence", "fallback"}
_VERBS = {
    Kind.STARTED: "starts",
    Kind.SUCCEEDED: "succeeds",
    Kind.STOPPED: "is stopped",
    Kind.HALTED: "is told to stop",
    Kind.BREAK: "is held at a breakpoint",
}


@dataclass(slots=True)
class Step:
    event: Event
    node: RecordedNode | None = None
    last: bool = False
    """Whether it is the end of the whole mission."""

    def __str__(self) -> str:
        event, who = self.event, "the mission" if self.last else self.node and self.node.label
        if event.kind in _VERBS:
            return f"{who} {_VERBS[event.kind]}"
        if event.cause:
            return f"{who} fails ({event.cause.code}: {event.cause.reason})"
        if event.kind is Kind.LOG:
            return f"{who} writes {event.text!r}"
        if event.kind in _OUTPUTS:
            return f"{who} gives {event.text} the value {shown(event.value)}"
        if event.kind is Kind.ERROR:
            return f"there is an error ({event.text})"
        return {Kind.RESUMED: "the hold ends", Kind.HELD: "the run is held"}.get(
            event.kind, "the run is stopped"
        )


class Sieve:
    """Picks the steps out of one run's events."""

    def __init__(self, nodes: Mapping[int, RecordedNode]) -> None:
        self._nodes, self._root = nodes, next(iter(nodes))
        self._leaves = {
            (node.id, node.wrapped)
            for node in nodes.values()
            if node.kind.removeprefix("reactive_") not in _BRANCHES
        }
        self._acting: RecordedNode | None = None

    def steps(self, event: Event) -> Iterator[Step]:
        kind, node = event.kind, self._nodes.get(-1 if event.node is None else event.node)
        if kind is Kind.STARTED or kind in ENDS:
            if (event.node, event.inner) in self._leaves:
                self._acting = node if kind is Kind.STARTED else None
                yield Step(event, node)
            if event.node == self._root and not event.inner and kind in ENDS:
                yield Step(event, node, last=True)
        elif kind in _OUTPUTS:
            if self._acting and self._acting.kind == _OUTPUTS[kind]:
                yield Step(event, self._acting)
        elif kind in _FROM_OUTSIDE or kind in (Kind.ERROR, Kind.HALTED, Kind.BREAK):
            yield Step(event, node)


class Tape:
    """A record's steps, one at a time, with all else that it has said up to the next of them."""

    def __init__(self, events: Iterable[Event], nodes: Mapping[int, RecordedNode]) -> None:
        self.readings: dict[str, Event] = {}
        self.inputs: dict[int | None, Any] = {}
        self.results: dict[int | None, Any] = {}
        self.head: Step | None = None
        """The next step, or None at the record's end."""
        self._events, self._sieve = iter(events), Sieve(nodes)
        self._ready: deque[Step] = deque()
        self.advance()

    def advance(self) -> None:
        while not self._ready and (event := next(self._events, None)):
            if event.kind is Kind.READ:
                same = event.value is None and event.text[0] == "#" and event.text in self.readings
                kept = replace(event, value=self.readings[event.text].value) if same else event
                self.readings[event.text] = kept
            elif event.kind is Kind.CALLED:
                self.inputs[event.node] = event.value
            elif event.kind is Kind.RETURNED:
                self.results[event.node] = event.value
            else:
                self._ready += self._sieve.steps(event)
        self.head = self._ready.popleft() if self._ready else None


def shown(saved: Any) -> str:
    text = as_text(readable(saved))
    return text if len(text) <= LONGEST_VALUE else text[: LONGEST_VALUE - 3] + "..."


def alike(one: Any, other: Any) -> bool:
    """Whether two snapshots could be of one value, on two machines."""
    one, other = _bare(one), _bare(other)
    if _is_cut(one) or _is_cut(other):
        return _could_be(one, other) if _is_cut(one) else _could_be(other, one)
    if one is ... or other is ...:
        return True
    if isinstance(one, dict) and isinstance(other, dict):
        if "fields" in one and "fields" in other and "$" in one and "$" in other:
            if one["types"][:1] != other["types"][:1]:
                return False
            one, other = one["fields"], other["fields"]
            return all(alike(one[name], other[name]) for name in one.keys() & other.keys())
        return one.keys() == other.keys() and all(alike(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(alike, one, other))
    if {type(one), type(other)} <= {int, float}:
        return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-12)
    return bool(one == other)


def _is_cut(saved: Any) -> bool:
    return isinstance(saved, dict) and saved.get("$") == "cut"


def _could_be(cut: dict[str, Any], other: Any) -> bool:
    """By all that is known of what was cut: its length, and perhaps its checksum."""
    if _is_cut(other):
        known = ["length", *["checksum"] * (cut["text"] == other["text"])]
        return all(cut[key] == other[key] for key in known if key in cut and key in other)
    if isinstance(other, list):
        return bool(cut.get("length", len(other)) == len(other))
    return other is ... or isinstance(other, dict)


def _bare(saved: Any) -> Any:
    """Without what differs between machines, or between a value and its stand-in."""
    mark = saved.get("$") if isinstance(saved, dict) else None
    if isinstance(saved, str) and UNKNOWN_TEXT in saved:
        return ...
    if mark == "path" or (isinstance(saved, str) and saved.endswith(".safetensors")):
        return PurePath(saved["text"] if mark else saved).name
    if isinstance(saved, float) and not math.isfinite(saved):
        return {"$": "float", "text": str(saved)}
    return (
        {"array": saved.get("items"), "member": saved.get("value")}.get(mark, saved)
        if mark
        else saved
    )
