"""Runs a mission on real devices, in real time."""

import gc
import math
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Protocol, cast

from threadpoolctl import threadpool_limits

from sapwood.core.clock import Clock
from sapwood.core.errors import DeviceFault
from sapwood.core.offload import RealTimeOffloader
from sapwood.drivers.cell import Cell
from sapwood.drivers.connection import connected, find_drivers, require_same_kinematics
from sapwood.drivers.interfaces import ArmDriver, Driver
from sapwood.drivers.rig import Rig
from sapwood.runtime.checked import Mission
from sapwood.runtime.recording import make_folder, open_record
from sapwood.runtime.report import Trial
from sapwood.runtime.session import Session, Watcher
from sapwood.runtime.signals import stopping_on_signals
from sapwood.trees.plan import Skill

LATE_TICK = 0.1
"""Seconds beyond its period that a tick may take. Devices brake by themselves at about this."""
SWITCH_INTERVAL = 0.0005
"""Seconds that another thread may keep the interpreter from the tick. Python's own is 5 ms."""


class Console(Protocol):
    """The operator's side of a run."""

    def confirm(self, briefing: Sequence[str]) -> bool:
        """Show what will move and how fast, and say whether to start."""

    def __call__(self, session: Session) -> None:
        """Pass on what the operator has done. Called on every tick, so it must not block."""


class LateTick(Exception):
    """The host fell silent, so the devices' watchdogs may have stopped them."""


class RealTime:
    """Ticks at a steady period. Lost time is never made up in a burst."""

    def __init__(self, period: float, *, watched: bool) -> None:
        self._period = period
        self._limit = period + LATE_TICK if watched else math.inf
        self._due = self._last_sent = time.monotonic()

    def next_stamp(self) -> float:
        self._due = max(self._due + self._period, time.monotonic())
        time.sleep(max(0.0, self._due - time.monotonic()))
        return time.monotonic()

    def require_on_time(self) -> None:
        gap, self._last_sent = time.monotonic() - self._last_sent, time.monotonic()
        if gap > self._limit:
            raise LateTick(
                f"a tick took {gap * 1000:.0f} ms, and {self._limit * 1000:.0f} ms is the most "
                "allowed. A skill blocked, or the computer stalled. Give slow work to `offload`"
            )

    def excuse(self) -> None:
        self._due = self._last_sent = time.monotonic()


def run_on_hardware(
    mission: Mission, out: Path, console: Console, watchers: Sequence[Watcher] = ()
) -> Trial:
    """Warm up, connect, compare, ask and run. What ends it before the first tick is a trial too."""
    cell = mission.cell
    found = find_drivers(cell, needed_devices(mission, cell)) if cell else {}
    make_folder(out, "--out")
    mission.warm_up()
    with ExitStack() as stack:
        offloader = stack.enter_context(closing(RealTimeOffloader(mission.modules)))
        clock = Clock(1 / cell.rate if cell else Clock().period)
        connection = stack.enter_context(ExitStack())
        try:
            drivers = connection.enter_context(connected(cell, found)) if cell else {}
            rig = Rig(cell, drivers, clock)
            if cell:
                _verify(cell, rig, drivers, clock)
        except DeviceFault as fault:
            return Trial(0, "error", str(fault), None, 0.0, 0.0, {}, [], None)
        if cell and not console.confirm(briefing(mission, cell, drivers)):
            return Trial(0, "stopped", "the run was not confirmed", None, 0.0, 0.0, {}, [], None)
        recorder = stack.enter_context(open_record(mission, out, 0, simulated=False))
        recorder.describe("devices", {name: dict(d.about()) for name, d in drivers.items()})
        session = Session(mission, rig, clock, 0, offloader, recorder)
        with _undisturbed(), stopping_on_signals(session.stop):
            clock.stamp = time.monotonic()
            session.run(RealTime(clock.period, watched=bool(drivers)), [console, *watchers])
            connection.close()  # At once, or a watchdog would take the silence for a fault.
        return session.finish()


def needed_devices(mission: Mission, cell: Cell) -> set[str]:
    """All but the cameras that no skill of the mission is bound to."""
    names = cell.devices.keys() - cell.cameras.keys()
    return names | (_bound(mission, moving=False) & cell.cameras.keys())


def briefing(mission: Mission, cell: Cell, drivers: Mapping[str, Driver]) -> list[str]:
    """One line for each device: whether the mission moves it, and within what limits."""
    moved, lines = _bound(mission, moving=True), []
    for name, spec in cell.devices.items():
        if name not in drivers:
            does = "is not used, and not connected"
        elif name not in moved:
            does = "is only read"
        elif name in cell.arms:
            arm = cell.arms[name].limits
            does = (
                f"WILL MOVE: tool up to {arm.tool_speed * 100:g} cm/s, joints up to "
                f"{math.degrees(arm.joint_speed):.0f} deg/s, stopping at {arm.force:g} N"
            )
        elif name in cell.bases:
            base = cell.bases[name].limits
            turn = math.degrees(base.turn_rate)
            does = f"WILL DRIVE: up to {base.speed * 100:g} cm/s and {turn:.0f} deg/s"
        elif name in cell.ios:
            does = f"MAY SET: {', '.join(cell.ios[name].outputs)}"
        else:
            does = "WILL OPEN AND CLOSE"
        lines.append(f"{name} ({spec.model or spec.driver}) {does}")
    return lines


def _bound(mission: Mission, *, moving: bool) -> set[str]:
    names: set[str] = set()
    for node in mission.plan.root.walk():
        for binding in node.kind.bindings.values() if isinstance(node.kind, Skill) else ():
            if binding.names and (binding.moves or not moving):
                names.update([binding.names] if isinstance(binding.names, str) else binding.names)
    return names


def _verify(cell: Cell, rig: Rig, drivers: Mapping[str, Driver], clock: Clock) -> None:
    for name in cell.arms:
        require_same_kinematics(cell, name, cast(ArmDriver, drivers[name]))
    clock.stamp = time.monotonic()
    rig.read()


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Keep the garbage collector, other threads and numerical libraries from delaying a tick."""
    interval = sys.getswitchinterval()
    gc.collect()
    gc.freeze()
    sys.setswitchinterval(SWITCH_INTERVAL)
    try:
        with threadpool_limits(1):
            yield
    finally:
        sys.setswitchinterval(interval)
        gc.unfreeze()
