"""The 2F-85. A thread talks to the URCap, so nothing on the tick waits for it.

The gripper has no watchdog, and finishes whatever it is sent. So it is only ever sent a target a
short way ahead, which moves on while the tick loop is alive. If the host or the link is lost, the
fingers stop there.
"""

from __future__ import annotations

import contextlib
import math
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from sapwood.core.errors import DeviceFault
from sapwood.core.units import Duration
from sapwood.core.validation import Spec
from sapwood.drivers.cell import GripperSpec
from sapwood.drivers.interfaces import GripperDriver, GripperState
from sapwood.drivers.registry import DeviceSetup
from sapwood.drivers.robotiq.urcap import PORT, Status, Urcap

PERIOD = 0.02
"""Seconds between readings."""
LEAD = 0.3
"""Seconds of travel by which the target is ahead of the fingers."""
SETTLING = 0.06
"""Seconds after a command in which the registers may still describe the one before."""
CLOSED = 255

FAULTS = {
    0x08: "it is too hot",
    0x09: "it has lost touch with the controller",
    0x0A: "its supply voltage is too low",
    0x0B: "it is making an automatic release",
    0x0C: "it has an internal fault",
    0x0D: "its activation was obstructed",
    0x0E: "it drew too much current",
    0x0F: "it has made an automatic release",
}
ACTIVATE = "Take out what it holds and activate it on the pendant, which moves the fingers."


@dataclass(slots=True, eq=False)
class _Command:
    """In the gripper's own counts."""

    goal: int
    speed: int
    force: int
    lead: int
    squeeze: bool
    target: int | None = None
    sent: float = math.inf
    finished: bool = False


