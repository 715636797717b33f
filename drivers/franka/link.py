"""How the arm and the hand each reach their worker."""

from __future__ import annotations

from sapwood.core.errors import DeviceFault
from sapwood.drivers.link import Link
from sapwood.drivers.sidecar import Message

CONNECT_TIMEOUT = 2.0
"""Seconds. libfranka itself would wait a minute for an address that does not answer."""

CHECK_LINK = "Check that the controller is on, and the cable to its own network port."


class FrankaLink(Link):
    def __init__(self, device: str, module: str, silence: float) -> None:
        super().__init__(device, module, silence, CHECK_LINK)

    def open(self, host: str | None, settings: Message) -> None:
        if not host:
            fix = "Give the arm a `host:` in the cell: the address of the Franka controller."
            raise DeviceFault(self._device, "no host is set", fix)
        self.start(
            settings | {"host": host},
            CONNECT_TIMEOUT,
            f"no Franka answered at {host} within {CONNECT_TIMEOUT:g} s",
            "Check `host:`, the cable and the firewall (the state arrives by UDP), and that no "
            "other program is connected.",
        )
