"""Places the stamps of a device's own clock on ours, without the two being synchronised."""

import math

DRIFT = 2e-4
"""Seconds a second by which the two clocks may run apart."""


class RemoteClock:
    """The quickest delivery so far fixes the offset, so what arrives late is seen to be old.

    A delay that every message has cannot be seen.
    """

    def __init__(self) -> None:
        self._offset = math.inf
        self._arrived = -math.inf

    def local(self, remote: float, arrived: float) -> float:
        """Our time for a stamp of theirs, on a message that arrived at our time `arrived`."""
        self._offset = min(self._offset + DRIFT * (arrived - self._arrived), arrived - remote)
        self._arrived = arrived
        return min(remote + self._offset, arrived)

    def remote(self, local: float) -> float:
        return local - self._offset
