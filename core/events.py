"""What happened in a run, gathered cheaply during a tick and packed for the record.

An event is one integer: a node's id, shifted, plus its kind. The few that need more put one entry
in a list of details, in the same order. A packed batch is a header, the ticks, the integers and
the details as JSON, and can be decoded without any other batch.
"""

from __future__ import annotations

import json
import math
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import msgspec

from sapwood.core.clock import Clock
from sapwood.core.snapshots import BRIEF, WHOLE, Snapshots

FORMAT_VERSION = 2
NODE_SHIFT = 6
GATHER_PERIOD = 0.2
"""Seconds for which a record gathers events. What is `note`d goes at once."""
INNER = 32
"""Set on the events of one attempt of a node, inside its modifiers."""

_SHIFTS = {1: 5, FORMAT_VERSION: NODE_SHIFT}
_HEADER = struct.Struct("<HII")  # version, ticks, events
_TICK = struct.Struct("<Idd")  # events up to the end of the tick, mission time, stamp
_pack_tick = _TICK.pack


class Kind(IntEnum):
    """The kinds of event. Those from FAILED to READ have a detail."""

    STARTED = 0
    SUCCEEDED = 1
    STOPPED = 2
    RAN = 3
    """STARTED and SUCCEEDED in one, and decoded as those two."""
    FAILED = 4
    RETURNED = 5
    ERROR = 6
    """It is `inner` if it came out of a skill."""
    SKIPPED = 7
    LOG = 8
    METRIC = 9
    PUBLISHED = 10
    HELD = 11
    """Its value names the devices in a protective stop, with spaces between."""
    RESUMED = 12
    STOP_REQUESTED = 13
    CALLED = 14
    """The inputs of a subtree, or those of a skill that are not constant."""
    ASSIGNED = 15
    """A variable. `node` is the call of the subtree that has it, or None for the top tree."""
    UNSET = 16
    READ = 17
    """A device's field, such as `arm.force`, as an expression read it, or see `follow`."""
    TICK = 18
    """The tree is about to be ticked. Only replay needs this, and those after it."""
    ABORTED = 19
    """The error or stop that follows came from outside the tree."""
    BREAK = 20
    """A breakpoint, before a node or (`inner`) before a further pass of it."""
    HALTED = 21
    """The tree has told a skill to stop, which may take some ticks."""


ENDS = (Kind.SUCCEEDED, Kind.FAILED, Kind.STOPPED)
_KINDS, _READ = tuple(Kind), -1 << NODE_SHIFT | Kind.READ


class Cause(NamedTuple):
    """Why a node failed. `node` is the id of the node at which the failure began."""

    node: int
    reason: str
    code: str


@dataclass(slots=True)  # A frozen one takes four times as long to make.
class Event:
    """One decoded event.

    `node` is None for what belongs to no node. A node with modifiers has events as a whole, and
    `inner` ones for each attempt. `text` is a log line, a topic, the name of a metric, variable or
    reading, or the reason for an error, hold or stop. `value` is a snapshot, or an error's code.
    `attachment` is the index in the batch of a result that is more than a number or text.
    """

    kind: Kind
    time: float
    stamp: float
    node: int | None = None
    inner: bool = False
    cause: Cause | None = None
    text: str = ""
    value: object = None
    attachment: int | None = None


@dataclass(frozen=True, slots=True)
class Batch:
    """What to write: `data` as one message, and each attachment as (topic, value)."""

    data: bytes
    attachments: list[tuple[str, object]]


