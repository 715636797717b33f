"""Open3D, imported so that it works on a plain server, which lacks the libusb that it links."""

import sapwood.perception.libusb  # noqa: F401

# isort: split
import open3d

__all__ = ["open3d"]
