"""pyrealsense2, imported so that it works on a plain server and stays off the network."""

import json
from typing import Any

import sapwood.perception.libusb  # noqa: F401

# isort: split
import pyrealsense2

rs: Any = pyrealsense2


def usb_context() -> Any:
    """A context that does not look for cameras on the network."""
    return rs.context(json.dumps({"dds": {"enabled": False}}))
