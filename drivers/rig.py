"""A cell's devices on top of their drivers, simulated or real: read and commanded once a tick."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Any, cast

from sapwood.core.clock import Clock
from sapwood.core.errors import DeviceFault
from sapwood.core.resources import Resource
from sapwood.drivers.cell import Cell
from sapwood.drivers.devices.camera import Camera
from sapwood.drivers.devices.gripper import Gripper
from sapwood.drivers.devices.io import Io, make_safe, read_signals, send_signals
from sapwood.drivers.devices.operator import Operator
from sapwood.drivers.interfaces import (
    ArmDriver,
    CameraDriver,
    Driver,
    GripperDriver,
    IoDriver,
    IoState,
    Stop,
)

STALE_MOTION = 0.2
"""Seconds after which the state of an arm or a base is too old to move on."""
STALE_STATE = 1.0
"""The same for a gripper or I/O, and for a camera beyond two of its frame periods."""


class Rig:
    """Cameras that are left out of `drivers` are left out of the rig."""

    def __init__(self, cell: Cell | None, drivers: Mapping[str, Driver], clock: Clock) -> None:
        self.operator = Operator()
        self.resources: dict[str, Resource] = {"operator": self.operator}
        self.grippers: dict[str, Gripper] = {}
        self.ios: dict[str, Io] = {}
        self._drivers = drivers
        self._clock = clock
        self._cameras: list[tuple[str, CameraDriver, float]] = []
        self._signals: dict[str, IoState] = {}
        self.motion = None
        if cell is None:
            return
        from sapwood.drivers.motion.setup import build_motion  # Heavy, and only cells need it.

        self.motion = motion = build_motion(cell, drivers, clock)
        self.resources |= {"world": motion.world, **motion.devices}
        for name in cell.arms:
            cast(ArmDriver, drivers[name]).set_payload(*cell.payload(name))
        for name, gripper in cell.grippers.items():
            driver = cast(GripperDriver, drivers[name])
            self.grippers[name] = Gripper(name, gripper.description, driver, gripper.on)
        for name, io in cell.ios.items():
            self.ios[name] = Io(name, io, cast(IoDriver, drivers[name]))
        self.resources |= {**self.grippers, **self.ios}
        for name, camera in cell.cameras.items():
            if name in drivers:
                source = cast(CameraDriver, drivers[name])
                self._cameras.append((name, source, STALE_STATE + 2 / camera.fps))
                pose_at = partial(motion.camera_pose_at, name)
                mount = self.resources.get(camera.on or "")
                self.resources[name] = Camera(
                    name, camera.description, source, clock, pose_at, mount
                )

    def read(self) -> list[Resource]:
        """Read every device, and return those in a protective stop. Raises `DeviceFault`."""
        if self.motion is None:
            return []
        self.motion.read()
        stopped: list[Resource] = []
        for name, device in self.motion.devices.items():
            if device.state.stop is Stop.EMERGENCY:
                fix = "Release the button, power the robot on, and start the run again."
                raise DeviceFault(name, "emergency stop", fix)
            if device.state.stop is Stop.PROTECTIVE:
                stopped.append(device)
            self._require_fresh(name, device.state.stamp, STALE_MOTION)
        for name, gripper in self.grippers.items():
            gripper.read()
            self._require_fresh(name, gripper.state.stamp, STALE_STATE)
            self.motion.set_opening(name, gripper.width)
        for name, io in self.ios.items():
            self._signals[name] = read_signals(io)
            self._require_fresh(name, self._signals[name].stamp, STALE_STATE)
        for name, camera, limit in self._cameras:
            self._require_fresh(name, camera.latest_stamp(), limit)
        return stopped

    def send(self) -> None:
        """Guard this tick's commands, send them, and feed the watchdogs."""
        if self.motion is None:
            return
        self.motion.send()
        for gripper in self.grippers.values():
            gripper.send()
        for io in self.ios.values():
            send_signals(io)
        for driver in self._drivers.values():
            driver.heartbeat()

    def states(self) -> dict[str, Any]:
        """What each arm, base, gripper and I/O device last reported."""
        moving = {**(self.motion.devices if self.motion else {}), **self.grippers}
        return {name: device.state for name, device in moving.items()} | self._signals

    def halt(self) -> list[Exception]:
        """Drop every command and brake. One device's fault does not keep the rest moving."""
        return _try_all(resource.halt for resource in self.resources.values())

    def make_safe(self) -> list[Exception]:
        """Put each output into its `on_stop` state."""
        return _try_all(partial(make_safe, io) for io in self.ios.values())

    def reset(self, devices: Iterable[Resource]) -> None:
        """Clear protective stops, on the operator's word. All is at rest, and it may take seconds.

        Meanwhile the watchdogs of the other arms and bases are fed.
        """
        for device in devices:
            moving = self.motion.devices if self.motion else {}
            others = [self._drivers[name] for name in moving if name != device.name]
            with ThreadPoolExecutor(1) as pool:
                resetting = pool.submit(self._drivers[device.name].reset)
                while wait([resetting], self._clock.period).not_done:
                    for driver in others:
                        driver.heartbeat()
            resetting.result()

    def _require_fresh(self, name: str, stamp: float, limit: float) -> None:
        if not self._clock.stamp - stamp <= limit:
            cause = f"it has sent nothing new for more than {limit:.2g} s"
            raise DeviceFault(name, cause, "Check its power and its cable.")


def _try_all(calls: Iterable[Callable[[], None]]) -> list[Exception]:
    errors = []
    for call in calls:
        try:
            call()
        except Exception as error:
            errors.append(error)
    return errors