class EventBuffer:
    """Events since the last `drain`. The lists are emptied in place, so `append` can be kept."""

    def __init__(self, snapshots: Snapshots | None = None) -> None:
        self.snapshots = snapshots or Snapshots()
        self.variables: dict[int, dict[str, Any]] = {}
        """Snapshots of the variables, by the call that has them. The top tree's are under -1."""
        self.codes: list[int] = []
        self.details: list[object] = []
        self.marked = 0
        self._readings: dict[str, tuple[float, object]] = {}
        self._ticks = bytearray()
        self._drained_at = -math.inf
        self.urgent = False
        """Whether something has been `note`d since the last batch."""
        self._attachments: list[tuple[str, object]] = []

    def note(
        self, kind: Kind, text: str = "", value: object = None, node: int = -1, inner: bool = False
    ) -> None:
        """Add an event that has a text, a value or both."""
        self.flag(kind, node, inner)
        self.urgent = True
        if kind is Kind.PUBLISHED:
            saved, plain = None, False
        else:
            saved = _number(value) if type(value) is float else self.snapshots.take(value, WHOLE)
            plain = value is None or isinstance(value, str | int | float)
        self.details.append((text, saved, None if plain else len(self._attachments)))
        if not plain:
            self._attachments.append((text, value))

    def flag(self, kind: Kind, node: int = -1, inner: bool = False) -> None:
        """Add an event that has no detail."""
        self.codes.append((node << NODE_SHIFT) | (INNER * inner) | kind)

    def called(self, node: int, inputs: Mapping[str, object], subtree: bool = False) -> None:
        """A subtree's inputs are also its first variables."""
        saved = {name: self.snapshots.take(value) for name, value in inputs.items()}
        self._keep(Kind.CALLED, node, "", saved)
        if subtree:
            self.variables[node] = saved.copy()

    def returned(self, call: int, result: object) -> None:
        """A subtree's result. What can be drawn of it came from one of its skills."""
        self._keep(Kind.RETURNED, call, "", self.snapshots.take(result))

    def assigned(self, owner: int, name: str, value: object) -> None:
        saved = self.variables.setdefault(owner, {})[name] = self.snapshots.take(value, BRIEF)
        self._keep(Kind.ASSIGNED, owner, name, saved)

    def unset(self, owner: int, name: str) -> None:
        self.variables.get(owner, {}).pop(name, None)
        self._keep(Kind.UNSET, owner, name, None)

    def read(self, name: str, value: object, stamp: float) -> None:
        """A reading is kept once in a tick, unless it changes."""
        plain = type(value) is bool or (type(value) is float and math.isfinite(value))
        saved = value if plain else self.snapshots.take(value)
        if self._readings.get(name) != (stamp, saved):
            self._readings[name] = stamp, saved
            self.codes.append(_READ)
            self.details.append((name, saved))

    def follow(self, name: str, value: object, stamp: float) -> None:
        """A live input, as a skill read it: `[snapshot]`, or None if it is the same as before."""
        last = self._readings.get(name)
        same = last is not None and last[1] is value
        if not (same and last and last[0] == stamp):
            self._readings[name] = stamp, value
            self.codes.append(_READ)
            self.details.append((name, None if same else [self.snapshots.take(value)]))

    def _keep(self, kind: Kind, node: int, text: str, saved: object) -> None:
        self.codes.append((node << NODE_SHIFT) | kind)
        self.details.append((text, saved))

    def mark(self, clock: Clock) -> None:
        """Close a tick: the events since the last mark happened at this time."""
        if (count := len(self.codes)) != self.marked:
            self.marked = count
            self._ticks += _pack_tick(count, clock.now, clock.stamp)

    def drain(self, clock: Clock, gather: float = 0.0) -> Batch | None:
        """Take all that has happened since the last batch, or None if nothing has.

        Unless one was `note`d, events are left until `gather` seconds after the last batch.
        """
        if not self.codes or (not self.urgent and clock.stamp < self._drained_at + gather):
            return None
        self._drained_at = clock.stamp if gather else -math.inf
        self.mark(clock)
        parts = (
            _HEADER.pack(FORMAT_VERSION, len(self._ticks) // _TICK.size, self.marked),
            self._ticks,
            struct.Struct(f"<{self.marked}i").pack(*self.codes),
            _encoded(self.details),
        )
        batch = Batch(b"".join(parts), self._attachments.copy())
        self.clear()
        return batch

    def clear(self) -> None:
        """Forget all events."""
        self.marked, self.urgent = 0, False
        for entries in (self.codes, self.details, self._ticks, self._attachments):
            entries.clear()


def live_name(node: int, name: str) -> str:
    """What a skill's live input is called among the readings."""
    return f"#{node}.{name}"


class _NotFinite(float):
    """The quick encoder refuses this, where it would write a plain infinity as null."""


def _number(value: float) -> float:
    return value if math.isfinite(value) else _NotFinite(value)


def _encoded(details: list[object]) -> bytes:
    try:
        return msgspec.json.encode(details)
    except (UnicodeEncodeError, TypeError):  # A file's name, or a subclass of a plain type.
        return json.dumps(details).encode()


class Packed(NamedTuple):
    """A batch's parts, for a reader that takes many at once. A code's node is above `shift`."""

    shift: int
    ticks: bytes
    codes: bytes
    details: bytes


def unpack(data: bytes) -> Packed:
    version, ticks, count = _HEADER.unpack_from(data)
    if version not in _SHIFTS:
        raise ValueError(f"these events have format {version}, and the newest is {FORMAT_VERSION}")
    start = _HEADER.size + ticks * _TICK.size
    end = start + 4 * count
    return Packed(_SHIFTS[version], data[_HEADER.size : start], data[start:end], data[end:])


def decode(data: bytes, *, for_replay: bool = False) -> Iterator[Event]:
    """The events in a batch's `data`, in order. Those from READ on are only `for_replay`."""
    shift, ticks, numbers, text = unpack(data)
    flag, first_hidden = 1 << (shift - 1), len(Kind) if for_replay else Kind.READ
    codes = struct.unpack(f"<{len(numbers) // 4}i", numbers)
    details = iter(json.loads(text))
    begin = 0
    for end, time, stamp in _TICK.iter_unpack(ticks):
        for code in codes[begin:end]:
            number = code % flag
            detail = next(details, ()) if Kind.FAILED <= number <= Kind.READ else None
            if number < first_hidden:
                place = time, stamp, code >> shift if code >= 0 else None, bool(code & flag)
                yield from _expand(_KINDS[number], place, detail)
        begin = end


def _expand(
    kind: Kind, place: tuple[float, float, int | None, bool], detail: Any
) -> tuple[Event, ...]:
    if kind is Kind.RAN:
        return Event(Kind.STARTED, *place), Event(Kind.SUCCEEDED, *place)
    if kind is Kind.FAILED:
        return (Event(kind, *place, Cause(*detail)),)
    return (Event(kind, *place, None, *(detail or ())),)
