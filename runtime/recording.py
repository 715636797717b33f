"""What a run puts into its record, and where the record goes."""

import itertools
import platform
import time
from collections import deque
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path

from sapwood.core.clock import Clock
from sapwood.core.events import GATHER_PERIOD
from sapwood.core.records import Channel, Recorder
from sapwood.core.tasks import RunContext
from sapwood.drivers.rig import Rig
from sapwood.runtime.checked import Mission, bad_option
from sapwood.runtime.messages import log_message, messages, state_message
from sapwood.runtime.report import Trial, plain

EVENTS = Channel("/tree/events", encoding="sapwood-events")
STATE_PERIOD = 0.05
"""Seconds between the recorded states of each device."""
KEPT_LINES = 100_000
"""Of the log, a report has this many lines from the end. The record has them all."""


def open_record(mission: Mission, out: Path, seed: int, *, simulated: bool) -> Recorder:
    """Begin a record that stands alone, under a name that no other file has."""
    about = {
        "mission": mission.name,
        "simulated": simulated,
        "seed": seed,
        "params": plain(dict(mission.plan.params)),
        "started": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
        "versions": {"sapwood": version("sapwood"), "python": platform.python_version()},
    }
    stem = f"{mission.name}-{time.strftime('%Y%m%d-%H%M%S')}" + f"-seed{seed}" * simulated
    make_folder(out, "--out")
    for suffix in itertools.chain([""], (f"-{n}" for n in itertools.count(2))):
        try:
            recorder = Recorder(out.absolute() / f"{stem}{suffix}.mcap", about)
            break
        except FileExistsError:
            continue
        except OSError as error:
            raise _unwritable(out, "--out", error) from None
    nodes = [
        {
            "id": node.id,
            "label": node.label,
            "position": str(node.position),
            "children": [[role, child.id] for role, child in node.branches()],
        }
        for node in mission.plan.root.walk()
    ]
    recorder.describe("tree", {"nodes": nodes})
    cell = [mission.cell.path] if mission.cell else []
    scene = [mission.scene.document.path] if mission.scene and mission.scene.document else []
    for path in (*mission.file.files, *cell, *scene):
        recorder.attach(str(path), "text/plain", path.read_bytes())
    return recorder


def make_folder(folder: Path, option: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(folder, option, error) from None


def _unwritable(folder: Path, option: str, error: OSError) -> Exception:
    cause = f"cannot write in '{folder}': {error.strerror}"
    return bad_option(f"{option} {folder}", cause, "Choose a folder that you can write in.")


class Recording:
    """Hands a run's events, log and device states to its recorder. Times count from the start."""

    def __init__(self, recorder: Recorder, context: RunContext, rig: Rig) -> None:
        self.recorder = recorder
        self._context = context
        self._clock: Clock = context.clock
        self._began = context.clock.stamp
        self._next_state = 0.0
        self.new_log: list[str] = []
        """The lines that were logged in this tick."""
        self._log: deque[str] = deque(maxlen=KEPT_LINES)
        self._logged = 0
        self._rig = rig

    def tick(self, gather: float = GATHER_PERIOD) -> None:
        write, elapsed = self.recorder.write, self._clock.stamp - self._began
        self.new_log = self._context.logs.copy()
        self._context.logs.clear()
        self._log += self.new_log
        self._logged += len(self.new_log)
        if batch := self._context.events.drain(self._clock, gather):
            write(EVENTS, elapsed, batch.data)
            found = [log_message(line, elapsed) for line in self.new_log]
            for topic, value in batch.attachments:
                found += messages(topic, value, elapsed)
            for channel, payload in found:
                write(channel, elapsed, payload)
        if elapsed >= self._next_state:
            self._next_state = elapsed + STATE_PERIOD - self._clock.period / 2
            for name, state in self._rig.states().items():
                values = {entry.name: getattr(state, entry.name) for entry in fields(state)}
                channel, payload = state_message(name, values)
                write(channel, elapsed, payload)

    def log(self) -> list[str]:
        earlier = self._logged - len(self._log)
        return [f"({earlier} earlier lines are in the record)"] * bool(earlier) + [*self._log]

    def finish(self, trial: Trial) -> list[str]:
        """End the record with the run's result. Returns what is missing from it."""
        self.tick(gather=0.0)
        self.recorder.describe("result", trial.to_json() | {"log": self._logged})
        self.recorder.close()
        return [self.recorder.fault] if self.recorder.fault else []
