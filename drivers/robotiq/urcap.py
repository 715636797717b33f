"""The text protocol that Robotiq's URCap serves on a UR controller."""

from __future__ import annotations

import socket
import struct
from dataclasses import dataclass

PORT = 63352
CONNECT_TIMEOUT = 2.0
"""Seconds."""
_ASKED = ("STA", "FLT", "PRE", "OBJ", "POS")


@dataclass(frozen=True, slots=True)
class Status:
    """The gripper's registers. Positions run from 0, open, to 255, closed."""

    activated: bool
    fault: int
    request: int
    """The last target that the gripper has taken in. `motion` refers to this one."""
    motion: int
    """0 under way, 1 stalled while opening, 2 stalled while closing, 3 arrived."""
    position: int


class Urcap:
    """Blocking. Raises `OSError` for the link, and `ValueError` for an unexpected answer."""

    def __init__(self, host: str, timeout: float) -> None:
        self._socket = socket.create_connection((host, PORT), CONNECT_TIMEOUT)
        self._socket.settimeout(timeout)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Closing then discards what is unsent, so a cable plugged back in delivers no command.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._stream = self._socket.makefile("rb")

    def status(self) -> Status:
        self._socket.sendall("".join(f"GET {name}\n" for name in _ASKED).encode())
        state, fault, request, motion, position = map(self._value, _ASKED)
        return Status(state == 3, fault, request, motion, position)

    def go(self, position: int, speed: int, force: int) -> None:
        self._set(f"POS {position} SPE {speed} FOR {force} GTO 1")

    def stop(self) -> None:
        """The fingers lock where they are, so a grip is kept."""
        self._set("GTO 0")

    def close(self) -> None:
        self._stream.close()
        self._socket.close()

    def _set(self, registers: str) -> None:
        self._socket.sendall(f"SET {registers}\n".encode())
        if (answer := self._received(self._stream.read(3))) != "ack":
            raise ValueError(f"it answered {answer!r} to a command")

    def _value(self, name: str) -> int:
        answer = self._received(self._stream.readline(64))
        echo, _, value = answer.partition(" ")
        if echo != name or not value.isdecimal():
            raise ValueError(f"it answered {answer!r} when asked for {name}")
        return int(value)

    @staticmethod
    def _received(data: bytes) -> str:
        if not data:
            raise ConnectionError("the controller closed the connection")
        return data.decode(errors="replace").strip()
