"""A run's time."""

from dataclasses import dataclass


@dataclass(slots=True)
class Clock:
    """Two readings, in seconds, that change only between ticks.

    `now` is the mission's time: it starts at zero and stands still during a hold. `stamp` is on
    the devices' time base (`time.monotonic` on hardware, physics time in simulation) and never
    stands still, so that what was seen before a pause is old after it.
    """

    period: float = 0.01
    now: float = 0.0
    stamp: float = 0.0

    def advance(self, stamp: float, *, held: bool = False) -> None:
        """Move on to the next tick, which begins at `stamp`."""
        if not held:
            self.now += stamp - self.stamp
        self.stamp = stamp
