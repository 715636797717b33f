"""Import this before Open3D or pyrealsense2: both link a libusb that a plain server lacks."""

import ctypes

import libusb_package

LIBRARY = ctypes.CDLL(str(libusb_package.get_library_path()))
