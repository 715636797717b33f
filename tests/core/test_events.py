import math
import struct

import pytest

from sapwood.core.clock import Clock
from sapwood.core.events import INNER, NODE_SHIFT, Cause, Event, EventBuffer, Kind, decode


def test_a_batch_of_several_ticks_decodes_with_each_tick_s_time():
    buffer, cause = EventBuffer(), Cause(7, "trop loin: 5 µm", "unreachable")
    buffer.codes += [70_000 << NODE_SHIFT, 7 << NODE_SHIFT | INNER | Kind.RAN]
    buffer.mark(Clock(now=1.0, stamp=5.0))
    buffer.mark(Clock(now=1.5, stamp=5.5))
    buffer.note(Kind.METRIC, "gap", math.inf)
    buffer.codes.append(70_000 << NODE_SHIFT | Kind.FAILED)
    buffer.details.append(cause)
    assert list(decode(buffer.drain(Clock(now=2.0, stamp=6.0)).data)) == [
        Event(Kind.STARTED, 1.0, 5.0, 70_000),
        Event(Kind.STARTED, 1.0, 5.0, 7, inner=True),
        Event(Kind.SUCCEEDED, 1.0, 5.0, 7, inner=True),
        Event(Kind.METRIC, 2.0, 6.0, text="gap", value=math.inf),
        Event(Kind.FAILED, 2.0, 6.0, 70_000, cause=cause),
    ]
    assert buffer.drain(Clock()) is None


def test_values_that_are_not_plain_are_attached():
    buffer, scan = EventBuffer(), object()
    buffer.note(Kind.PUBLISHED, "scan", scan)
    buffer.note(Kind.RETURNED, "result/sense", [scan], node=0)
    batch = buffer.drain(Clock())
    assert batch.attachments == [("scan", scan), ("result/sense", [scan])]
    assert [(event.node, event.attachment) for event in decode(batch.data)] == [(None, 0), (0, 1)]


def test_an_unknown_format_is_refused():
    with pytest.raises(ValueError, match="format 99"):
        list(decode(struct.pack("<HII", 99, 0, 0) + b"[]"))


def test_starts_and_ends_are_gathered_with_their_own_times_but_a_log_goes_at_once():
    clock, buffer, batches = Clock(), EventBuffer(), []
    for tick in range(15):
        if tick < 3:
            buffer.codes.append(Kind.STARTED)
        if tick == 12:
            buffer.note(Kind.LOG, "now")
        buffer.mark(clock)
        if batch := buffer.drain(clock, gather=9.5 * clock.period):
            batches.append((tick, [round(e.time / clock.period) for e in decode(batch.data)]))
        clock.advance(clock.stamp + clock.period)
    assert batches == [(0, [0]), (10, [1, 2]), (12, [12])]
