"""Runs a stand-in in a process of its own, tells the truth about it, and makes it go wrong.

    with StandIn(FRANKA) as robot:        # "module:Class", a subclass of Controller
        driver = FrankaArm(setup(host=robot.host))
        robot.inject(Fault.PROTECTIVE_STOP)
        assert robot.truth().speed == 0

Each stand-in gets a loopback address of its own, so those with fixed ports can run side by side.
It is spoken to through its standard input, and ends when that closes, so none is left behind.
"""

from __future__ import annotations

import gc
import json
import os
import pkgutil
import select
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Self

from sapwood.core.workers import ONE_THREAD

LONGEST_STEP = 0.05
"""Seconds. Time in which a busy machine did not run the stand-in is not put on its clock."""

ANSWER_TIMEOUT = 120.0
"""Seconds to wait for a stand-in to start or to answer."""


class Fault(StrEnum):
    PROTECTIVE_STOP = "protective_stop"
    EMERGENCY_STOP = "emergency_stop"
    FREEZE = "freeze"
    """The link stays up and commands are obeyed, but the state that is sent no longer changes."""
    LINK_DOWN = "link_down"
    """Nothing passes either way, and no socket is closed: a pulled cable."""
    LINK_UP = "link_up"
    """The cable is back, and what TCP has held back is delivered."""


@dataclass(frozen=True, slots=True)
class Truth:
    """What the device is really doing, whatever its driver says."""

    time: float
    """The stand-in's own clock, which falls behind the wall on a busy machine."""
    position: list[float]
    speed: float
    """That of the fastest axis."""
    last_moved: float
    """When, on the same clock, `speed` was last above `Controller.rest_speed`."""
    details: dict[str, Any] = field(default_factory=dict)


class Controller(ABC):
    """The device's side. Built as `Cls(host, **settings)`, and listening on `host` once built."""

    period = 0.004
    """Seconds between steps."""
    rest_speed = 0.005
    """Radians or metres a second."""

    @abstractmethod
    def step(self, seconds: float) -> None:
        """Serve the sockets without blocking, and advance the device."""

    @abstractmethod
    def motion(self) -> tuple[list[float], float]:
        """The true position, and the speed of the fastest axis."""

    @abstractmethod
    def inject(self, fault: Fault) -> None: ...

    def details(self) -> dict[str, Any]:
        """Whatever else a test may want to know, as JSON."""
        return {}


class StandIn:
    """A running `Controller`, given as "module:Class" with settings that fit in JSON."""

    def __init__(self, controller: str, **settings: Any) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, controller, json.dumps(settings)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD,
            start_new_session=True,
        )
        self.pid = self._process.pid
        try:
            self.host: str = self._answer()
        except BaseException:
            self.stop()
            raise

    def truth(self) -> Truth:
        return Truth(**self._ask("truth"))

    def inject(self, fault: Fault) -> Truth:
        """Make it go wrong. Returns the truth at that moment."""
        return Truth(**self._ask("inject", fault))

    def call(self, method: str, *arguments: Any) -> Any:
        """Call a method of the controller between two steps."""
        return self._ask("call", method, *arguments)

    def renew(self, **settings: Any) -> None:
        """Build the controller afresh at the same address, which is quicker than a new process."""
        self._ask("renew", settings)

    def wait(self, seconds: float) -> Truth:
        """Let some time pass on the stand-in's own clock."""
        end = self.truth().time + seconds
        while (truth := self.truth()).time < end:
            time.sleep(min(end - truth.time, 0.05))
        return truth

    def stop(self) -> None:
        """End it at once. To a connected driver, the controller has died."""
        with self._process:
            self._process.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _ask(self, *request: Any) -> Any:
        assert self._process.stdin is not None
        os.write(self._process.stdin.fileno(), json.dumps(request).encode() + b"\n")
        return self._answer()

    def _answer(self) -> Any:
        pipe = self._process.stdout
        assert pipe is not None
        if not select.select([pipe], [], [], ANSWER_TIMEOUT)[0] or not (line := pipe.readline()):
            raise RuntimeError("The stand-in did not answer. Its own error is on standard error.")
        return json.loads(line)


def _own_address() -> str:
    """A loopback address made from the process id, which no other stand-in can have."""
    pid = os.getpid()
    return f"127.{64 + (pid >> 16)}.{pid >> 8 & 255}.{pid & 255}"


def _serve(name: str, settings: dict[str, Any]) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    host = _own_address()
    controller: Controller = pkgutil.resolve_name(name)(host, **settings)
    print(json.dumps(host), file=answers)
    clock, last_moved, stepped = 0.0, 0.0, time.monotonic()
    while True:
        pause = max(0.0, stepped + controller.period - time.monotonic())
        asked = select.select([sys.stdin], [], [], pause)[0]
        if (now := time.monotonic()) >= stepped + controller.period:
            seconds, stepped = min(now - stepped, LONGEST_STEP), now
            controller.step(seconds)
            clock += seconds
        position, speed = controller.motion()
        if speed > controller.rest_speed:
            last_moved = clock
        if not asked:
            continue
        if not (line := sys.stdin.readline()):
            return
        verb, *arguments = json.loads(line)
        if verb == "renew":
            del controller
            gc.collect()  # Which closes its sockets.
            controller, answer = pkgutil.resolve_name(name)(host, **arguments[0]), None
            clock, last_moved, stepped = 0.0, 0.0, time.monotonic()
        elif verb == "call":
            answer = getattr(controller, arguments[0])(*arguments[1:])
        else:
            if verb == "inject":
                controller.inject(Fault(arguments[0]))
            answer = asdict(Truth(clock, position, speed, last_moved, controller.details()))
        print(json.dumps(answer), file=answers)


if __name__ == "__main__":
    # Under its real name, so that `Fault` here is the class that controllers import.
    from sapwood.drivers.standins import harness

    harness._serve(sys.argv[1], json.loads(sys.argv[2]))
    os._exit(0)
