"""The control script on the robot, driven from a thread of the worker.

Any call into ur-rtde's control interface can block for minutes, so the worker's main thread,
which watches the robot, makes none. Three facts about the script shape this module:

- `speedJ` runs until it is replaced, whatever its time argument.
- Every command shares one register, and any write to it feeds the watchdog. A kick writes "no
  command", which would erase a `speedJ` that the script has not read yet.
- `speedStop` blocks while the arm brakes, and so starves the watchdog.

So a moving arm is fed with `speedJ` alone, and it brakes by a `speedJ` of zero.
"""

from __future__ import annotations

import contextlib
import math
import threading
import time
from collections.abc import Callable
from typing import Any

from sapwood.core.errors import DeviceFault
from sapwood.drivers.sidecar import Host, Message

STILL = [0.0] * 6
WATCHDOG_MARGIN = 0.05
"""Seconds by which the controller's watchdog is later than the worker's own."""
UNLOCK_TIMEOUT = 7.0
"""Seconds. A UR refuses to unlock a protective stop until five have passed."""
START_TIMEOUT = 3.0
"""Seconds for an uploaded script to begin."""
BRAKE_TIMEOUT = 0.5
"""Seconds to wait for rest when leaving."""


class Program:
    """The main thread sets `wanted`, `stopped`, `locked` and `at_rest`, and calls `wake`."""

    def __init__(self, host: Host, control: Any, dashboard: Any, e_series: bool) -> None:
        self._host, self._control, self._dashboard = host, control, dashboard
        self._settings = host.settings
        self._cycle = 0.002 if e_series else 0.008
        self._zeroing = e_series and host.settings["zero_force_sensor"]
        self._wake = threading.Event()
        self._leaving = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.wanted: Message = {}
        self.stopped = False
        """Whether a stop is latched. Only a reset clears it."""
        self.locked = False
        """Whether the controller itself is still in a stop of any kind."""
        self.unlockable = False
        self.at_rest = True
        self.resets = 0
        self.error: DeviceFault | None = None
        self._begin()

    def start(self) -> None:
        if self._zeroing:
            self._control.zeroFtSensor()
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def leave(self) -> None:
        """Begin to brake and to end the script."""
        self._leaving = True
        self._wake.set()

    @property
    def done(self) -> bool:
        return not self._thread.is_alive()

    def require_fed(self) -> None:
        """Both threads ask, since after a stall either may be the first to wake."""
        if (silence := time.monotonic() - self.fed) > self._settings["watchdog"]:
            cause = f"the watchdog stopped the arm after {silence:.2f} s without a heartbeat"
            fix = "Find what held up the tick, or lighten the computer's load."
            raise DeviceFault(self._host.device, cause, fix)

    def _begin(self) -> None:
        self.running = True
        self.fed = math.inf
        """When the heartbeat last reached the controller. The watchdog is off until it has."""
        self.velocity = STILL
        self._speeding = self._guided = False
        self._payload: list[float] | None = None
        self._seen = self.wanted.get("beat"), self.wanted.get("command")

    def _run(self) -> None:
        try:
            while not self._leaving:
                self._step(self.wanted)
                self._wake.wait(self._until_expiry())
                self._wake.clear()
        except DeviceFault as fault:
            self.error = fault
        except Exception as error:
            self.error = DeviceFault(self._host.device, f"ur-rtde failed: {error}")
        with contextlib.suppress(Exception):
            if self.running:
                self._brake()
                self._control.stopScript()

    def _until_expiry(self) -> float | None:
        command = self.wanted.get("command")
        if command is None or self.velocity == STILL:
            return None
        return max(0.0, float(command["until"]) - time.monotonic())

    def _step(self, wanted: Message) -> None:
        if self.stopped and self.running:
            # A paused script resumes at its old speed: by itself, after a safeguard stop.
            self.running, self.fed, self.velocity = False, math.inf, STILL
            self._dashboard.stop()
        if wanted.get("resets", 0) != self.resets:
            if self.stopped and not self.running and self._unlock():
                self._restart()
            self.resets = wanted["resets"]
        elif not self.stopped:
            self._drive(wanted)

    def _drive(self, wanted: Message) -> None:
        control = self._control
        self.require_fed()
        beat, command = wanted.get("beat"), wanted.get("command")
        beaten, commanded = beat != self._seen[0], command != self._seen[1]
        self._seen = beat, command
        if beaten and self.fed == math.inf:
            self._require(control.setWatchdog(1 / (self._settings["watchdog"] + WATCHDOG_MARGIN)))
            self.fed = time.monotonic()
        guided = wanted.get("freedrive", False)
        live = command and time.monotonic() < command["until"] and self.fed < math.inf
        velocity = command["dq"] if command and live and not (guided or self._guided) else STILL
        if velocity != self.velocity or (self._speeding and (beaten or commanded)):
            self._speed(velocity)
        elif beaten:
            self._require(control.kickWatchdog())
        if beaten:
            self.fed = time.monotonic()
        if wanted.get("payload") != self._payload:
            self._load(wanted["payload"])
        if guided != self._guided and self.fed < math.inf and (self.at_rest or not guided):
            if self._speeding:
                self._require(control.speedStop(self._settings["acceleration"]))
            self._require(control.teachMode() if guided else control.endTeachMode())
            self._speeding, self._guided = False, guided

    def _speed(self, velocity: list[float]) -> None:
        self._speeding, self._zeroing, self.velocity = True, False, velocity
        self._require(self._control.speedJ(velocity, self._settings["acceleration"], self._cycle))

    def _load(self, payload: list[float]) -> None:
        # The script keeps the old centre of mass if it is sent all zeros.
        centre = payload[1:] if any(payload[1:]) else [0.0, 0.0, 1e-9]
        self._require(self._control.setPayload(payload[0], centre))
        if self._zeroing:
            self._require(self._control.zeroFtSensor())
        self._payload = payload
        # That command may have overwritten the last speed before the script read it.
        if self._speeding:
            self._speed(self.velocity)

    def _require(self, accepted: bool) -> None:
        """A refusal is expected in a stop, which the main thread may see a moment later."""
        if not accepted and not self._wait(lambda: self.stopped, 0.1):
            cause = "the controller refused a command"
            raise DeviceFault(self._host.device, cause, "Read the log on the pendant.")

    def _unlock(self) -> bool:
        deadline = time.monotonic() + UNLOCK_TIMEOUT
        while self.unlockable and not self._leaving:
            try:
                self._dashboard.unlockProtectiveStop()
                return self._wait(lambda: not self.locked, START_TIMEOUT)
            except RuntimeError as error:
                if time.monotonic() > deadline:
                    fix = "Clear the stop on the pendant."
                    raise DeviceFault(self._host.device, str(error), fix) from error
                time.sleep(0.25)
        return not self.locked

    def _restart(self) -> None:
        # The register outlives the script, so the last `speedJ` would run again. A kick clears it.
        self._control.kickWatchdog()
        time.sleep(0.05)
        # `reuploadScript` returns before the script runs, and the new one has no watchdog.
        self._control.reuploadScript()
        if not self._wait(self._control.isProgramRunning, START_TIMEOUT):
            cause = "the control script did not start again"
            raise DeviceFault(self._host.device, cause, "Switch the pendant to Remote Control.")
        time.sleep(0.05)
        self._begin()
        self.stopped = False

    def _brake(self) -> None:
        if self._speeding:
            self._control.speedJ(STILL, self._settings["acceleration"], self._cycle)
            time.sleep(0.02)
            self._wait(lambda: self.at_rest, BRAKE_TIMEOUT)

    @staticmethod
    def _wait(done: Callable[[], bool], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while not done() and time.monotonic() < deadline:
            time.sleep(0.005)
        return done()
