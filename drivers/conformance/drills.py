"""Eight ways for things to go wrong in mid-motion, rehearsed on an arm or base and its stand-in.

Each time the device must be at rest within half a second and stay so, a live host must be told
the cause, and no call may wait. Motion is judged by the stand-in's truth, on its own clock.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from multiprocessing.connection import Connection

from sapwood.core.errors import DeviceFault
from sapwood.drivers.conformance.bench import PERIOD, SPEED, STOP_TIME, VALID_FOR, Bench, expect
from sapwood.drivers.interfaces import ArmDriver, BaseDriver, Stop
from sapwood.drivers.standins.harness import ANSWER_TIMEOUT, Fault, StandIn, Truth

Build = Callable[[str], ArmDriver | BaseDriver]
"""From a host to a driver that is not yet open. It is pickled, so it must be importable."""

WATCH = 0.4
"""Seconds for which a device is watched for moving again."""
REPORT_TIME = 2.0
"""Seconds within which a live host must be told."""
BLOCKED = 0.4
"""Seconds. Even on a busy machine, a tick that takes longer has waited for the device."""


class Drill(StrEnum):
    HOST_KILLED = "host_killed"
    HOST_FROZEN = "host_frozen"
    CALLER_BLOCKS = "caller_blocks"
    CONTROLLER_DIES = "controller_dies"
    STATE_FREEZES = "state_freezes"
    LINK_DROPS = "link_drops"
    PROTECTIVE_STOP = "protective_stop"
    EMERGENCY_STOP = "emergency_stop"


@dataclass(frozen=True, slots=True)
class DrillResult:
    stop_time: float | None
    """Seconds from the fault until rest. A dead controller cannot say."""
    cause: str | None
    """What the driver reported."""


def run_drill(drill: Drill, standin: StandIn, build: Build, speed: float = SPEED) -> DrillResult:
    """Move the first axis at `speed`. Raises `Nonconformance`, and leaves the fault in place."""
    if drill in (Drill.HOST_KILLED, Drill.HOST_FROZEN):
        return _lose_host(standin, build, speed, killed=drill is Drill.HOST_KILLED)
    driver = build(standin.host)
    try:
        driver.open()
        bench = Bench(driver)
        bench.start_moving(0, speed)
        if drill is Drill.CALLER_BLOCKS:
            bench.command(0, speed)
            return DrillResult(_stop_time(standin, standin.truth()), None)
        if drill in (Drill.PROTECTIVE_STOP, Drill.EMERGENCY_STOP):
            return _stop(standin, _Caller(bench, speed), Stop[drill.name.removesuffix("_STOP")])
        return _lose_device(standin, _Caller(bench, speed), drill)
    finally:
        began = time.monotonic()
        driver.halt()
        driver.close()
        expect(time.monotonic() - began < 5, "closing took more than 5 s")


class _Caller:
    """The worst of callers: it goes on commanding, whatever it is told."""

    def __init__(self, bench: Bench, speed: float) -> None:
        self.bench = bench
        self.fault: DeviceFault | None = None
        self.stop: Stop | None = None
        self._velocity = bench.velocity(bench.read()) * 0
        self._velocity[0] = speed

    def tick(self, commanding: bool = True) -> None:
        began, driver = time.monotonic(), self.bench.driver
        try:
            self.stop = driver.read().stop
            expect(
                self.fault is None, f"it went on as if nothing had happened, after: {self.fault}"
            )
        except DeviceFault as fault:
            self.fault = self.fault or fault
        with contextlib.suppress(DeviceFault):
            if commanding:
                driver.command_velocity(self._velocity, VALID_FOR)
        with contextlib.suppress(DeviceFault):
            driver.heartbeat()
        took = time.monotonic() - began
        expect(took < BLOCKED, f"a tick was blocked for {took:.2f} s")
        time.sleep(PERIOD)

    def until(self, done: Callable[[], object]) -> bool:
        for _ in range(round(REPORT_TIME / PERIOD)):
            if done():
                return True
            self.tick()
        return False


def _watch(standin: StandIn, seconds: float, tick: Callable[[], object] | None) -> Truth:
    if tick is None:
        return standin.wait(seconds)
    end = standin.truth().time + seconds
    while (truth := standin.truth()).time < end:
        tick()
    return truth


def _stop_time(standin: StandIn, start: Truth, tick: Callable[[], object] | None = None) -> float:
    expect(start.speed > SPEED / 10, "it was not moving when the drill began")
    took = _watch(standin, STOP_TIME + 0.1, tick).last_moved - start.time
    expect(took <= STOP_TIME, f"it was still moving {took:.2f} s after the fault")
    return max(took, 0.0)


@contextlib.contextmanager
def _nothing_moves(standin: StandIn, when: str) -> Iterator[None]:
    last_moved = standin.truth().last_moved
    yield
    expect(standin.truth().last_moved == last_moved, f"it moved again {when}")


def _lose_device(standin: StandIn, caller: _Caller, drill: Drill) -> DrillResult:
    took = None
    if drill is Drill.CONTROLLER_DIES:
        standin.stop()
    else:
        fault = Fault.FREEZE if drill is Drill.STATE_FREEZES else Fault.LINK_DOWN
        took = _stop_time(standin, standin.inject(fault), caller.tick)
    expect(caller.until(lambda: caller.fault), "read() never raised DeviceFault")
    if drill is Drill.LINK_DROPS:
        with _nothing_moves(standin, "when the link came back"):
            standin.inject(Fault.LINK_UP)
            _watch(standin, WATCH, caller.tick)
    caller.tick()
    return DrillResult(took, str(caller.fault))


def _stop(standin: StandIn, caller: _Caller, stop: Stop) -> DrillResult:
    took = _stop_time(standin, standin.inject(Fault[f"{stop.name}_STOP"]), caller.tick)
    expect(caller.fault is None, f"it reported a fault instead of the stop: {caller.fault}")
    expect(caller.until(lambda: caller.stop is stop), f"the state shows {caller.stop}, not {stop}")
    with _nothing_moves(standin, "after reset()"):
        if stop is Stop.EMERGENCY:
            with contextlib.suppress(DeviceFault):
                caller.bench.driver.reset()
        else:
            caller.bench.driver.reset()
        _watch(standin, WATCH, lambda: caller.tick(commanding=stop is Stop.EMERGENCY))
    if stop is Stop.EMERGENCY:
        expect(caller.stop is stop or caller.fault, "reset() cleared an emergency stop")
    else:
        expect(caller.stop is None and not caller.fault, "reset() did not clear the stop")
        caller.bench.start_moving()
    return DrillResult(took, stop.value)


def _lose_host(standin: StandIn, build: Build, speed: float, killed: bool) -> DrillResult:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    signum = signal.SIGKILL if killed else signal.SIGSTOP
    host = context.Process(target=_be_host, args=(build, standin.host, speed, theirs, signum))
    host.start()
    theirs.close()
    assert host.pid is not None
    try:
        expect(ours.poll(ANSWER_TIMEOUT), "the host did not get the device moving")
        ours.recv()
        start = standin.truth()
        ours.send("now")
        took = _stop_time(standin, start)
        with _nothing_moves(standin, "with its host gone" if killed else "when its host woke"):
            if not killed:
                os.kill(host.pid, signal.SIGCONT)
            standin.wait(WATCH)
        return DrillResult(took, None)
    finally:
        host.kill()
        host.join()


def _be_host(build: Build, address: str, speed: float, pipe: Connection, signum: int) -> None:
    """Get the device moving, and die or freeze between two ticks. On waking, only read."""
    bench = Bench(build(address))
    bench.driver.open()
    bench.start_moving(0, speed)
    pipe.send("moving")
    while not pipe.poll():
        bench.tick(lambda: bench.command(0, speed))
    pipe.recv()
    os.kill(os.getpid(), signum)
    while not pipe.poll(PERIOD):
        with contextlib.suppress(DeviceFault):
            bench.tick()
