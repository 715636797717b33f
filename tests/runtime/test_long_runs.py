import gc
import os
import sys
import threading

import pytest
from mcap.reader import make_reader
from mcap.records import ChunkIndex

from sapwood.runtime import recording
from sapwood.runtime.priority import undisturbed
from support.runs import recorded, simulate


def test_a_report_keeps_the_end_of_a_long_log_and_the_record_all_of_it(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "KEPT_LINES", 2)
    trial = simulate(tmp_path, "tree: {log: 'line {iteration}', repeat: 250}")
    assert trial.log == ["(248 earlier lines are in the record)", "line 248", "line 249"]
    assert len(recorded(trial.record, "/log")) == 250


def test_a_records_index_is_in_the_file_and_not_in_memory(tmp_path):
    held = []

    def count(session):
        session._recording.recorder._closing.wait(0.3)  # For the writer to end a chunk.
        held.append(sum(type(thing) is ChunkIndex for thing in gc.get_objects()))

    mission = "tree: {sequence: [{log: a}, {wait: 10 ms}], repeat: 3}"
    trial = simulate(tmp_path, mission, options={"watchers": [count]})
    assert held[-1] <= held[0]
    with trial.record.open("rb") as file:
        assert len(make_reader(file).get_summary().chunk_indexes) > 1


@pytest.mark.skipif(sys.platform != "linux", reason="priorities are asked for on Linux only")
def test_priorities_are_given_back():
    def priority(thread):
        return os.sched_getparam(thread).sched_priority, os.sched_getaffinity(thread)

    done = threading.Event()
    (helper := threading.Thread(target=done.wait, daemon=True)).start()
    before = priority(0), priority(helper.native_id)
    with undisturbed(urgent=True) as granted:
        assert (priority(0)[0] > priority(helper.native_id)[0]) == granted
    assert (priority(0), priority(helper.native_id)) == before
    done.set()
