"""A UR controller's digital I/O: pins 0-7 are standard, 8-15 configurable, 16-17 on the tool."""

from __future__ import annotations

from sapwood.core.errors import DeviceFault
from sapwood.core.validation import Spec
from sapwood.drivers.cell import IoSpec
from sapwood.drivers.interfaces import IoDriver, IoState
from sapwood.drivers.registry import DeviceSetup
from sapwood.drivers.ur.arm import UrArm

PINS = range(18)


class UrIo(IoDriver):
    """Uses the connection of the arm that it is on."""

    class Options(Spec):
        pass

    def __init__(self, setup: DeviceSetup) -> None:
        assert isinstance(setup.spec, IoSpec)
        if not isinstance(setup.parent, UrArm):
            fix = "Name the arm with `on:`."
            raise DeviceFault(setup.name, "this driver needs a UR arm's connection", fix)
        self._name, self._spec, self._arm = setup.name, setup.spec, setup.parent

    def open(self) -> None:
        outputs = self._spec.outputs.values()
        self._arm.leave_outputs({o.pin: o.on_stop == "on" for o in outputs if o.on_stop != "hold"})

    def close(self) -> None:
        self._arm.flush_outputs()

    def read(self) -> IoState:
        report = self._arm.report()
        inputs, outputs = (
            {pin: bool(report[side] >> pin & 1) for pin in PINS} for side in ("inputs", "outputs")
        )
        return IoState(report["stamp"], inputs, outputs)

    def write(self, pin: int, value: bool) -> None:
        if pin not in PINS:
            raise DeviceFault(self._name, f"there is no output {pin}", "Use a pin from 0 to 17.")
        self._arm.write_output(pin, bool(value))
