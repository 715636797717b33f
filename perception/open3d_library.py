"""Open3D, imported so that it works on a plain server, which lacks the libusb that it links."""

import sapwood.perception.libusb  # noqa: F401

try:
    import open3d
except ImportError as error:
    raise OSError(
        f"Open3D does not load ({error}). It links to graphics libraries: on Debian or Ubuntu, "
        "run `apt-get install libgl1 libegl1 libx11-6 libidn2-0 libudev1`."
    ) from error

__all__ = ["open3d"]
