"""What the arm and the hand share: starting a worker, and noticing that it has gone quiet."""

from __future__ import annotations

import time

from sapwood.core.errors import DeviceFault
from sapwood.drivers.sidecar import Message, Sidecar

CONNECT_TIMEOUT = 2.0
"""Seconds. libfranka itself would wait a minute for an address that does not answer."""

CHECK_LINK = "Check that the controller is on, and the cable to its own network port."


class Link:
    """A worker that reports stamped states. Going quiet for `silence` seconds is latched."""

    def __init__(self, device: str, module: str, silence: float) -> None:
        self._device, self._module, self._silence = device, module, silence
        self._sidecar: Sidecar | None = None

    def open(self, host: str | None, settings: Message) -> None:
        if not host:
            fix = "Give the arm a `host:` in the cell: the address of the Franka controller."
            raise DeviceFault(self._device, "no host is set", fix)
        self.close()
        self._sidecar = sidecar = Sidecar(self._device, self._module, settings | {"host": host})
        try:
            if not sidecar.wait_for(lambda report: "stamp" in report, CONNECT_TIMEOUT):
                raise sidecar.fail(
                    f"no Franka answered at {host} within {CONNECT_TIMEOUT:g} s",
                    "Check `host:`, the cable and the firewall (the state arrives by UDP), and "
                    "that no other program is connected.",
                )
        except BaseException:
            sidecar.close(timeout=0)
            raise

    @property
    def sidecar(self) -> Sidecar:
        if self._sidecar is None:
            raise DeviceFault(self._device, "it is not open")
        return self._sidecar

    def report(self) -> Message:
        now = time.monotonic()
        report = self.sidecar.report()
        if (age := now - report["stamp"]) > self._silence:
            raise self.sidecar.fail(f"no new state has arrived for {age:.2f} s", CHECK_LINK)
        return report

    def withdraw(self, **changes: object) -> None:
        """Ask for something that stops. Unlike a command, it never raises."""
        if self._sidecar is not None:
            self._sidecar.want(**changes)

    def close(self) -> None:
        if self._sidecar is not None:
            self._sidecar.close()
