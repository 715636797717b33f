"""The process that streams from a RealSense camera or a recording, for `RealSenseCamera`."""

from __future__ import annotations

import math
import time
import zlib
from typing import Any

import numpy as np

from sapwood.drivers.realsense.library import rs, usb_context
from sapwood.drivers.realsense.slots import LARGEST_FRAME, slot
from sapwood.drivers.realsense.timing import StreamClock, Timing
from sapwood.drivers.sidecar import Host, serve

WAIT_MS = 100
"""Between looks at whether the driver has left."""
DEPTH_RESOLUTION = (1280, 720)
"""The largest that any of these cameras has. Colour can be larger."""
INFO = ("name", "serial_number", "firmware_version", "usb_type_descriptor")


def _info(device: Any, key: str) -> str:
    field = getattr(rs.camera_info, key)
    return str(device.get_info(field)) if device.supports(field) else ""


def _choose_serial(host: Host, context: Any) -> str:
    """Asked first, since a pipeline that has no camera waits 15 s for one."""
    product, serial = host.settings["product"], host.settings["serial"]
    plugged = {_info(d, "serial_number"): _info(d, "name") for d in context.query_devices()}
    if not plugged:
        fix = "Plug it into a USB 3 port, and install librealsense's udev rules."
        raise host.fail("no RealSense camera is connected", fix)
    # YAML reads a serial number as an integer, and so drops its leading zeros.
    fits = [
        number
        for number, name in plugged.items()
        if product in name and (serial is None or number.lstrip("0") == serial.lstrip("0"))
    ]
    if len(fits) == 1:
        return fits[0]
    listed = ", ".join(f"{name} ({number})" for number, name in plugged.items())
    cause = f"{len(fits) or 'no'} {product} cameras" + (f" with serial {serial}" if serial else "")
    raise host.fail(f"{cause} are connected", f"Set `model:` and `serial:` to one of: {listed}.")


def _start(host: Host, context: Any, serial: str | None) -> tuple[Any, Any]:
    settings, config, pipeline = host.settings, rs.config(), rs.pipeline(context)
    if recording := settings["recording"]:
        cause, fix = f"{recording} does not play", "Record colour and depth with librealsense."
        config.enable_device_from_file(recording, repeat_playback=False)
        config.enable_stream(rs.stream.color)
        config.enable_stream(rs.stream.depth)
    else:
        (width, height), fps = settings["resolution"], settings["fps"]
        cause = f"it cannot stream {width}x{height} at {fps} frames a second"
        fix = "Close other programs that use it, use USB 3, or change `resolution:` and `fps:`."
        config.enable_device(serial)
        config.enable_stream(rs.stream.color, width, height, rs.format.rgb8, fps)
        config.enable_stream(
            rs.stream.depth, *min((width, height), DEPTH_RESOLUTION), rs.format.z16, fps
        )
    try:
        return pipeline, pipeline.start(config)
    except RuntimeError as error:
        raise host.fail(f"{cause} ({error})", fix) from error


def _timing(image: Any, live: bool) -> Timing:
    keys = rs.frame_metadata_value.frame_timestamp, rs.frame_metadata_value.sensor_timestamp
    readout = None
    if all(map(image.supports_frame_metadata, keys)):
        read_out, exposed = map(image.get_frame_metadata, keys)
        microseconds = (read_out - exposed) % 2**32
        readout = 1e-6 * microseconds if microseconds < 10**6 else None
    domain = image.frame_timestamp_domain.name if live else "hardware_clock"
    return Timing(image.frame_number, image.timestamp / 1000, domain, readout)


def stream(host: Host, context: Any) -> None:
    live = not host.settings["recording"]
    serial = _choose_serial(host, context) if live else None
    # Slow the first time, so after a missing camera has been reported, and before frames come.
    from sapwood.drivers.realsense.images import Rectifier

    host.report(found=True)
    pipeline, profile = _start(host, context, serial)
    device = profile.get_device()
    kinds = rs.stream.color, rs.stream.depth
    colour, depth = (profile.get_stream(kind).as_video_stream_profile() for kind in kinds)
    lens = colour.get_intrinsics()
    if colour.format() not in (rs.format.rgb8, rs.format.bgr8):
        raise host.fail(f"its colour is {colour.format().name}", "Record it as RGB8.")
    if lens.width * lens.height > LARGEST_FRAME:
        raise host.fail(f"{lens.width}x{lens.height} is too large", "Use at most 1920x1080.")
    rectifier = Rectifier(colour, depth, device.first_depth_sensor().get_depth_scale())
    about = {key.replace("_", " "): value for key in INFO if (value := _info(device, key))}
    host.report(
        about=about | {"librealsense": rs.__version__},
        intrinsics=[lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy],
    )
    clocks = [StreamClock(colour.fps()), StreamClock(depth.fps())]
    count, newest, checksum = 0, -math.inf, 0
    while host.wanted() is not None:
        came, frames = pipeline.try_wait_for_frames(WAIT_MS)
        if not came:
            ended = not live and device.as_playback().current_status() == rs.playback_status.stopped
            host.report(trouble="its recording has ended" if ended else None)
            continue
        arrived, images = time.monotonic(), (frames.get_color_frame(), frames.get_depth_frame())
        if not all(images):
            continue
        stamps = [
            c.exposure(_timing(i, live), arrived) for c, i in zip(clocks, images, strict=True)
        ]
        fresh = [stamp for stamp in stamps if stamp is not None]
        # Real depth is noisy, so the same readings twice are the same image under a new number.
        pixels, readings = (np.asarray(image.get_data()) for image in images)
        last, checksum = checksum, zlib.crc32(readings.data)
        if len(fresh) < len(stamps) or (live and checksum == last and readings.any()):
            host.report(trouble="it repeats a frame")
        elif (stamp := min(fresh)) <= newest or arrived - stamp > host.settings["oldest"]:
            host.report(trouble=f"it sends frames that are {arrived - stamp:.2f} s old")
        else:
            count, newest = count + 1, stamp
            rectifier.write(pixels, readings, *slot(host.bulk, count, lens.width, lens.height))
            host.report(stamp=stamp, count=count, trouble=None)
    pipeline.stop()


if __name__ == "__main__":
    serve(lambda host: stream(host, usb_context()))
