"""A compact index of a record's events, in which any moment is found by bisection.

Each event is a row, and belongs to a slot: a node's starts and ends, its inputs, a variable, the
log. Values stay in the record, and a row holds only their address.
"""

from __future__ import annotations

import json
import time
from bisect import bisect_left
from collections import Counter
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sapwood.core.events import Cause, Kind, Packed, unpack
from sapwood.core.record_reader import EVENTS, Record

WHOLE, ATTEMPTS, ERRORS, INPUTS, RESULTS = range(5)
SLOTS = 5
"""Each node has these. After the nodes' come the log's, and then one for each variable."""
ROW = np.dtype([("time", "f8"), ("node", "i4"), ("kind", "u1"), ("about", "i8")])
"""`about` is a failure's place in `causes`, or else the address of the event's detail."""
NOTES = (Kind.LOG, Kind.METRIC, Kind.HELD, Kind.RESUMED, Kind.STOP_REQUESTED)
LONGEST_TEXT = 5_000
"""Characters of a log line that are shown."""

_OWN_SLOTS = {Kind.ERROR: ERRORS, Kind.CALLED: INPUTS, Kind.RETURNED: RESULTS}
_NAMED = (Kind.FAILED, Kind.ASSIGNED, Kind.UNSET)
_TICK = np.dtype([("end", "<u4"), ("now", "<f8"), ("stamp", "<f8")])
_AT_ONCE = 200_000
"""Events that are indexed together."""
_LOW = 0xFFFFFFFF

Rows = NDArray[np.int64]


