"""Examines each real device of a cell without moving it."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import cast

from sapwood.core.errors import DeviceFault
from sapwood.core.problems import InvalidInput
from sapwood.drivers.cell import Cell
from sapwood.drivers.connection import CHECK_DEVICE, opened, require_same_kinematics, reserved
from sapwood.drivers.interfaces import (
    ArmDriver,
    BaseDriver,
    CameraDriver,
    Driver,
    GripperDriver,
    IoDriver,
)
from sapwood.drivers.registry import find_driver
from sapwood.drivers.rig import STALE_MOTION, STALE_STATE

WATCH = 0.5
"""Seconds for which each device is read."""
MIN_DEPTH_SHARE = 0.05
"""Of a camera's pixels, the share that must have a depth."""


@dataclass(frozen=True, slots=True)
class Finding:
    """What was learnt of one device. Each problem ends with its fix."""

    device: str
    about: Mapping[str, str] = field(default_factory=dict)
    latency: float | None = None
    """The median age of a reading, in seconds."""
    problems: tuple[str, ...] = ()


def examine(cell: Cell) -> list[Finding]:
    """One device's problem does not hide another's."""
    findings: list[Finding] = []
    drivers: dict[str, Driver] = {}
    with ExitStack() as stack:
        taken: set[str] = set()
        for name, spec in cell.devices.items():
            finding = Finding(name)
            try:
                found = find_driver(cell, name)
                if spec.on and spec.on not in drivers and name in {*cell.grippers, *cell.ios}:
                    raise DeviceFault(name, f"it is reached through {spec.on}", "Mend that first.")
                taken |= stack.enter_context(reserved({name: found}, taken))
                drivers[name] = driver = stack.enter_context(opened(cell, name, found, drivers))
                finding = Finding(name, dict(driver.about()))
                finding = replace(finding, latency=_latency(name, driver))
                finding = replace(finding, problems=tuple(_problems(cell, name, driver)))
            except InvalidInput as invalid:
                problems = (f"{p.position}: {p.cause}. {p.suggestion}" for p in invalid.problems)
                finding = replace(finding, problems=tuple(problems))
            except DeviceFault as fault:
                finding = replace(
                    finding, problems=(f"{fault.cause}. {fault.fix or CHECK_DEVICE}",)
                )
            except Exception as error:
                problem = f"its driver raised {error!r}. {CHECK_DEVICE}"
                finding = replace(finding, problems=(problem,))
            findings.append(finding)
    return findings


def _latency(name: str, driver: Driver) -> float:
    stamp: Callable[[], float]
    if isinstance(driver, CameraDriver):
        stamp = driver.latest_stamp
    else:
        reader = cast(ArmDriver | BaseDriver | GripperDriver | IoDriver, driver)
        stamp = lambda: reader.read().stamp  # noqa: E731
    ages, end = [], time.monotonic() + WATCH
    while time.monotonic() < end:
        ages.append(-stamp() + time.monotonic())
        time.sleep(0.005)
    limit = STALE_MOTION if isinstance(driver, ArmDriver | BaseDriver) else STALE_STATE
    if max(ages) > limit:
        cause = f"its readings were up to {max(ages):.2f} s old, and a run allows {limit:g} s"
        raise DeviceFault(name, cause, "Use a wired link, and stop other heavy programs.")
    return statistics.median(ages)


def _problems(cell: Cell, name: str, driver: Driver) -> Iterator[str]:
    if isinstance(driver, ArmDriver | BaseDriver) and (stop := driver.read().stop):
        yield f"it is in a{'n' * (stop.value[0] == 'e')} {stop.value}. Clear it on the robot."
    if isinstance(driver, ArmDriver):
        require_same_kinematics(cell, name, driver)
    if isinstance(driver, CameraDriver) and (driver.latest().depth > 0).mean() < MIN_DEPTH_SHARE:
        nearest = cell.cameras[name].description.min_range
        yield f"it sees almost no depth. Uncover it, and keep it {nearest:g} m from things."
