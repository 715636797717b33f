"""Runs a mission on real devices, in real time."""

import math
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from PIL import Image

from sapwood.core.clock import Clock
from sapwood.core.errors import DeviceFault
from sapwood.core.offload import RealTimeOffloader
from sapwood.drivers.cell import Cell
from sapwood.drivers.connection import (
    connected,
    find_drivers,
    probe,
    require_same_kinematics,
    reserved,
)
from sapwood.drivers.interfaces import ArmDriver, Driver
from sapwood.drivers.rig import Rig
from sapwood.runtime.checked import Mission
from sapwood.runtime.outputs import make_folder
from sapwood.runtime.priority import undisturbed
from sapwood.runtime.real_time import RealTime
from sapwood.runtime.recording import open_record
from sapwood.runtime.report import Trial
from sapwood.runtime.session import Session, Watcher
from sapwood.runtime.signals import stopping_on_signals
from sapwood.trees.plan import Skill

if TYPE_CHECKING:
    from sapwood.runtime.scenery import Scenery


class Console(Protocol):
    """The operator's side of a run."""

    def confirm(self, briefing: Sequence[str]) -> bool:
        """Show what will move and how fast, and say whether to start."""

    def __call__(self, session: Session) -> None:
        """Pass on what the operator has done. Called on every tick, so it must not block."""


def run_on_hardware(
    mission: Mission, out: Path, console: Console, watchers: Sequence[Watcher] = ()
) -> Trial:
    """Probe, warm up, connect, compare, ask and run. What ends it before a tick is a trial too."""
    cell = mission.cell
    found = find_drivers(cell, needed_devices(mission, cell)) if cell else {}
    make_folder(out, "--out")
    clock = Clock(1 / cell.rate if cell else Clock().period)
    with stopping_on_signals(_interrupt), ExitStack() as stack:
        try:
            stack.enter_context(reserved(found))
            if cell:
                probe(cell, found)
            offloader = _warm_up(mission, stack)
            scenery = _scenery(cell) if cell else None
            drivers = stack.enter_context(connected(cell, found)) if cell else {}
            rig = _verified_rig(cell, drivers, clock)
            about = {name: dict(driver.about()) for name, driver in drivers.items()}
            if cell and not console.confirm(briefing(mission, cell, drivers)):
                return Trial.unstarted(0, "the run was not confirmed", "stopped", "stopped")
        except DeviceFault as fault:
            return Trial.unstarted(0, str(fault), "device_fault")
        except KeyboardInterrupt:
            reason = "stopped by the operator before the start"
            return Trial.unstarted(0, reason, "stopped", "stopped")
        recorder = stack.enter_context(open_record(mission, out, 0, simulated=False))
        recorder.describe("devices", about)
        pace = RealTime(clock.period, watched=bool(drivers))
        with pace.breaking_into_blocked_skills(), undisturbed(urgent=bool(drivers)) as granted:
            recorder.describe("host", {"real_time_priority": granted})
            clock.stamp = time.monotonic()
            session = Session(mission, rig, clock, 0, offloader, recorder, scenery)
            stack.enter_context(stopping_on_signals(session.stop))
            clock.stamp = time.monotonic()
            pace.excuse()
            session.run(pace, [console, *watchers])
            session.disconnect()  # At once, or a watchdog would take the silence for a fault.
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
    calls = (node.kind for node in mission.plan.root.walk() if isinstance(node.kind, Skill))
    bindings = (binding for call in calls for binding in call.bindings.values())
    return {name for binding in bindings if binding.moves or not moving for name in binding.devices}


def _warm_up(mission: Mission, stack: ExitStack) -> RealTimeOffloader:
    """Warm up this process and the offloader's worker side by side."""

    def start() -> RealTimeOffloader:
        return stack.enter_context(closing(RealTimeOffloader(mission.modules)))

    with ThreadPoolExecutor(1) as pool:
        starting = pool.submit(start)
        mission.warm_up()
        Image.preinit()  # Or the recorder would import Pillow's formats at its first image.
        return starting.result()


def _scenery(cell: Cell) -> "Scenery":
    from sapwood.runtime.scenery import RealScenery

    return RealScenery(cell)


def _verified_rig(cell: Cell | None, drivers: Mapping[str, Driver], clock: Clock) -> Rig:
    if cell:
        for name in cell.arms:
            require_same_kinematics(cell, name, cast(ArmDriver, drivers[name]))
    rig = Rig(cell, drivers, clock, real_time=True)
    clock.stamp = time.monotonic()
    rig.read()
    return rig


def _interrupt(_: str) -> None:
    raise KeyboardInterrupt
