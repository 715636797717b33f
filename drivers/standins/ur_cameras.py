"""The UR stand-in with its simulator's cameras, so that perception can be rehearsed in real time.

Each camera's newest frame is a file, whose modification time is the frame's stamp. `ServedCamera`
reads those files. It is not a shipped driver, since `run` never simulates unless it is made to.
"""

from __future__ import annotations

import os
import sys
import threading
import time
from dataclasses import astuple
from pathlib import Path
from typing import Any, cast

import numpy as np

from sapwood.core.validation import Spec
from sapwood.drivers.interfaces import CameraDriver, Frame
from sapwood.drivers.registry import DeviceSetup
from sapwood.drivers.standins.ur import UrController
from sapwood.perception.scan import Intrinsics

UR_WITH_CAMERAS = f"{__name__}:FilmedUrController"
"""For `StandIn(UR_WITH_CAMERAS, folder=path, cameras=["wrist"], cell=path, scene=path)`."""

FRAME_PAUSE = 0.15
"""Seconds between drawings, which take too long for a camera's own rate."""


class FilmedUrController(UrController):
    def __init__(self, host: str, folder: str, cameras: list[str], **settings: Any) -> None:
        super().__init__(host, **settings)
        self._folder, self._cameras = Path(folder), cameras
        self._serve_frames()
        sys.setswitchinterval(0.0005)
        threading.Thread(target=self._film, daemon=True).start()

    def _film(self) -> None:
        while True:
            time.sleep(FRAME_PAUSE)
            self._serve_frames()

    def _serve_frames(self) -> None:
        simulator, draft = self._body.simulator, self._folder / "draft"
        for name in self._cameras:
            camera = cast(CameraDriver, simulator.drivers[name])
            offset, frame = time.monotonic() - simulator.time, camera.latest()
            with draft.open("wb") as file:
                for array in (np.array(astuple(camera.intrinsics)), frame.colour, frame.depth):
                    np.save(file, array)
            os.utime(draft, (0, frame.stamp + offset))
            draft.replace(self._folder / name)


class ServedCamera(CameraDriver):
    class Options(Spec):
        folder: str

    def __init__(self, setup: DeviceSetup) -> None:
        self._path = Path(self.Options.model_validate(setup.spec.options).folder, setup.name)

    def open(self) -> None:
        width, height, *lens = np.load(self._path).tolist()
        self._intrinsics = Intrinsics(int(width), int(height), *lens)

    @property
    def intrinsics(self) -> Intrinsics:
        return self._intrinsics

    def latest_stamp(self) -> float:
        return self._path.stat().st_mtime

    def latest(self) -> Frame:
        with self._path.open("rb") as file:
            _, colour, depth = (np.load(file) for _ in range(3))
            return Frame(os.fstat(file.fileno()).st_mtime, colour, depth)
