"""A RealSense made of librealsense's software device: a recording of it, or the device live.

It looks at a wall with a red square in front of it. Depth and colour have lenses of their own,
set apart, so the two agree only once they have been aligned and undistorted.
"""

from __future__ import annotations

import itertools
import threading
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from sapwood.drivers.realsense.library import rs, usb_context
from sapwood.drivers.sidecar import Host, serve

WALL, SQUARE = 1.0, 0.5
"""Their distances, in metres."""
SQUARE_X, SQUARE_Y = (0.10, 0.22), (0.04, 0.16)
"""Its edges in the colour camera's frame, in metres."""
DEPTH_OFFSET = 0.015
"""Metres from the colour lens to the depth lens, along x."""
READOUT = 0.008
"""Seconds from the middle of an exposure to its timestamp."""


@dataclass(frozen=True, slots=True)
class FakeCamera:
    width: int = 320
    height: int = 240
    fps: int = 30
    name: str = "Intel RealSense D435"
    serial: str = "012345678901"
    depth_scale: float = 0.001
    distortion: float = 0.0
    """The first radial coefficient of the colour lens."""
    model: str = "inverse_brown_conrady"
    domain: str = "global_time"
    fault: Literal["unplugged", "repeats", "frozen", "old"] | None = None
    """When live: frames stop, come again, come again under new numbers, or come ever later."""
    fault_after: float = 0.5
    """Seconds from the first frame."""


class _Device:
    def __init__(self, camera: FakeCamera) -> None:
        self.camera, self.device = camera, rs.software_device()
        self.device.register_info(rs.camera_info.name, camera.name)
        self.device.register_info(rs.camera_info.serial_number, camera.serial)
        self.sensors = [self.device.add_sensor(name) for name in ("Stereo Module", "RGB Camera")]
        self.sensors[0].add_read_only_option(rs.option.depth_units, camera.depth_scale)
        lenses = self._lens(0.6, 0.0), self._lens(0.9, camera.distortion)
        self.profiles = [
            self._add_stream(0, rs.stream.depth, rs.format.z16, lenses[0]),
            self._add_stream(1, rs.stream.color, rs.format.rgb8, lenses[1]),
        ]
        colour_from_depth = rs.extrinsics()
        colour_from_depth.rotation = np.eye(3).ravel().tolist()
        colour_from_depth.translation = [DEPTH_OFFSET, 0, 0]
        self.profiles[0].register_extrinsics_to(self.profiles[1], colour_from_depth)
        self.device.create_matcher(rs.matchers.default)
        self._depth = np.where(_sees_square(lenses[0], DEPTH_OFFSET), SQUARE, WALL)
        red = _sees_square(lenses[1], 0.0)[..., None]
        self._colour = np.where(red, (200, 30, 10), (90, 90, 90)).astype(np.uint8)

    def _lens(self, focal_widths: float, distortion: float) -> Any:
        camera, lens = self.camera, rs.intrinsics()
        lens.width, lens.height = camera.width, camera.height
        lens.fx = lens.fy = focal_widths * camera.width
        lens.ppx, lens.ppy = camera.width / 2 + 1.5, camera.height / 2 - 2.5
        lens.model = getattr(rs.distortion, camera.model if distortion else "brown_conrady")
        lens.coeffs = [distortion, 0, 0, 0, 0]
        return lens

    def _add_stream(self, index: int, kind: Any, layout: Any, lens: Any) -> Any:
        stream = rs.video_stream()
        stream.type, stream.fmt, stream.uid, stream.bpp = kind, layout, index, 2 + index
        stream.width, stream.height, stream.fps = lens.width, lens.height, self.camera.fps
        stream.index, stream.intrinsics = 0, lens
        return self.sensors[index].add_video_stream(stream, True).as_video_stream_profile()

    def emit(self, number: int, seconds: float, noise_seed: int) -> None:
        noise = np.random.default_rng(noise_seed).integers(-1, 2, self._depth.shape)
        depth = (np.round(self._depth / self.camera.depth_scale) + noise).astype(np.uint16)
        keys = rs.frame_metadata_value
        for index, pixels in enumerate((depth, self._colour)):
            frame, sensor = rs.software_video_frame(), self.sensors[index]
            frame.bpp, frame.stride = 2 + index, (2 + index) * self.camera.width
            frame.pixels, frame.profile = pixels, self.profiles[index]
            frame.frame_number, frame.timestamp = number, 1000 * seconds
            frame.domain = getattr(rs.timestamp_domain, self.camera.domain)
            frame.depth_units = self.camera.depth_scale
            sensor.set_metadata(keys.frame_timestamp, int(1e6 * seconds) % 2**32)
            sensor.set_metadata(keys.sensor_timestamp, int(1e6 * (seconds - READOUT)) % 2**32)
            sensor.on_video_frame(frame)

    def play_live(self) -> None:
        camera = self.camera
        shift = -time.time() if camera.domain == "hardware_clock" else 0.0
        while not all(sensor.get_active_streams() for sensor in self.sensors):
            time.sleep(0.01)
        began, good = time.time(), (0, 0.0)
        for number in itertools.count(1):
            time.sleep(1 / camera.fps)
            now = time.time() + shift
            if camera.fault is None or time.time() - began < camera.fault_after:
                good = number, now
                self.emit(number, now, number)
            elif camera.fault == "repeats":
                self.emit(*good, good[0])
            elif camera.fault == "frozen":
                self.emit(number, now, good[0])
            elif camera.fault == "old":
                self.emit(number, now - 2.0, number)