class History:
    """A tick that only repeats its neighbours, as a reactive node's tests do, is left out."""

    def __init__(self, record: Record) -> None:
        self.rows = np.empty(0, ROW)
        self.causes: list[Cause] = []
        self.log = (max(record.nodes) + 1) * SLOTS
        self.variables: dict[tuple[int, str], int] = {}
        """The slot of each, by its subtree's call (-1 for the top tree) and its name."""
        self.end = 0.0
        self.keys: Rows = np.empty(0, np.int64)
        """Each row's number with its slot above it, sorted."""
        self._record = record
        self._period = float(record.metadata("clock").get("period", 0.01))
        self._cause_numbers: dict[Cause, int] = {}
        self._counts: Counter[tuple[int, bool]] = Counter()
        self._written: list[float] = []
        self._details = lru_cache(maxsize=8)(self._read_details)
        self.detail = lru_cache(maxsize=1000)(self._read_detail)
        """An event's text and value, by its row."""

    def advance(self, seconds: float) -> bool:
        """Index what is new, for about that long at most. Returns whether none is left."""
        deadline, batches, count = time.monotonic() + seconds, [], 0
        start = self._written[-1] if self._written else 0.0
        unread = islice(self._record.messages(EVENTS, start), self._rank(len(self._written)), None)
        for self.end, data in unread:
            batches.append((self.end, unpack(data)))
            count += 50 + len(batches[-1][1].codes) // 4
            if count >= _AT_ONCE:
                self._add(batches)
                batches, count = [], 0
                if time.monotonic() > deadline:
                    return False
        if batches:
            self._add(batches)
        return True

    def last(self, slots: ArrayLike, row: int, back: int = 0) -> Rows:
        """In each slot, the last row up to a given one (or `back` before that), or else -1."""
        slots = np.asarray(slots, np.int64)
        if not len(self.keys):
            return np.full(slots.shape, -1)
        places = np.searchsorted(self.keys, (slots << 32) + row, "right") - 1 - back
        keys = self.keys[np.maximum(places, 0)]
        return np.where((places >= 0) & (keys >> 32 == slots), keys & _LOW, -1)

    def slot(self, slot: int, row: int = _LOW) -> Rows:
        """All of a slot's rows, up to a given one."""
        first, end = np.searchsorted(self.keys, [slot << 32, (slot << 32) + row + 1])
        return self.keys[first:end] & _LOW

    def count(self, cause: int) -> int:
        """How often a cause has arisen. A node fails as a whole, too, after its last attempt."""
        return self._counts[cause, True] or self._counts[cause, False]

    def _rank(self, count: int) -> int:
        """How many of the first `count` batches were written at the same time as the last."""
        return count and count - bisect_left(self._written, self._written[count - 1])

    def _read_detail(self, row: int) -> tuple[str, Any]:
        batch, place = divmod(int(self.rows["about"][row]), 1 << 32)
        text, value, *_ = self._details(batch)[place]
        return text[:LONGEST_TEXT], value

    def _read_details(self, batch: int) -> Any:
        found = self._record.messages(EVENTS, self._written[batch])
        _, data = next(islice(found, self._rank(batch + 1) - 1, None))
        return json.loads(unpack(data).details)

    def _add(self, batches: list[tuple[float, Packed]]) -> None:
        packed = [each for _, each in batches]
        codes = np.frombuffer(b"".join(each.codes for each in packed), "<i4")
        ticks = np.frombuffer(b"".join(each.ticks for each in packed), _TICK)
        sizes = np.array([len(each.codes) // 4 for each in packed])
        firsts = np.cumsum(sizes) - sizes
        ends = ticks["end"] + np.repeat(
            firsts, [len(each.ticks) // _TICK.itemsize for each in packed]
        )
        times = np.maximum(np.round(ticks["stamp"] - self._record.origin, 9), 0.0)
        flag = 1 << (packed[0].shift - 1)
        kinds, nodes = (codes % flag).astype(np.uint8), codes >> packed[0].shift

        detailed = np.flatnonzero((kinds >= Kind.FAILED) & (kinds <= Kind.READ))
        owners = np.searchsorted(firsts, detailed, "right") - 1
        places = np.arange(len(detailed)) - np.searchsorted(detailed, firsts)[owners]
        about = np.zeros(len(codes), np.int64)
        about[detailed] = (owners + len(self._written)) << 32 | places

        slots = np.where(kinds <= Kind.FAILED, nodes * SLOTS + (codes & flag > 0), -1)
        for kind, own in _OWN_SLOTS.items():
            slots[kinds == kind] = nodes[kinds == kind] * SLOTS + own
        slots[slots >= self.log] = -1
        slots[np.isin(kinds, NOTES)] = self.log
        parse = lru_cache(maxsize=1)(json.loads)
        named = np.isin(kinds[detailed], _NAMED)
        listed = (each[named].tolist() for each in (detailed, owners, places, nodes[detailed]))
        for index, owner, place, node in zip(*listed, strict=True):
            detail = parse(packed[owner].details)[place]
            if isinstance(detail[0], str):
                slots[index] = self.variables.setdefault(
                    (node, detail[0]), self.log + 1 + len(self.variables)
                )
            else:
                about[index] = self._number(Cause(*detail), node, bool(codes[index] & flag))

        kept = np.flatnonzero(slots >= 0)
        tick_of = np.repeat(np.arange(len(ticks)), np.diff(ends, prepend=0))[kept]
        news = ~self._repeats(codes[kept], about[kept], tick_of, times)
        kept, rows = kept[news], np.empty(news.sum(), ROW)
        rows["time"], rows["about"] = times[tick_of[news]], about[kept]
        rows["node"], rows["kind"] = nodes[kept], kinds[kept]
        keys = slots[kept].astype(np.int64) << 32 | len(self.rows) + np.arange(len(kept))
        self.keys = np.sort(np.concatenate([self.keys, np.sort(keys)]), kind="stable")
        self.rows = np.concatenate([self.rows.view(np.uint8), rows.view(np.uint8)]).view(ROW)
        self._written += [when for when, _ in batches]

    def _number(self, cause: Cause, node: int, inner: bool) -> int:
        number = self._cause_numbers.setdefault(cause, len(self.causes))
        if number == len(self.causes):
            self.causes.append(cause)
        if node == cause.node:
            self._counts[number, inner] += 1
        return number

    def _repeats(self, codes: Any, about: Rows, tick_of: Rows, times: Any) -> NDArray[np.bool_]:
        """The events of those ticks that are the same as the ticks just before and after."""
        counts = np.bincount(tick_of, minlength=len(times))
        earlier = np.maximum(np.arange(len(codes)) - counts[tick_of], 0)
        differs = (codes != codes[earlier]) | (about != about[earlier])
        same = np.bincount(tick_of[differs], minlength=len(times)) == 0
        same &= (np.diff(counts, prepend=-1) == 0) & (np.diff(times, prepend=0) < 2 * self._period)
        return np.asarray((same & np.append(same[1:], False))[tick_of])
