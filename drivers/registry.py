"""Finds each device's hardware driver: shipped, or from the `sapwood.drivers` entry point."""

from __future__ import annotations

import importlib.util
import os
import pkgutil
import re
from dataclasses import dataclass
from importlib.metadata import entry_points

from pydantic import BaseModel, ValidationError

from sapwood.core.extras import how_to_install
from sapwood.core.problems import InvalidInput, Problem
from sapwood.core.validation import mistakes_in, suggest
from sapwood.drivers import cell as specs
from sapwood.drivers import interfaces
from sapwood.drivers.cell import Cell, DeviceSpec
from sapwood.drivers.interfaces import Driver


@dataclass(frozen=True, slots=True)
class DeviceSetup:
    """What a hardware driver is built from."""

    name: str
    spec: DeviceSpec
    parent: Driver | None = None
    """The driver of the device that this one is `on:`. It is opened first and closed last."""
    host: str | None = None
    """The device's `host`, with environment variables filled in."""


@dataclass(frozen=True, slots=True)
class Source:
    """Where a driver's class is, and the library and extra that it needs."""

    target: str
    library: str | None = None
    extra: str | None = None
    needs_host: bool = False
    needs_carrier: bool = True
    """Whether it may use the driver of the device that it is `on:`."""


SHIPPED = {
    "ur": Source(
        "sapwood.drivers.ur.arm:UrArm", "rtde_control", "ur", needs_host=True, needs_carrier=False
    ),
    "ur_io": Source("sapwood.drivers.ur.io:UrIo", "rtde_io", "ur"),
    "robotiq": Source("sapwood.drivers.robotiq.gripper:RobotiqGripper"),
    "franka": Source(
        "sapwood.drivers.franka.arm:FrankaArm",
        "franky",
        "franka",
        needs_host=True,
        needs_carrier=False,
    ),
    "franka_hand": Source("sapwood.drivers.franka.hand:FrankaHand", "franky", "franka"),
    "realsense": Source(
        "sapwood.drivers.realsense.camera:RealSenseCamera",
        "pyrealsense2",
        "realsense",
        needs_carrier=False,
    ),
    "ros": Source("sapwood.drivers.ros.base:RosBase", "websockets", "ros", needs_host=True),
}

_INTERFACES: dict[type, type[Driver]] = {
    specs.ArmSpec: interfaces.ArmDriver,
    specs.BaseSpec: interfaces.BaseDriver,
    specs.CameraSpec: interfaces.CameraDriver,
    specs.GripperSpec: interfaces.GripperDriver,
    specs.IoSpec: interfaces.IoDriver,
}
_VARIABLE = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True, slots=True)
class FoundDriver:
    """A driver that is installed, fits its device and has all its settings."""

    kind: type[Driver]
    host: str | None
    needs_carrier: bool = True


def find_driver(cell: Cell, name: str) -> FoundDriver:
    """Import a device's driver and check its settings. Raises `InvalidInput`; connects nowhere."""
    spec = cell.devices[name]

    def refusal(key: str, cause: str, suggestion: str) -> InvalidInput:
        return InvalidInput([Problem(cell.position("devices", name, key), cause, suggestion)])

    sources = {e.name: Source(e.value) for e in entry_points(group="sapwood.drivers")} | SHIPPED
    source = sources.get(spec.driver or "")
    if source is None:
        cause = f"there is no driver '{spec.driver}'" if spec.driver else f"{name} has no `driver:`"
        raise refusal("driver", cause, suggest(spec.driver or "", sources))
    if source.library and source.extra and not importlib.util.find_spec(source.library):
        cause = f"{name} needs the extra '{source.extra}', which is not installed"
        raise refusal("model", cause, how_to_install(source.extra))
    try:
        kind = pkgutil.resolve_name(source.target)
    except Exception as error:
        cause = f"the driver '{spec.driver}' does not load: {error}"
        raise refusal("driver", cause, "Reinstall the package that provides it.") from error
    interface = _INTERFACES[type(spec)]
    if not (isinstance(kind, type) and issubclass(kind, interface)):
        cause = f"the driver '{spec.driver}' is not a subclass of {interface.__name__}"
        raise refusal("driver", cause, "Name a driver for this kind of device.")
    _check_options(cell, name, getattr(kind, "Options", None))

    for variable in _VARIABLE.findall(spec.host or ""):
        if not os.environ.get(variable, "").strip():
            cause = f"{name}'s host needs the environment variable {variable}, which is not set"
            raise refusal("host", cause, f"Set {variable} to the device's address.")
    host = _VARIABLE.sub(lambda found: os.environ[found[1]], spec.host or "").strip() or None
    if source.needs_host and host is None:
        raise refusal("host", f"{name} has no host", "Add `host:` with the device's address.")
    return FoundDriver(kind, host, source.needs_carrier)


def _check_options(cell: Cell, name: str, model: type[BaseModel] | None) -> None:
    options = cell.devices[name].options
    try:
        if model:
            model.model_validate(options)
    except ValidationError as error:
        mistakes = mistakes_in(error, options, ("devices", name, "options"))
        raise InvalidInput.in_order(mistake.within(cell.document) for mistake in mistakes) from None
