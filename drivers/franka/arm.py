"""The FR3 and the Panda. franky runs in `arm_worker`, so nothing here waits for the robot."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from sapwood.core.geometry import Array, Pose
from sapwood.core.units import Duration, Force, Torque
from sapwood.core.validation import Spec
from sapwood.drivers.cell import ArmSpec
from sapwood.drivers.command_checks import CheckedArm
from sapwood.drivers.franka.link import FrankaLink
from sapwood.drivers.interfaces import ArmState, Freedrive, Impedance, Stop
from sapwood.drivers.registry import DeviceSetup

REFLEX_MARGIN = 1.25
"""The robot's reflex is set this far above the cell's force limit, so the guard acts first."""
RESET_TIMEOUT = 5.0
"""Seconds for the robot's error recovery."""


class FrankaArm(CheckedArm, Impedance, Freedrive):
    class Options(Spec):
        enforce_realtime: bool = True
        """Refuse to connect without a real-time kernel. Turn it off for a stand-in only."""
        state_timeout: Annotated[Duration, Field(gt=0, le=2)] = 0.2
        """A state that is missing or unchanged for this long is a fault."""
        reflex_force: Annotated[Force, Field(gt=0)] | None = None
        """At the tool, for the robot's own reflex. By default a quarter above `limits.force`."""
        reflex_torque: Annotated[Torque, Field(gt=0)] = 30.0
        """At any joint."""

    def __init__(self, setup: DeviceSetup) -> None:
        assert isinstance(setup.spec, ArmSpec)
        self.host = setup.host
        self._name, self._spec = setup.name, setup.spec
        self._options = self.Options.model_validate(setup.spec.options)
        worker = "sapwood.drivers.franka.arm_worker"
        self._link = FrankaLink(setup.name, worker, self._options.state_timeout)
        self._resets = 0

    def open(self) -> None:
        limits, model = self._spec.limits, self._spec.description
        self._resets = 0
        settings = self._options.model_dump() | {
            "reflex_force": self._options.reflex_force or REFLEX_MARGIN * limits.force,
            "tool_speed": limits.tool_speed,
            "tool_turn_rate": limits.tool_turn_rate,
            "lower": model.lower,
            "upper": model.upper,
        }
        self._link.open(self.host, settings)

    def close(self) -> None:
        self._link.close()

    def about(self) -> Mapping[str, str]:
        return dict(self._link.report()["about"])

    def read(self) -> ArmState:
        report = self._link.report()
        q, dq, wrench = (np.array(report[key]) for key in ("q", "dq", "wrench"))
        stop = Stop(report["stop"]) if report["stop"] else None
        return ArmState(report["stamp"], q, dq, wrench, stop=stop)

    def reported_tool_pose(self) -> Pose:
        return Pose.from_matrix(self._link.report()["base_from_tool"])

    def command_velocity(self, dq: Array, valid_for: float) -> None:
        self._command(valid_for, dq=self._numbers(dq, (7,), "joint velocity"))

    def command_impedance(
        self, base_from_tool: Pose, stiffness: tuple[float, float], valid_for: float
    ) -> None:
        self._command(
            valid_for,
            base_from_tool=self._numbers(base_from_tool.matrix, (4, 4), "pose"),
            stiffness=self._numbers(stiffness, (2,), "stiffness"),
        )

    def halt(self) -> None:
        self._link.tell(command=None)

    def set_payload(self, mass: float, centre: Array) -> None:
        """The robot takes a new load only at rest, so it is applied at the next standstill."""
        self._link.command(payload=self._numbers([mass, *centre], (4,), "payload"))

    def set_freedrive(self, on: bool) -> None:
        """Let go of the arm, so that a person can guide it with the robot's own buttons."""
        self._link.command(command=None, freedrive=on)

    def reset(self) -> None:
        self._resets += 1
        self._link.command(command=None, resets=self._resets)
        sidecar = self._link.sidecar
        if not sidecar.wait_for(lambda report: report["resets"] == self._resets, RESET_TIMEOUT):
            raise sidecar.fail("the robot did not finish its error recovery", "Look in Desk.")

    def _command(self, valid_for: float, **command: Any) -> None:
        until = time.monotonic() + self._numbers(valid_for, (), "duration")
        self._link.command(command=command | {"until": until})