class RobotiqGripper(GripperDriver):
    """Reached at its own `host`, or else at that of its arm. Connecting sends it no command."""

    class Options(Spec):
        open_position: Annotated[int, Field(ge=0, le=50)] = 3
        closed_position: Annotated[int, Field(ge=150, le=255)] = 228
        """What the gripper reads when it is fully open, and when its pads touch."""
        watchdog: Annotated[Duration, Field(ge=0.05, le=2)] = 0.2
        """Moving fingers stop, for good, when the tick loop has been silent for this long."""
        state_timeout: Annotated[Duration, Field(ge=0.05, le=2)] = 0.4
        """A state that is missing or frozen for this long is a fault."""

    def __init__(self, setup: DeviceSetup) -> None:
        assert isinstance(setup.spec, GripperSpec)
        self._name, self._model = setup.name, setup.spec.description
        self._host = setup.host or getattr(setup.parent, "host", None)
        self._options = options = self.Options.model_validate(setup.spec.options)
        self._per_count = self._model.stroke / (options.closed_position - options.open_position)
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None
        self._fault: DeviceFault | None = DeviceFault(self._name, "it is not open")
        self._command: _Command | None = None
        self._reading: tuple[GripperState, _Command | None] = (GripperState(0, 0, False), None)
        """The newest state, and the command that it takes into account."""
        self._beat = 0.0

    def open(self) -> None:
        if not self._host:
            fix = "Give its arm a `host:` in the cell: the address of the UR controller."
            raise DeviceFault(self._name, "no host is set", fix)
        self.close()
        with contextlib.ExitStack() as undo:
            try:
                urcap = undo.enter_context(
                    contextlib.closing(Urcap(self._host, self._options.state_timeout))
                )
                status = self._checked(urcap.status())
            except (OSError, ValueError) as error:
                raise DeviceFault(
                    self._name,
                    f"no Robotiq gripper answers at {self._host} on port {PORT}: {error}",
                    "Check `host:`, that the Robotiq URCap is installed, and the gripper's cable.",
                ) from error
            undo.pop_all()
        self._fault = self._command = None
        self._reading = GripperState(time.monotonic(), self._width(status), False), None
        self._thread = threading.Thread(target=self._run, args=(urcap, status), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._fault = self._fault or DeviceFault(self._name, "it is closed")
        self._wake.set()
        if self._thread is not None:
            self._thread.join(2 * self._options.state_timeout)

    def about(self) -> Mapping[str, str]:
        return {"model": "Robotiq 2F-85", "link": f"URCap at {self._host}"}

    def heartbeat(self) -> None:
        self._beat = time.monotonic()

    def read(self) -> GripperState:
        if self._fault:
            raise self._fault
        state, command = self._reading
        return GripperState(state.stamp, state.width, state.moving or command is not self._command)

    def move(self, width: float, speed: float) -> None:
        self._check(width, speed)
        goal = self._options.closed_position - round(width / self._per_count)
        self._begin(max(goal, self._options.open_position), speed, 0, squeeze=False)

    def grasp(self, force: float, speed: float) -> None:
        self._check(force, speed)
        count = _count(force, self._model.min_force, self._model.max_force)
        self._begin(CLOSED, speed, count, squeeze=True)

    def halt(self) -> None:
        self._command = None
        self._wake.set()

    def _check(self, *values: float) -> None:
        if self._fault:
            raise self._fault
        if not all(math.isfinite(value) and value >= 0 for value in values):
            self.halt()
            raise DeviceFault(self._name, f"{values} is not a valid command")

    def _begin(self, goal: int, speed: float, force: int, *, squeeze: bool) -> None:
        slowest, fastest = self._model.min_speed, self._model.max_speed
        lead = round(LEAD * min(max(speed, slowest), fastest) / self._per_count)
        self.heartbeat()
        self._command = _Command(goal, _count(speed, slowest, fastest), force, lead, squeeze)
        self._wake.set()

    def _width(self, status: Status) -> float:
        width = (self._options.closed_position - status.position) * self._per_count
        return min(max(width, 0.0), self._model.stroke)

    def _checked(self, status: Status) -> Status:
        if status.fault in FAULTS:
            raise DeviceFault(self._name, FAULTS[status.fault], f"Remove the cause. {ACTIVATE}")
        if not status.activated:
            raise DeviceFault(self._name, "it is not activated", ACTIVATE)
        return status

    def _run(self, urcap: Urcap, status: Status) -> None:
        active: _Command | None = None
        changed = halted = -math.inf
        try:
            while not self._fault:
                command, now = self._command, time.monotonic()
                if command is not active:
                    changed = now
                    if command is None and active and not active.finished:
                        urcap.stop()
                        halted = now
                    active = command
                if active and not active.finished:
                    self._watch(now - changed)
                    self._advance(urcap, active, status)
                before, stamp = status, time.monotonic()
                status = self._checked(urcap.status())
                if status.position != before.position:
                    changed = stamp
                if active and not active.finished:
                    self._finish(urcap, active, status, stamp)
                coasting = changed >= halted and stamp - changed < SETTLING
                moving = not active.finished if active else coasting and stamp - halted < 1
                self._reading = GripperState(stamp, self._width(status), moving), active
                self._wake.wait(PERIOD)
                self._wake.clear()
        except DeviceFault as fault:
            self._fault = fault
        except (OSError, ValueError) as error:
            fix = "Check the cables and the controller, then start again."
            self._fault = DeviceFault(self._name, f"the link to the URCap failed: {error}", fix)
        finally:
            with contextlib.suppress(OSError, ValueError):
                if active and not active.finished:
                    urcap.stop()
            urcap.close()

    def _watch(self, unchanged: float) -> None:
        if (silence := time.monotonic() - self._beat) > self._options.watchdog:
            cause = f"the watchdog stopped the fingers after {silence:.2f} s without a heartbeat"
            raise DeviceFault(self._name, cause, "Find what held up the tick.")
        if unchanged > self._options.state_timeout + 2 * SETTLING:
            cause = "its state is frozen: the fingers should move, but read the same"
            raise DeviceFault(self._name, cause, "Check the gripper's cable.")

    def _advance(self, urcap: Urcap, command: _Command, status: Status) -> None:
        """Move the target on, once the fingers have covered a third of the way to it."""
        here = status.position
        target = min(max(command.goal, here - command.lead), here + command.lead)
        if target >= self._options.closed_position:
            target = command.goal
        if command.target is None or (
            target != command.target
            and (target == command.goal or abs(target - command.target) > command.lead / 3)
        ):
            urcap.go(target, command.speed, command.force)
            command.target, command.sent = target, time.monotonic()

    def _finish(self, urcap: Urcap, command: _Command, status: Status, stamp: float) -> None:
        if status.request != command.target or stamp - command.sent < SETTLING:
            return
        stalled = status.motion in (1, 2)
        if stalled and command.squeeze and command.target != CLOSED:
            # Should the part slip out, the fingers then close, which shows that it has gone.
            urcap.go(CLOSED, command.speed, command.force)
        command.finished = stalled or (status.motion == 3 and command.target == command.goal)


def _count(value: float, low: float, high: float) -> int:
    return round(255 * min(max((value - low) / (high - low), 0.0), 1.0))
