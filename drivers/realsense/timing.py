"""When a frame was exposed, on our clock, and whether it is new.

Where the camera does not say, the guess errs towards earlier: a frame that is taken for older than
it is costs one more frame, but one taken for newer may show the arm still moving.
"""

from __future__ import annotations

import time
from dataclasses import dataclass

from sapwood.drivers.remote_clock import RemoteClock


@dataclass(frozen=True, slots=True)
class Timing:
    """What librealsense says about one image."""

    number: int
    seconds: float
    domain: str
    """`global_time`: read-out, on the host's wall clock. `system_time`: arrival, on the same.
    `hardware_clock`: read-out, on a clock of the camera's or of the recording's own."""
    readout: float | None
    """Seconds from the middle of the exposure to read-out, if the camera's metadata has it."""


class StreamClock:
    """For one stream."""

    def __init__(self, fps: float) -> None:
        self._period = 1 / fps
        self._remote = RemoteClock()
        self._last: Timing | None = None

    def exposure(self, timing: Timing, arrived: float) -> float | None:
        """On `time.monotonic`, or None for an image that has been seen before."""
        last, self._last = self._last, timing
        if last and (timing.number <= last.number or timing.seconds == last.seconds):
            return None
        if timing.domain == "hardware_clock":
            stamp = self._remote.local(timing.seconds, arrived)
        else:
            stamp = min(timing.seconds - time.time() + time.monotonic(), arrived)
        transfer = 0.0 if timing.domain == "global_time" else self._period
        return stamp - transfer - (self._period if timing.readout is None else timing.readout)
