"""Takes a cell's real devices for one run, and checks that they are what the cell says."""

import math
import socket
import tempfile
import threading
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

import numpy as np
from filelock import FileLock, Timeout

from sapwood.core.errors import DeviceFault
from sapwood.core.problems import InvalidInput, Problem
from sapwood.drivers.cell import Cell, IoSpec
from sapwood.drivers.interfaces import ArmDriver, Driver, IoDriver
from sapwood.drivers.registry import DeviceSetup, FoundDriver, find_driver

POSITION_TOLERANCE = 0.005
"""Metres by which a robot's own tool position, from its factory calibration, may differ."""
AXIS_TOLERANCE = math.radians(1.5)
"""The same for the direction in which the tool points."""
PAYLOAD_TOLERANCE = 0.5
"""Kilograms by which the payload that is set on a robot may differ from the cell's."""
LOOKUP_TIMEOUT = 2.0
"""Seconds for a name server, for which the system itself would wait ten or more."""

CHECK_DEVICE = "Check that the device is on, and its `host:` and `options:` in the cell."


def find_drivers(cell: Cell, names: Collection[str]) -> dict[str, FoundDriver]:
    """The drivers of some devices, carriers first. Raises `InvalidInput` with every problem."""
    found: dict[str, FoundDriver] = {}
    problems: list[Problem] = []
    for name in (name for name in cell.devices if name in names):
        try:
            found[name] = find_driver(cell, name)
        except InvalidInput as invalid:
            problems += invalid.problems
    if problems:
        raise InvalidInput(problems)
    return found


def probe(cell: Cell, found: Mapping[str, FoundDriver]) -> None:
    """Connect to every device and leave again, so that a fault shows before the slow warm-up.

    Devices that share no connection are tried at the same time, and all their faults are raised
    as one `DeviceFault`. No driver's `open` moves anything or displaces a running program.
    """

    def fault_of(group: Mapping[str, FoundDriver]) -> DeviceFault | None:
        try:
            with connected(cell, group):
                return None
        except DeviceFault as fault:
            return fault

    roots: dict[str, str] = {}
    groups: dict[str, dict[str, FoundDriver]] = {}
    for name, driver in found.items():
        carrier = cell.devices[name].on
        roots[name] = roots[carrier] if carrier and driver.needs_carrier else name
        groups.setdefault(roots[name], {})[name] = driver
    with ThreadPoolExecutor(len(groups) or 1) as pool:
        faults = [fault for fault in pool.map(fault_of, groups.values()) if fault]
    if faults:
        first, others = faults[0], map(str, faults[1:])
        raise DeviceFault(first.device, first.cause, "\n  ".join([first.fix, *others]))


@contextmanager
def connected(cell: Cell, found: Mapping[str, FoundDriver]) -> Iterator[dict[str, Driver]]:
    """Open each driver, and close them all whatever happens. Raises `DeviceFault`."""
    with ExitStack() as stack:
        drivers: dict[str, Driver] = {}
        for name in found:
            drivers[name] = stack.enter_context(opened(cell, name, found[name], drivers))
        yield drivers


@contextmanager
def opened(
    cell: Cell, name: str, found: FoundDriver, earlier: Mapping[str, Driver]
) -> Iterator[Driver]:
    """One open driver. `earlier` has that of the device it is on."""
    spec = cell.devices[name]
    with ExitStack() as stack:
        try:
            setup = DeviceSetup(name, spec, earlier.get(spec.on or ""), found.host)
            driver = found.kind(setup)  # type: ignore[call-arg]
            stack.callback(driver.close)
            driver.open()
            if isinstance(driver, ArmDriver):
                _require_same_payload(cell, name, driver)
            if isinstance(driver, IoDriver) and isinstance(spec, IoSpec):
                _require_pins(name, spec, driver)
        except DeviceFault:
            raise
        except Exception as error:
            raise DeviceFault(
                name, f"its driver did not connect: {error!r}", CHECK_DEVICE
            ) from error
        yield driver


def _require_same_payload(cell: Cell, arm: str, driver: ArmDriver) -> None:
    """A run declares the cell's payload, and with a wrong one a freed arm sinks or rises."""
    ours, theirs = cell.payload(arm)[0], driver.reported_payload()
    if theirs is not None and abs(ours - theirs) > PAYLOAD_TOLERANCE:
        cause = f"the robot has a payload of {theirs:.2f} kg set, and the cell's is {ours:.2f} kg"
        fix = (
            "Empty the gripper. Then correct the payload on the robot, or give the rest of the "
            f"tooling as `payload:` at {cell.position('devices', arm)}."
        )
        raise DeviceFault(arm, cause, fix)


