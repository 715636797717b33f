"""A CB3 or e-series arm. ur-rtde runs in `worker`, so nothing here waits for the robot."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated

import numpy as np
from pydantic import Field

from sapwood.core.errors import DeviceFault
from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.core.units import Duration, Number
from sapwood.core.validation import Spec
from sapwood.drivers.cell import ArmSpec
from sapwood.drivers.command_checks import CheckedArm
from sapwood.drivers.interfaces import ArmState, Freedrive, Stop
from sapwood.drivers.link import Link
from sapwood.drivers.registry import DeviceSetup
from sapwood.drivers.robots.catalogue import ARMS
from sapwood.drivers.sidecar import Message

CONNECT_TIMEOUT = 4.0
RESET_TIMEOUT = 15.0
BRAKING_TIME = 0.15
"""Seconds in which the arm stops from the cell's joint speed limit, if it is able to."""
WORKER_MARGIN = 0.1
"""Seconds by which the worker, which knows the cause, is first to report a missing state."""


def _pose(vector: list[float]) -> Pose:
    return Pose(np.array(vector[:3]), rotation_from_rotvec(vector[3:]))


class UrArm(CheckedArm, Freedrive):
    class Options(Spec):
        watchdog: Annotated[Duration, Field(ge=0.05, le=2)] = 0.2
        """The arm stops, for good, when the tick loop has been silent for this long."""
        state_timeout: Annotated[Duration, Field(ge=0.05, le=2)] = 0.2
        """A state that is missing or frozen for this long is a fault."""
        speed_slider: Annotated[Number, Field(ge=0.02, le=1)] | None = None
        """Set on connecting. By default the slider stays where the operator left it."""
        zero_force_sensor: bool = True
        """Take the force on an e-series' tool to be zero until the first motion."""

    def __init__(self, setup: DeviceSetup) -> None:
        assert isinstance(setup.spec, ArmSpec)
        self.host = setup.host
        self._name, self._spec = setup.name, setup.spec
        self._options = self.Options.model_validate(setup.spec.options)
        silence = self._options.state_timeout + WORKER_MARGIN
        fix = "Check the cable, and the computer's load."
        self._link = Link(setup.name, "sapwood.drivers.ur.worker", silence, fix)
        self._resets = self._writes = 0
        self._outputs: dict[str, tuple[bool, int]] = {}
        self._on_stop: dict[str, bool] = {}

    def open(self) -> None:
        if not self.host:
            fix = "Give it a `host:` in the cell: the address in the pendant's network settings."
            raise DeviceFault(self._name, "no host is set", fix)
        self.close()
        self._resets, self._outputs, self._on_stop = 0, {}, {}
        limits, model = self._spec.limits, self._spec.description
        acceleration = max(2 * limits.joint_acceleration, limits.joint_speed / BRAKING_TIME)
        settings = self._options.model_dump() | {
            "host": self.host,
            "model": self._spec.model if self._spec.model in ARMS else None,
            "acceleration": min(acceleration, model.max_acceleration),
        }
        cause = f"the controller at {self.host} was not ready within {CONNECT_TIMEOUT:g} s"
        fix = "Check `host:` and Remote Control, and close any pop-up on the pendant."
        self._link.start(settings, CONNECT_TIMEOUT, cause, fix)

    def close(self) -> None:
        self.halt()
        self.flush_outputs()
        self._link.close()

    def about(self) -> Mapping[str, str]:
        report = self.report()
        return {**report["about"], "TCP on the pendant": repr(_pose(report["tcp_offset"]))}

    def read(self) -> ArmState:
        report = self.report()
        q, dq, wrench = (np.array(report[key]) for key in ("q", "dq", "wrench"))
        if not report["e_series"]:
            # A CB3 gives the torque about its tool centre point, an e-series about the flange.
            tcp = _pose(report["tcp"])
            flange = tcp @ _pose(report["tcp_offset"]).inverse()
            wrench[3:] += np.cross(tcp.position - flange.position, wrench[:3])
        stop = Stop(report["stop"]) if report["stop"] else None
        return ArmState(report["stamp"], q, dq, wrench, report["speed_scale"], stop)

    def reported_tool_pose(self) -> Pose:
        """Of the tool centre point that is set on the pendant."""
        return _pose(self.report()["tcp"])

    def reported_payload(self) -> float | None:
        """Zero is how a robot is delivered, so it counts as not set."""
        return self.report()["payload"] or None

    def heartbeat(self) -> None:
        self._link.tell(beat=time.monotonic())

    def command_velocity(self, dq: Array, valid_for: float) -> None:
        """It takes effect only once `heartbeat` has started the watchdog."""
        velocity = self._numbers(dq, (6,), "joint velocity")
        until = time.monotonic() + self._numbers(valid_for, (), "duration")
        self._link.command(command={"dq": velocity, "until": until})

    def halt(self) -> None:
        self._link.tell(command=None, freedrive=False)

    def set_payload(self, mass: float, centre: Array) -> None:
        payload = self._numbers([mass, *centre], (4,), "payload")
        if not 0 <= mass <= (most := self._spec.description.payload):
            raise DeviceFault(self._name, f"a payload of {mass:g} kg is not within 0 to {most:g}")
        self._link.command(payload=payload)

    def set_freedrive(self, on: bool) -> None:
        self._link.command(command=None, freedrive=on)

    def reset(self) -> None:
        """Takes up to five seconds. The stop stays if a safeguard is still open."""
        if self.report()["stop"] != Stop.PROTECTIVE.value:
            return
        self._resets += 1
        self._link.command(command=None, freedrive=False, resets=self._resets)
        sidecar = self._link.sidecar
        if not sidecar.wait_for(lambda report: report["resets"] == self._resets, RESET_TIMEOUT):
            raise sidecar.fail("the protective stop was not cleared", "Look at the pendant.")

    def report(self) -> Message:
        """The worker's newest report, for `UrIo` too. Raises, from then on, if it is stale."""
        return self._link.report()

    def write_output(self, pin: int, value: bool) -> None:
        self._writes += 1
        self._outputs[str(pin)] = (value, self._writes)
        self._link.command(outputs=self._outputs)

    def leave_outputs(self, on_stop: Mapping[int, bool]) -> None:
        """Declare what the worker sets outputs to, should it outlive the run or meet a fault."""
        self._on_stop |= {str(pin): value for pin, value in on_stop.items()}
        self._link.command(on_stop=self._on_stop)

    def flush_outputs(self) -> None:
        """Wait, briefly, until every write has gone to the controller."""
        wanted = {pin: serial for pin, (_, serial) in self._outputs.items()}
        if wanted:
            with suppress(DeviceFault):
                self._link.sidecar.wait_for(lambda report: report.get("written") == wanted, 1.0)
