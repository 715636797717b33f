"""A driver's hold on its sidecar: starting the worker, and noticing that it has gone quiet."""

from __future__ import annotations

import time

from sapwood.core.errors import DeviceFault
from sapwood.drivers.sidecar import Message, Sidecar


class Link:
    """To a worker that reports stamped states.

    Going quiet for `silence` seconds is a fault from then on, which `fix` says how to mend.
    """

    def __init__(self, device: str, module: str, silence: float, fix: str) -> None:
        self._device, self._module, self._silence, self._fix = device, module, silence, fix
        self._sidecar: Sidecar | None = None

    def start(self, settings: Message, timeout: float, cause: str, fix: str) -> None:
        """`cause` and `fix` are the fault if no state comes within `timeout` seconds."""
        self.close()
        self._sidecar = sidecar = Sidecar(self._device, self._module, settings)
        try:
            if not sidecar.wait_for(lambda report: "stamp" in report, timeout):
                raise sidecar.fail(cause, fix)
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
            raise self.sidecar.fail(f"no new state has arrived for {age:.2f} s", self._fix)
        return report

    def command(self, **changes: object) -> None:
        """Change what is wanted. Raises if the worker has failed or gone quiet."""
        self.report()
        self.sidecar.want(**changes)

    def tell(self, **changes: object) -> None:
        """For a stop or a heartbeat. Unlike a command, it never raises."""
        if self._sidecar is not None:
            self._sidecar.want(**changes)

    def close(self) -> None:
        if self._sidecar is not None:
            self._sidecar.close()
