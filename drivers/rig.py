"""A cell's devices on top of their drivers, simulated or real: read and commanded once a tick."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import TYPE_CHECKING, Any, cast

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

if TYPE_CHECKING:
    from sapwood.drivers.motion.setup import Motion

STALE_MOTION = 0.2
"""Seconds after which the state of an arm or a base is too old to move on."""
STALE_STATE = 1.0
"""The same for a gripper or I/O, and for a camera beyond two of its frame periods."""


class Rig:
    """Cameras that are left out of `drivers` are left out of the rig."""

    def __init__(
        self,
        cell: Cell | None,
        drivers: Mapping[str, Driver],
        clock: Clock,
        *,
        real_time: bool = False,
    ) -> None:
        self.operator = Operator()
        self.resources: dict[str, Resource] = {"operator": self.operator}
        self.grippers: dict[str, Gripper] = {}
        self.ios: dict[str, Io] = {}
        self._drivers = drivers
        self._clock = clock
        self._readers: list[Callable[[], None]] = []
        self._senders: list[Callable[[], None]] = []
        self._signals: dict[str, IoState] = {}
        self.motion = None
        if cell is None:
            return
        from sapwood.drivers.motion.setup import Motion  # Heavy, and only cells need it.

        self.motion = motion = Motion(cell, drivers, clock, real_time=real_time)
        self.resources |= {"world": motion.world, **motion.devices}
        self._readers += [partial(self._read_moving, motion, name) for name in motion.devices]
        self._senders.append(motion.send)
        for name in cell.arms:
            cast(ArmDriver, drivers[name]).set_payload(*cell.payload(name))
        for name, gripper in cell.grippers.items():
            driver = cast(GripperDriver, drivers[name])
            self.grippers[name] = Gripper(name, gripper.description, driver, gripper.on)
            self._readers.append(partial(self._read_gripper, motion, self.grippers[name]))
            self._senders.append(self.grippers[name].send)
        for name, io in cell.ios.items():
            self.ios[name] = Io(name, io, cast(IoDriver, drivers[name]))
            self._readers.append(partial(self._read_io, self.ios[name]))
            self._senders.append(partial(send_signals, self.ios[name]))
        self.resources |= {**self.grippers, **self.ios}
        for name, camera in cell.cameras.items():
            if name in drivers:
                source = cast(CameraDriver, drivers[name])
                self._readers.append(partial(self._read_camera, name, source, camera.fps))
                pose_at = partial(motion.camera_pose_at, name)
                mount = self.resources.get(camera.on or "")
                self.resources[name] = Camera(
                    name, camera.description, source, clock, pose_at, mount
                )

    def read(self) -> list[Resource]:
        """Read every device, and return those in a protective stop. Raises `DeviceFault`.

        One device's fault does not keep the rest from being read, and so seen to come to rest.
        """
        _do_all(self._readers)
        moving = self.motion.devices.values() if self.motion else ()
        return [device for device in moving if device.state.stop is Stop.PROTECTIVE]

    def send(self) -> None:
        """Guard this tick's commands, send them, and feed the watchdogs."""
        try:
            for send in self._senders:
                send()
        finally:
            _do_all(_beats(self._drivers.values()))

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

    def reset(self, devices: Iterable[Resource], meanwhile: Callable[[], None]) -> None:
        """Clear protective stops, on the operator's word. All is at rest, and it may take seconds.

        All along, the other devices' watchdogs are fed, inputs are read and `meanwhile` is called.
        """

        def watch() -> None:
            for io in self.ios.values():
                read_signals(io)
            meanwhile()

        for device in devices:
            others = [driver for name, driver in self._drivers.items() if name != device.name]
            self._wait_for(self._drivers[device.name].reset, [*_beats(others), watch])

    def close(self) -> list[Exception]:
        """Close the drivers, carriers last. Each is fed until its turn, or it would trip."""
        drivers, errors = list(self._drivers.values()), []
        while drivers:
            errors += _try_all([partial(self._wait_for, drivers.pop().close, _beats(drivers))])
        return errors

    def _wait_for(self, slow: Callable[[], None], each_period: list[Callable[[], None]]) -> None:
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(slow)
            _do_all(each_period)
            while wait([job], self._clock.period).not_done:
                _do_all(each_period)
        job.result()

    def _read_moving(self, motion: Motion, name: str) -> None:
        motion.read(name)
        state = motion.devices[name].state
        if state.stop is Stop.EMERGENCY:
            fix = "Release the button, power the robot on, and start the run again."
            raise DeviceFault(name, "emergency stop", fix)
        self._require_fresh(name, state.stamp, STALE_MOTION)

    def _read_gripper(self, motion: Motion, gripper: Gripper) -> None:
        gripper.read()
        self._require_fresh(gripper.name, gripper.state.stamp, STALE_STATE)
        motion.set_opening(gripper.name, gripper.width)

    def _read_io(self, io: Io) -> None:
        self._signals[io.name] = read_signals(io)
        self._require_fresh(io.name, self._signals[io.name].stamp, STALE_STATE)

    def _read_camera(self, name: str, camera: CameraDriver, fps: float) -> None:
        self._require_fresh(name, camera.latest_stamp(), STALE_STATE + 2 / fps)

    def _require_fresh(self, name: str, stamp: float, limit: float) -> None:
        if not self._clock.stamp - stamp <= limit:
            cause = f"it has sent nothing new for more than {limit:.2g} s"
            raise DeviceFault(name, cause, "Check its power and its cable.")


def _beats(drivers: Iterable[Driver]) -> list[Callable[[], None]]:
    return [driver.heartbeat for driver in drivers]


def _try_all(calls: Iterable[Callable[[], None]]) -> list[Exception]:
    errors = []
    for call in calls:
        try:
            call()
        except Exception as error:
            errors.append(error)
    return errors


def _do_all(calls: Iterable[Callable[[], None]]) -> None:
    if errors := _try_all(calls):
        raise errors[0]
