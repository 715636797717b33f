"""Open3D, imported so that it works on a plain server, which lacks the libusb that it links."""

import ctypes

import libusb_package

ctypes.CDLL(str(libusb_package.get_library_path()))
import open3d  # noqa: E402

__all__ = ["open3d"]
