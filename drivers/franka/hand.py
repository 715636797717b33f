"""The Franka Hand. franky runs in `hand_worker`, so nothing here waits for the fingers."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from sapwood.core.errors import DeviceFault
from sapwood.core.units import Duration
from sapwood.core.validation import Spec
from sapwood.drivers.franka.arm import FrankaArm
from sapwood.drivers.franka.link import FrankaLink
from sapwood.drivers.interfaces import GripperDriver, GripperState
from sapwood.drivers.registry import DeviceSetup


class FrankaHand(GripperDriver):
    """Reached at its own `host`, or else at that of the arm that it is on. It never homes."""

    class Options(Spec):
        state_timeout: Annotated[Duration, Field(gt=0, le=2)] = 0.5
        """A state that is missing for this long is a fault."""

    def __init__(self, setup: DeviceSetup) -> None:
        arm = setup.parent
        self._name = setup.name
        self._host = setup.host or (arm.host if isinstance(arm, FrankaArm) else None)
        options = self.Options.model_validate(setup.spec.options)
        worker = "sapwood.drivers.franka.hand_worker"
        self._link = FrankaLink(setup.name, worker, options.state_timeout)
        self._serial = 0

    def open(self) -> None:
        self._serial = 0
        self._link.open(self._host, {})

    def close(self) -> None:
        self._link.close()

    def about(self) -> Mapping[str, str]:
        return dict(self._link.report()["about"])

    def read(self) -> GripperState:
        report = self._link.report()
        return GripperState(report["stamp"], report["width"], report["done"] != self._serial)

    def move(self, width: float, speed: float) -> None:
        self._command(width=width, speed=speed)

    def grasp(self, force: float, speed: float) -> None:
        self._command(force=force, speed=speed)

    def halt(self) -> None:
        self._link.tell(command=None)

    def _command(self, **command: float) -> None:
        if not all(math.isfinite(value) and value >= 0 for value in command.values()):
            raise DeviceFault(self._name, f"{command} is not a valid command")
        self._serial += 1
        numbers = {name: float(value) for name, value in command.items()}
        self._link.command(command=numbers, serial=self._serial)
