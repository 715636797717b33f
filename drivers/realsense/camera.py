"""A D405, D415 or D435. pyrealsense2 runs in `worker`, so nothing here waits for the camera."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from sapwood.core.errors import DeviceFault
from sapwood.core.units import Duration
from sapwood.core.validation import Spec
from sapwood.drivers.cell import CameraSpec
from sapwood.drivers.interfaces import CameraDriver, Frame
from sapwood.drivers.realsense.slots import SHARED_BYTES, SLOTS, slot
from sapwood.drivers.registry import DeviceSetup
from sapwood.drivers.sidecar import Message, Sidecar
from sapwood.perception.scan import Intrinsics

FIRST_FRAME_TIMEOUT = 4.0
"""Seconds, once the camera has been found and started."""
START_TIMEOUT = 4.0
"""Seconds to start the camera."""
LOAD_TIMEOUT = 30.0
"""Seconds to compile the alignment, which is done once and takes about one."""
CLOSE_TIMEOUT = 1.0
"""Seconds. Stopping a camera that has been unplugged can hang."""


class RealSenseCamera(CameraDriver):
    class Options(Spec):
        frame_timeout: Annotated[Duration, Field(gt=0, le=10)] = 0.5
        """Beyond two frame periods, having no newer frame than this is a fault."""

    worker = "sapwood.drivers.realsense.worker"

    def __init__(self, setup: DeviceSetup) -> None:
        assert isinstance(setup.spec, CameraSpec)
        self._name, self._spec = setup.name, setup.spec
        options = self.Options.model_validate(setup.spec.options)
        self._oldest = options.frame_timeout + 2 / setup.spec.fps
        self._sidecar: Sidecar | None = None

    def settings(self) -> dict[str, Any]:
        spec = self._spec
        return {
            "product": spec.model.rpartition("_")[2].upper(),
            "serial": spec.serial,
            "recording": str(spec.recording) if spec.recording else None,
            "resolution": spec.resolution,
            "fps": round(spec.fps),
            "oldest": self._oldest,
        }

    def open(self) -> None:
        self.close()
        self._sidecar = sidecar = Sidecar(self._name, self.worker, self.settings(), SHARED_BYTES)
        try:
            for stage, timeout in (("found", LOAD_TIMEOUT), ("about", START_TIMEOUT)):
                if not sidecar.wait_for(lambda report: stage in report, timeout):  # noqa: B023
                    raise sidecar.fail("it does not start", "Unplug it and plug it in again.")
            if not sidecar.wait_for(lambda report: "stamp" in report, FIRST_FRAME_TIMEOUT):
                raise self._no_frames(sidecar)
        except BaseException:
            sidecar.close(timeout=0)
            raise

    def close(self) -> None:
        if self._sidecar is not None:
            self._sidecar.close(CLOSE_TIMEOUT)

    def about(self) -> Mapping[str, str]:
        return dict(self._report()["about"])

    @property
    def intrinsics(self) -> Intrinsics:
        return Intrinsics(*self._report()["intrinsics"])

    def latest_stamp(self) -> float:
        return float(self._report()["stamp"])

    def latest(self) -> Frame:
        while True:
            report = self._report()
            assert self._sidecar is not None
            colour, depth = slot(self._sidecar.bulk, report["count"], *report["intrinsics"][:2])
            frame = Frame(report["stamp"], colour.copy(), depth.copy())
            if self._report()["count"] - report["count"] < SLOTS - 2:
                return frame

    def _report(self) -> Message:
        if self._sidecar is None:
            raise DeviceFault(self._name, "it is not open")
        now = time.monotonic()
        report = self._sidecar.report()
        if now - report["stamp"] > self._oldest:
            raise self._no_frames(self._sidecar)
        return report

    def _no_frames(self, sidecar: Sidecar) -> DeviceFault:
        cause = sidecar.report().get("trouble") or "it sends no frames"
        if self._spec.recording:
            return sidecar.fail(cause, "Check that the recording lasts as long as the mission.")
        return sidecar.fail(cause, "Check that it is plugged in, with a USB 3 cable and no hub.")
