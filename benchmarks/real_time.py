"""How steadily a run ticks at 100 Hz while it senses, plans, picks, places and records.

    python benchmarks/real_time.py [SECONDS]

The arm and gripper go through ur-rtde to the UR stand-in, whose simulator also serves the wrist
camera. Two empty loops tick beside the run, to show what the machine itself allows. A probe on each
core, at a priority above the run's, notes when that core stood still, as a virtual machine's do.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from sapwood.drivers import registry
from sapwood.drivers.standins.harness import StandIn
from sapwood.drivers.standins.ur_cameras import UR_WITH_CAMERAS
from sapwood.runtime import api
from sapwood.runtime.checked import locate
from sapwood.runtime.priority import TICK_PRIORITY, undisturbed
from sapwood.runtime.real_time import RealTime

PERIOD = 0.01
PROBE_PERIOD = 0.002
MISSION = """
include: [library/pick_place.yaml]
params: {seconds: {type: duration}}
tree:
  - set: {tried: 0, placed: 0}
  - until: now() > seconds
    sequence:
      - set: {tried: =tried + 1}
      - open_gripper
      - optional: true
        sequence:
          - move_to: {target: look}
          - set_output: {output: clamp}
          - wait: 0.5 s
          - set_output: {output: clamp, value: false}
          - survey:
            as: seen
          - check: len(seen.objects) > 0 and len(seen.containers) > 0
          - pick_up: {part: "=seen.objects[0]"}
          - put_in: {bin: "=seen.containers[0]"}
          - set: {placed: =placed + 1}
      - metric: {tried: =tried, placed: =placed}
"""
NEW_PART = "events:\n  - {when: {clamp: true}, show: part}\n"


class Operator:
    """Confirms, notes when each tick began and ended, and counts what is loaded after the start."""

    def __init__(self, start_others) -> None:
        self.began, self.sent, self.compiled, self.holds = [], [], 0, 0
        self._start_others = start_others

    def confirm(self, _) -> bool:
        from numba.core import event

        operator = self

        class Compilations(event.Listener):
            def on_start(self, _) -> None:
                operator.compiled += 1

            def on_end(self, _) -> None:
                pass

        event.register("numba:compiler_lock", Compilations())
        self._start_others()
        self._modules = set(sys.modules)
        return True

    def __call__(self, session) -> None:
        self.began.append(session.clock.stamp)
        self.sent.append(time.monotonic())
        if session.hold and not session.resuming:
            self.holds += 1
            session.acknowledge()
        if session.engine.result:
            self.imported = sorted(sys.modules.keys() - self._modules)


def empty_loop(urgent: bool, running, results) -> None:
    running.wait()
    stamps = []
    with undisturbed(urgent=urgent) as granted:
        pace = RealTime(PERIOD, watched=False)
        while running.is_set():
            stamps += [pace.next_stamp() for _ in range(100)]
    results.put((f"empty loop, {'real-time' if granted else 'ordinary'} priority", stamps))


def stall_probe(core: int, running, results) -> None:
    running.wait()
    stalls = []
    with suppress(OSError):
        os.sched_setaffinity(0, [core])
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(TICK_PRIORITY + 1))
        while running.is_set():
            for _ in range(500):
                before = time.monotonic()
                time.sleep(PROBE_PERIOD)
                if (after := time.monotonic()) - before > PERIOD / 2:
                    stalls.append((before, after))
    results.put(stalls)


def row(label: str, stamps: list[float], stalls: np.ndarray) -> None:
    gaps = np.diff(stamps) * 1000
    within = 100 * np.mean(gaps <= 1500 * PERIOD)
    figures = "".join(f"{ms:9.2f}" for ms in np.percentile(gaps, [50, 99, 99.9, 100]))
    late = np.array(stamps[1:])[gaps > 1500 * PERIOD, None]
    stalled = ((stalls[:, 0] < late) & (late - PERIOD / 2 < stalls[:, 1])).any(axis=1).sum()
    print(f"{label:34}{len(stamps):7}{within:10.3f}%{figures}{len(late):7}{stalled:12}")


def main(seconds: float) -> None:
    spawn = multiprocessing.get_context("spawn")
    running, results, probed = spawn.Event(), spawn.Queue(), spawn.Queue()
    cores = os.sched_getaffinity(0)
    for core in cores:
        spawn.Process(target=stall_probe, args=(core, running, probed), daemon=True).start()
    for urgent in (True, False):
        spawn.Process(target=empty_loop, args=(urgent, running, results), daemon=True).start()
    registry.SHIPPED["served"] = registry.Source("sapwood.drivers.standins.ur_cameras:ServedCamera")
    operator = Operator(running.set)
    with (
        tempfile.TemporaryDirectory() as out,
        tempfile.TemporaryDirectory(dir="/dev/shm") as shared,
    ):
        mission, cell, scene = (Path(out, f"{name}.yaml") for name in ("mission", "cell", "scene"))
        served = f"  wrist:\n    driver: served\n    options: {{folder: {shared}}}\n"
        mission.write_text(MISSION)
        cell.write_text(locate("ur5e_table", "cell").read_text().replace("  wrist:\n", served))
        scene.write_text(locate("parts_and_bin", "scene").read_text() + NEW_PART)
        files = {"cell": str(cell), "scene": str(scene), "folder": shared}
        with StandIn(UR_WITH_CAMERAS, cameras=["wrist"], **files) as robot:
            with suppress(OSError):  # A real controller does not share the computer's load.
                Path(f"/proc/{robot.pid}/autogroup").write_text("-10")
            os.environ["UR_HOST"] = robot.host
            params = {"seconds": seconds}
            (trial,) = api.run(mission, cell=cell, params=params, out=out, console=operator).trials
            running.clear()
            tripped = robot.truth().details["stopped"]
        if trial.record is None:
            sys.exit(trial.reason)
        size = trial.record.stat().st_size / 1e6
    stalls = np.array([stall for _ in cores for stall in probed.get()]).reshape(-1, 2)
    print(f"{'ms from tick to tick':34}{'ticks':>7}{'<= 15 ms':>11}", end="")
    print("".join(f"{title:>9}" for title in ("median", "99%", "99.9%", "longest")), end="")
    print(f"{'late':>7}{'in a stall':>12}")
    row("run, as ticks begin", operator.began, stalls)
    row("run, as commands have been sent", operator.sent, stalls)
    for _ in range(2):
        row(*results.get(), stalls)
    print(f"{trial.outcome} after {trial.mission_time:.0f} s", trial.reason or "", trial.metrics)
    print(f"watchdog tripped: {tripped}; holds: {operator.holds}; record: {size:.0f} MB")
    print(f"after connecting: {operator.compiled} compilations, imports {operator.imported}")
    load = [round(average, 1) for average in os.getloadavg()]
    print(f"{len(cores)} cores, {len(stalls)} stalls, load averages {load}")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 600.0)
