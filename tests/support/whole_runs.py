"""The real `sapwood` command against stand-ins, with an operator at its standard input."""

import json
import os
import queue
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

from sapwood.drivers.standins.harness import StandIn
from sapwood.drivers.standins.ur import UR
from sapwood.runtime.checked import locate
from support.runs import COMMAND

PATIENCE = 120.0
"""Seconds. Enough to compile everything on a busy machine."""

SWINGING = """
cell: cells/ur5e_machine.yaml
tree:
  sequence:
    - set_output: {output: running}
    - log: begun
    - move_to: {target: {joints: [60 deg, -100 deg, 110 deg, -100 deg, -90 deg, 0]}, speed: 10 cm/s}
  finally: {move_to: {target: home}}
"""
NICENESS = -6
"""Four times the share of other processes, which leaves enough for the tests that run alongside."""


def favour(pid):
    """Put a process that leads a session before the machine's other load, where that is allowed."""
    with suppress(OSError):
        Path(f"/proc/{pid}/autogroup").write_text(str(NICENESS))
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            os.setpriority(os.PRIO_PROCESS, int(thread.name), NICENESS)


def standin(controller, **settings):
    robot = StandIn(controller, **settings)
    favour(robot.pid)
    return robot


def ur(cell, scene=None, **settings):
    """The UR stand-in, for a shipped cell or a path."""
    scene = scene and str(locate(scene, "scene"))
    settings = {"unlock_delay": 0.3} | settings
    return standin(UR, cell=str(locate(cell, "cell")), scene=scene, **settings)


def changed_cell(folder, name, old, new):
    text = locate(name, "cell").read_text()
    assert old in text
    (folder / "cell.yaml").write_text(text.replace(old, new))
    return folder / "cell.yaml"


def until_moving(robot, speed=0.05):
    deadline = time.monotonic() + PATIENCE
    while (truth := robot.truth()).speed < speed:
        assert time.monotonic() < deadline, "it never moved"
        time.sleep(0.01)
    return truth


class Command:
    """A running command. Keywords are environment variables."""

    def __init__(self, folder, *arguments, **environment):
        self.process = subprocess.Popen(
            [*COMMAND, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            cwd=folder,
            env=os.environ | environment,
            start_new_session=True,
        )
        favour(self.process.pid)
        self.said = []
        self._lines = queue.SimpleQueue()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self._listener.join(5)
        with suppress(BrokenPipeError), self.process:
            pass

    def hear(self, *words):
        """The next line of standard error that has any of these, or None if the command ends."""
        while (line := self._lines.get(timeout=PATIENCE)) is not None:
            if any(word in line for word in words):
                return line
        return None

    def expect(self, words):
        assert self.hear(words), f"no {words!r} in {self.said}, then {self.output()}"

    def type(self, line):
        with suppress(BrokenPipeError):
            print(line, file=self.process.stdin, flush=True)

    def output(self):
        """Its exit status and standard output."""
        return self.process.wait(PATIENCE), self.process.stdout.read()

    def trial(self):
        """Its exit status and its one trial. Standard output must be JSON and nothing else."""
        status, output = self.output()
        assert output, self.said
        return status, json.loads(output)["trials"][0]

    def _listen(self):
        for line in self.process.stderr:
            self.said.append(line)
            self._lines.put(line)
        self._lines.put(None)


def run(folder, mission, *arguments, **environment):
    return Command(folder, "run", mission, "--json", *arguments, **environment)
