"""Sets a UR's digital outputs one at a time, for the worker.

Each bank of pins is one register, so a write that the controller has not yet read is lost under
the next. So each waits until the last shows in the robot's state.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any

SHOW_TIMEOUT = 0.25
"""Seconds after which a pin that something else drives no longer holds up the others."""


class Outputs:
    def __init__(self, io: Any, state: Any) -> None:
        self._banks = io.setStandardDigitalOut, io.setConfigurableDigitalOut, io.setToolDigitalOut
        self._state = state
        self._sent: tuple[str, int, int, float] | None = None
        self.written: dict[str, int] = {}
        """For each pin, the serial number of its last finished write."""

    def step(self, wanted: Mapping[str, Sequence[int]]) -> bool:
        """Go on towards a value and serial number for each pin. Returns whether all is done."""
        if self._sent:
            pin, value, serial, deadline = self._sent
            shown = self._state.getActualDigitalOutputBits() >> int(pin) & 1
            if shown != value and time.monotonic() < deadline:
                return False
            self._sent, self.written[pin] = None, serial
        waiting = [pin for pin, (_, serial) in wanted.items() if self.written.get(pin) != serial]
        if waiting:
            pin = min(waiting, key=lambda pin: wanted[pin][1])
            (bank, index), (value, serial) = divmod(int(pin), 8), wanted[pin]
            self._banks[bank](index, value)
            self._sent = pin, value, serial, time.monotonic() + SHOW_TIMEOUT
        return not waiting