def _require_pins(name: str, spec: IoSpec, driver: IoDriver) -> None:
    """An input that does not exist would read as off for ever, and so as a door that is shut."""
    state, outputs = driver.read(), {signal: out.pin for signal, out in spec.outputs.items()}
    for side, pins, real in (("in", spec.inputs, state.inputs), ("out", outputs, state.outputs)):
        for signal, pin in pins.items():
            if pin not in real:
                has = f"pins {min(real)} to {max(real)}" if real else "none"
                cause = f"there is no {side}put {pin} for '{signal}': the device has {has}"
                raise DeviceFault(name, cause, "Correct the pin in the cell.")


@contextmanager
def reserved(found: Mapping[str, FoundDriver], held: Collection[str] = ()) -> Iterator[set[str]]:
    """Keep every other run on this computer off these hosts, and give their addresses.

    Those that are `held` have been reserved by this run already.
    """
    users = {_address(name, driver.host): name for name, driver in found.items() if driver.host}
    with ExitStack() as stack:
        for address, name in (user for user in users.items() if user[0] not in held):
            # Not under TMPDIR, which two shells may set differently.
            folder = Path("/tmp") if Path("/tmp").is_dir() else Path(tempfile.gettempdir())
            lock = FileLock(folder / f"sapwood-{quote(address, '')}.lock", timeout=0, mode=0o666)
            try:
                stack.enter_context(lock)
            except Timeout:
                cause = f"another run is using the robot at {address}"
                raise DeviceFault(name, cause, "Stop that run first.") from None
            except OSError as error:
                cause = f"cannot take the lock {lock.lock_file}: {error.strerror}"
                raise DeviceFault(name, cause, "If no run is under way, remove it.") from None
        yield set(users)


def _address(device: str, host: str) -> str:
    """One spelling for all of a host's names and ports. The driver reports a name that is wrong."""
    with suppress(ValueError):
        host = urlsplit(host if "//" in host else f"//{host}").hostname or host
    spellings = [host]

    def look_up() -> None:
        with suppress(OSError, UnicodeError):
            spellings.append(socket.gethostbyname(host))

    if "/" not in host and ":" not in host:
        (lookup := threading.Thread(target=look_up, daemon=True)).start()
        lookup.join(LOOKUP_TIMEOUT)
        if lookup.is_alive():
            cause = f"no name server has answered for the host {host!r}"
            raise DeviceFault(device, cause, "Check `host:`, or give the address in numbers.")
    return spellings[-1]


def require_same_kinematics(cell: Cell, arm: str, driver: ArmDriver) -> None:
    """Raise `DeviceFault` unless the robot has its tool where the cell's model puts it.

    A turn about the tool's own axis is let through, as controllers differ on which way x points.
    """
    from sapwood.drivers.motion.skeleton import Skeleton

    joints, theirs = driver.read().q, driver.reported_tool_pose()
    model = cell.arms[arm].description
    if len(joints) != model.dof:
        cause = f"the robot has {len(joints)} joints, and a {model.name} has {model.dof}"
        raise DeviceFault(arm, cause, "Correct `model:` in the cell.")
    if theirs is None:
        return
    skeleton = Skeleton(cell)
    q = skeleton.limbs[arm].with_joints(skeleton.home, joints)
    ours = skeleton.site_pose(f"{arm}/base", q).inverse() @ skeleton.site_pose(f"{arm}/tool", q)
    distance = math.dist(ours.position, theirs.position)
    angle = math.acos(np.clip(ours.rotation[:, 2] @ theirs.rotation[:, 2], -1, 1))
    if distance <= POSITION_TOLERANCE and angle <= AXIS_TOLERANCE:
        return
    offset = cell.flange_from_tool(arm)
    cause = (
        f"the robot has its tool {distance * 1000:.0f} mm and {math.degrees(angle):.1f} deg from "
        f"where a {cell.arms[arm].model} with this cell's tool would have it"
    )
    fix = (
        f"Check `model:` at {cell.position('devices', arm, 'model')}, and that the tool "
        f"centre point set on the robot is {offset} from the flange."
    )
    raise DeviceFault(arm, cause, fix)
