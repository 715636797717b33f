"""The process that holds the connection to a Franka Hand, for `FrankaHand`.

The hand does one thing at a time, and its `stop` also lets go. So a grasp is stopped only while
the fingers are seen to travel. What a grasp returns is not to be trusted: the width tells.
"""

from __future__ import annotations

import contextlib
import time
from typing import Any

import franky

from sapwood.drivers.franka.explain import explain
from sapwood.drivers.sidecar import Host, Message, serve

PERIOD = 0.005
"""Seconds. Reading the state also waits for the hand's next message."""
TRAVEL = 0.0002
"""Metres between two states, above which the fingers are not stalled."""
LEAST_STROKE = 0.01
"""Metres. A hand that reports less has not been homed."""
FINISH_TIMEOUT = 1.0
"""Seconds for the hand to answer a command that has been stopped."""


class HandWorker:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._hand = franky.Gripper(host.settings["host"])
        state = self._hand.state
        self._width, self._stroke = state.width, state.max_width
        if self._stroke < LEAST_STROKE:
            fix = "Empty the fingers and home it in Desk, under Settings, End Effector."
            raise host.fail("the hand has not been homed", fix)
        self._pending: Any = None
        self._grasping = False
        self._serial = 0
        stroke = f"{1000 * self._stroke:.1f} mm"
        host.report(about={"server version": str(self._hand.server_version), "stroke": stroke})

    def step(self) -> bool:
        """False once the driver has left and the fingers are at rest."""
        if self._pending is not None and self._pending.wait(0):
            self._collect()
        # Commands are taken only just after a state has arrived, so none is sent into a dead link.
        width = self._hand.state.width
        travelling, self._width = abs(width - self._width) > TRAVEL, width
        self._host.report(
            stamp=time.monotonic(), width=width, done=self._serial if self._pending is None else -1
        )
        wanted = self._host.wanted()
        command = wanted.get("command") if wanted else None
        if command is None and self._pending is not None and (travelling or not self._grasping):
            self._interrupt()
        if wanted and wanted.get("serial", 0) != self._serial:
            self._serial = wanted["serial"]
            if command is not None:
                self._start(command)
        return wanted is not None or self._pending is not None

    def _start(self, command: Message) -> None:
        if self._pending is not None:
            self._interrupt()
        self._grasping = "force" in command
        if self._grasping:
            # Any width counts as a grasp, since the hand lets go of what is outside the range.
            self._pending = self._hand.grasp_async(
                0.0, command["speed"], command["force"], self._stroke, self._stroke
            )
        else:
            width = min(command["width"], self._stroke)
            self._pending = self._hand.move_async(width, command["speed"])

    def _interrupt(self) -> None:
        with contextlib.suppress(franky.CommandException):
            self._hand.stop()
        if not self._pending.wait(FINISH_TIMEOUT):
            raise self._host.fail("the hand did not stop when told to", "Restart it in Desk.")
        self._collect()

    def _collect(self) -> None:
        """Fingers that are blocked or stopped end their command with an error, and are at rest."""
        pending, self._pending = self._pending, None
        with contextlib.suppress(franky.CommandException):
            pending.get()


def work(host: Host) -> None:
    try:
        worker = HandWorker(host)
        while worker.step():
            time.sleep(PERIOD)
    except Exception as error:
        host.fail(*explain(error, host.settings["host"]))
    finally:
        host.leave()


if __name__ == "__main__":
    serve(work)
