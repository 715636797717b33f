"""What happened in a run, gathered cheaply during a tick and packed for the record.

An event is one integer: a node's id, shifted, plus its kind. The few that need more put one entry
in a list of details, in the same order. A packed batch is a header, the ticks, the integers and
the details as JSON, and can be decoded without any other batch.
"""

from __future__ import annotations

import json
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from sapwood.core.clock import Clock

FORMAT_VERSION = 1
NODE_SHIFT = 5
GATHER_PERIOD = 0.1
"""Seconds for which a record gathers starts and ends. An event with a detail goes at once."""
INNER = 16
"""Set on the events of one attempt of a node, inside its modifiers."""

_HEADER = struct.Struct("<HII")  # version, ticks, events
_TICK = struct.Struct("<Idd")  # events up to the end of the tick, mission time, stamp


class Kind(IntEnum):
    """The kinds of event. Those from FAILED on have a detail."""

    STARTED = 0
    SUCCEEDED = 1
    STOPPED = 2
    RAN = 3
    """STARTED and SUCCEEDED in one, and decoded as those two."""
    FAILED = 4
    RETURNED = 5
    ERROR = 6
    SKIPPED = 7
    LOG = 8
    METRIC = 9
    PUBLISHED = 10
    HELD = 11
    RESUMED = 12
    STOP_REQUESTED = 13


class Cause(NamedTuple):
    """Why a node failed. `node` is the id of the node at which the failure began."""

    node: int
    reason: str
    code: str


@dataclass(frozen=True, slots=True)
class Event:
    """One decoded event.

    `node` is None from LOG on, and for an error outside the tree. A node with modifiers has
    events as a whole, and `inner` ones for each attempt. `text` is a log line, a metric's name, a
    topic, or the reason for an error, hold or stop. `value` is a metric or a skill's result,
    unless that is more than a number or text: then `attachment` is its index in the batch.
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

    def __init__(self) -> None:
        self.codes: list[int] = []
        self.details: list[object] = []
        self.marked = 0
        self._ticks: list[bytes] = []
        self._drained_at = -math.inf
        self._attachments: list[tuple[str, object]] = []

    def note(self, kind: Kind, text: str = "", value: object = None, node: int = -1) -> None:
        """Add an event that has a text, a value or both."""
        self.codes.append((node << NODE_SHIFT) | kind)
        if kind is not Kind.PUBLISHED and (value is None or isinstance(value, str | int | float)):
            self.details.append((text, value, None))
        else:
            self.details.append((text, None, len(self._attachments)))
            self._attachments.append((text, value))

    def mark(self, clock: Clock) -> None:
        """Close a tick: the events since the last mark happened at this time."""
        if len(self.codes) != self.marked:
            self.marked = len(self.codes)
            self._ticks.append(_TICK.pack(self.marked, clock.now, clock.stamp))

    def drain(self, clock: Clock, gather: float = 0.0) -> Batch | None:
        """Take all that has happened since the last batch, or None if nothing has.

        Events with no detail are left until `gather` seconds after the last batch.
        """
        if not self.codes or (not self.details and clock.stamp < self._drained_at + gather):
            return None
        self._drained_at = clock.stamp if gather else -math.inf
        self.mark(clock)
        parts = (
            _HEADER.pack(FORMAT_VERSION, len(self._ticks), self.marked),
            *self._ticks,
            struct.Struct(f"<{self.marked}i").pack(*self.codes),
            json.dumps(self.details).encode() if self.details else b"[]",
        )
        batch = Batch(b"".join(parts), self._attachments.copy())
        self.clear()
        return batch

    def clear(self) -> None:
        """Forget all events."""
        self.marked = 0
        for entries in (self.codes, self.details, self._ticks, self._attachments):
            entries.clear()


def decode(data: bytes) -> Iterator[Event]:
    """The events in a batch's `data`, in order."""
    version, ticks, count = _HEADER.unpack_from(data)
    if version != FORMAT_VERSION:
        raise ValueError(f"these events have format {version}, and only {FORMAT_VERSION} is known")
    codes_at = _HEADER.size + ticks * _TICK.size
    codes = struct.unpack_from(f"<{count}i", data, codes_at)
    details = iter(json.loads(data[codes_at + 4 * count :]))
    begin = 0
    for end, time, stamp in _TICK.iter_unpack(data[_HEADER.size : codes_at]):
        for code in codes[begin:end]:
            yield from _expand(code, time, stamp, details)
        begin = end


def _expand(code: int, time: float, stamp: float, details: Iterator[Any]) -> Iterator[Event]:
    kind, inner = Kind(code % INNER), bool(code & INNER)
    node = code >> NODE_SHIFT if code >= 0 else None
    if kind is Kind.RAN:
        yield Event(Kind.STARTED, time, stamp, node, inner)
        yield Event(Kind.SUCCEEDED, time, stamp, node, inner)
    elif kind is Kind.FAILED:
        yield Event(kind, time, stamp, node, inner, Cause(*next(details)))
    elif kind > Kind.FAILED:
        yield Event(kind, time, stamp, node, inner, None, *next(details))
    else:
        yield Event(kind, time, stamp, node, inner)
