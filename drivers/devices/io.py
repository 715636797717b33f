"""Digital inputs and outputs, as skills see them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated

from sapwood.core.errors import DeviceFault, Failure
from sapwood.core.resources import Names, Resource
from sapwood.core.tasks import next_tick, now, require
from sapwood.core.validation import suggest
from sapwood.drivers.interfaces import IoDriver, IoState

if TYPE_CHECKING:
    from sapwood.drivers.cell import IoSpec

OutputName = Annotated[str, Names("output")]
"""An input of a skill that must be one of the cell's outputs."""

CONFIRM_WITHIN = 1.0
"""Seconds in which the device must report an output at the value that it was set to."""


class IoView(Resource):
    """The signals as of this tick, by their names in the cell: `io["door_open"]`."""

    def __init__(self, name: str, spec: IoSpec, driver: IoDriver) -> None:
        self.name = name
        self._spec = spec
        self._driver = driver
        self._state = IoState(-math.inf, {}, {})
        self._pending: dict[int, bool] = {}

    def __getitem__(self, signal: str) -> bool:
        if signal in self._spec.inputs:
            return self._state.inputs.get(self._spec.inputs[signal], False)
        return self._state.outputs.get(self._spec.outputs[signal].pin, False)

    def __getattr__(self, signal: str) -> bool:
        if signal.startswith("_") or not (
            signal in self._spec.inputs or signal in self._spec.outputs
        ):
            raise AttributeError(f"there is no signal '{signal}'")
        return self[signal]


class Io(IoView):
    """Outputs that the skill may set. Parallel branches can share them."""

    moves = True

    async def set(self, output: str, value: bool) -> None:
        """Set an output, and wait until the device reports that it is so."""
        if output not in self._spec.outputs:
            advice = suggest(output, self._spec.outputs)
            raise Failure(f"{self.name} has no output '{output}'. {advice}", code="bad_command")
        pin, value = self._spec.outputs[output].pin, bool(value)
        deadline = now() + CONFIRM_WITHIN
        while True:
            require(self)
            self._pending[pin] = value
            await next_tick()
            if self[output] == value:
                return
            if now() > deadline:
                cause = f"the output {output} did not turn {'on' if value else 'off'}"
                raise DeviceFault(self.name, cause, "See whether something else drives the pin.")

    def halt(self) -> None:
        self._pending.clear()


def read_signals(io: Io) -> IoState:
    """Take this tick's state from the driver. Not a method, to leave every name to signals."""
    io._state = io._driver.read()
    return io._state


def send_signals(io: Io) -> None:
    """Pass this tick's outputs to the driver."""
    while io._pending:
        io._driver.write(*io._pending.popitem())


def make_safe(io: Io) -> None:
    """Put each output into its `on_stop` state."""
    io._pending.clear()
    for output in io._spec.outputs.values():
        if output.on_stop != "hold":
            io._driver.write(output.pin, output.on_stop == "on")