def _sees_square(lens: Any, offset: float) -> Any:
    """Which pixels do, from a lens that is `offset` along x."""
    u, v = np.meshgrid(np.arange(lens.width), np.arange(lens.height))
    bent = np.stack([(u - lens.ppx) / lens.fx, (v - lens.ppy) / lens.fy])
    ray = bent
    for _ in range(20):
        ray = bent / (1 + lens.coeffs[0] * (ray**2).sum(axis=0))
    x, y = ray[0] * SQUARE + offset, ray[1] * SQUARE
    return (SQUARE_X[0] < x) & (x < SQUARE_X[1]) & (SQUARE_Y[0] < y) & (y < SQUARE_Y[1])


def record(path: Path, seconds: float, camera: FakeCamera | None = None) -> Path:
    """Write a recording, whose name must end in .db3. This takes as long as it lasts."""
    device = _Device(camera or FakeCamera())
    recorder = rs.recorder(str(path), device.device)
    sensors = recorder.query_sensors()
    for sensor, profile in zip(sensors, device.profiles, strict=True):
        sensor.open(profile)
        sensor.start(lambda frame: None)
    began = time.time()
    for number in range(1, round(seconds * device.camera.fps) + 1):
        time.sleep(max(0.0, began + number / device.camera.fps - time.time()))
        device.emit(number, time.time(), number)
    recorder.pause()
    for sensor in sensors:
        sensor.stop()
        sensor.close()
    return path


def plug_in(driver: Any, *cameras: FakeCamera) -> None:
    """Have a `RealSenseCamera` that is not yet open find these cameras as if they were on USB."""
    settings = driver.settings() | {"fakes": [asdict(camera) for camera in cameras]}
    driver.worker, driver.settings = "sapwood.drivers.standins.realsense", lambda: settings


def _work(host: Host) -> None:
    from sapwood.drivers.realsense.worker import stream

    # A context forgets a software device unless the list that announced it is kept.
    context, announced = usb_context(), []
    context.set_devices_changed_callback(lambda change: announced.append(change.get_new_devices()))
    for fake in host.settings["fakes"]:
        device = _Device(FakeCamera(**fake))
        device.device.add_to(context)
        threading.Thread(target=device.play_live, daemon=True).start()
    stream(host, context)


if __name__ == "__main__":
    serve(_work)
