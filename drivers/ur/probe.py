"""A first look at a controller, before ur-rtde connects.

ur-rtde waits without limit for a silent address and ignores a refused protocol version, so
neither could be explained from its errors.
"""

import socket
import struct

from sapwood.core.errors import DeviceFault

RTDE_PORT = 30004
PROBE_TIMEOUT = 1.5
"""Seconds for each step."""
OLDEST = {3: 6, 5: 4}
"""For CB3 and e-series, the oldest minor version of PolyScope that has all that is used."""

CHECK_ADDRESS = "Check `host:` against the pendant's network settings, and check the cable."
UPDATE = "Sapwood needs PolyScope 3.6 or newer on a CB3, or 5.4 or newer on an e-series."


def controller_version(device: str, address: str) -> tuple[int, ...]:
    """The four numbers of PolyScope's version. Raises `DeviceFault` unless it can be driven."""
    try:
        with socket.create_connection((address, RTDE_PORT), PROBE_TIMEOUT) as link:
            if _ask(link, b"V", struct.pack(">H", 2), 1) != b"\x01":
                raise DeviceFault(device, "the controller refuses RTDE protocol 2", UPDATE)
            version: tuple[int, ...] = struct.unpack(">4I", _ask(link, b"v", b"", 16))
    except socket.gaierror as error:
        raise DeviceFault(device, f"there is no host {address!r}", CHECK_ADDRESS) from error
    except ConnectionRefusedError as error:
        fix = f"{CHECK_ADDRESS} Enable RTDE under Settings > Security > Services."
        raise DeviceFault(device, f"{address} refuses port {RTDE_PORT}", fix) from error
    except OSError as error:
        raise DeviceFault(device, f"no UR answers at {address}: {error}", CHECK_ADDRESS) from error
    except ValueError as error:
        cause = f"what answers at {address} does not speak the RTDE protocol"
        raise DeviceFault(device, cause, CHECK_ADDRESS) from error
    major, minor = version[:2]
    if major not in OLDEST or minor < OLDEST[major]:
        raise DeviceFault(device, f"PolyScope {major}.{minor} is not supported", UPDATE)
    return version


def _ask(link: socket.socket, kind: bytes, payload: bytes, reply_size: int) -> bytes:
    link.sendall(struct.pack(">H", 3 + len(payload)) + kind + payload)
    with link.makefile("rb") as stream:
        while len(header := stream.read(3)) == 3:
            size = int.from_bytes(header[:2]) - 3
            if header[2:] == kind and size == reply_size:
                return stream.read(size)
            if header[2:] != b"M" or size < 0:
                break
            stream.read(size)
    raise ValueError("not RTDE")
