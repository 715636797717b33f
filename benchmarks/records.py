"""What recording costs, and how fast a one-hour record opens.

    python benchmarks/records.py [--trials N] [--hour-only | --cost-only] [MISSION ...]

The cost is CPU time: that of the writing thread, and of every call that the run makes for the
record's sake, over that of the rest of the trial. Two runs, with and without, would differ by more
from noise. The hour is a mission of short steps with the shipped cell's states and poses, and two
camera images a second.
"""

import argparse
import os
import shutil
import tempfile
import threading
import time
import tracemalloc
from collections import Counter
from functools import wraps
from pathlib import Path

for pool in ("OMP", "OPENBLAS", "NUMBA"):
    os.environ[f"{pool}_NUM_THREADS"] = "1"

from sapwood.core import events, records  # noqa: E402
from sapwood.core.mcap_file import McapFile  # noqa: E402
from sapwood.core.record_reader import EVENTS, Record  # noqa: E402
from sapwood.runtime import recording, scenery, session, simulation  # noqa: E402
from sapwood.runtime.api import replay, sim  # noqa: E402

HOUR = """
tree:
  - set: {n: 0}
  - {sequence: [{set: {n: =n + 1}}, {log: "part {n}"}, {wait: 0.5 s}], repeat: 7190}
"""
spent, calls, inside = Counter(), Counter(), threading.local()


def count(owner, name, account):
    function = getattr(owner, name)

    @wraps(function)
    def counted(*arguments, **keywords):
        if getattr(inside, "now", False):
            return function(*arguments, **keywords)
        inside.now, began = True, time.thread_time()
        try:
            return function(*arguments, **keywords)
        finally:
            spent[account] += time.thread_time() - began
            calls[account] += 1
            inside.now = False

    setattr(owner, name, counted)


def cost(missions, trials, folder):
    count(records.Recorder, "_work", "thread")
    for owner, names in {
        simulation: ["open_record"],
        session: ["event_buffer"],
        scenery.Scenery: ["__init__"],
        recording.Recording: ["__init__", "tick", "finish"],
        events.EventBuffer: ["note", "called", "assigned", "returned", "read", "mark"],
    }.items():
        for name in names:
            count(owner, name, "run")
    print("mission                trials     CPU  in the run  thread   cost          size")
    count(idle := type("Idle", (), {"tick": lambda _: None}), "tick", "timing")
    for mission in missions:
        sim(mission, out=folder, time_limit=3)  # Warms up.
        spent.clear()
        calls.clear()
        began = time.process_time()
        done = [
            sim(mission, seed=seed, out=folder, watchers=[idle.tick]).trials[0]
            for seed in range(trials)
        ]
        rest = time.process_time() - began - spent.total()
        stopwatch = spent.pop("timing") / calls["timing"]  # What it adds to a call, inside and out.
        spent["run"] -= stopwatch * calls["run"]
        rest -= stopwatch * (calls["run"] + calls["timing"])
        rate = sum(t.record.stat().st_size for t in done) / sum(t.mission_time for t in done)
        shares = f"{spent['run'] / rest:>12.1%}{spent['thread'] / rest:>8.1%}"
        print(
            f"{mission:<22}{trials:>7}{rest:>6.1f} s{shares}{spent.total() / rest:>7.1%}"
            f"{rate * 60 / 1e6:>7.1f} MB/min",
            flush=True,
        )


def make_hour(folder):
    """The events of a real hour, and a real trial's other messages again and again."""
    (folder / "hour.yaml").write_text(HOUR)
    tree = Record(sim(folder / "hour.yaml", out=folder, time_limit=4000).trials[0].record)
    robot = Record(sim("pick_and_place", out=folder, time_limit=3).trials[0].record)
    often = [topic for topic in robot.topics if topic.startswith(("/devices", "/tf"))]
    samples = {topic: [data for _, data in robot.messages(topic)] for topic in often}
    image = robot.latest("/camera/wrist/colour")[1]
    file, ids = McapFile(folder / "hour.mcap"), {}

    def add(source, topic, at, data):
        if topic not in ids:
            ids[topic] = file.add_channel(topic, "json", source.topics[topic], "{}")
        file.add_message(ids[topic], round(at * 1e9), data)

    for name in ("sapwood", "tree", "language", "clock"):
        file.add_metadata(name, tree.metadata(name))
    for name, text in tree.files.items():
        file.add_attachment(name, "text/plain", text.encode())
    add(robot, "/scene/bodies", 0, robot.latest("/scene/bodies")[1])
    for quarter in range(4 * 3600):  # In chunks as on hardware, four times a second.
        start = quarter / 4
        for topic in (EVENTS, "/log", "/tree/state"):
            for at, data in tree.messages(topic, start, start + 0.2499):
                add(tree, topic, at, data)
        file.flush()
        for tick in range(5 * quarter, 5 * quarter + 5):
            for topic, found in samples.items():
                add(robot, topic, tick / 20, found[tick % len(found)])
        file.flush()
        if quarter % 2:
            add(robot, "/camera/wrist/colour", start, image)
            file.flush()
    file.add_metadata("result", tree.result)
    file.finish()
    file.close()
    return folder / "hour.mcap"


def timed(action):
    began = time.process_time()
    return action(), time.process_time() - began


def hour(folder):
    whole = make_hour(folder)
    cut = Path(shutil.copy(whole, folder / "cut.mcap"))
    os.truncate(cut, int(0.9 * cut.stat().st_size))
    for name, path in (("whole", whole), ("cut off", cut)):
        record, opening = timed(lambda path=path: Record(path))

        def scrub(record=record):
            for at in range(100, 3100, 150):
                assert record.state(at).variables[None]["n"] == 2 * at + 1
                assert record.body_poses(at)
                assert record.sighting("/camera/wrist/colour", at)

        print(
            f"{name}: {path.stat().st_size / 1e6:.0f} MB and {record.end:.0f} s open in "
            f"{opening:.2f} s of CPU; any moment then takes {timed(scrub)[1] * 50:.0f} ms"
        )
    tracemalloc.start()
    Record(whole)
    print(f"opening takes {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB of memory")
    tracemalloc.stop()
    replayed, seconds = timed(lambda: replay(whole))
    print(f"replay takes {seconds:.1f} s: {replayed}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "missions", nargs="*", default=["pick_and_place", "hang_mug", "tend_machine"]
    )
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--hour-only", action="store_true")
    parser.add_argument("--cost-only", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not options.cost_only:
            hour(Path(folder))
        if not options.hour_only:
            cost(options.missions, options.trials, folder)


if __name__ == "__main__":
    main()
