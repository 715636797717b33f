"""One connection to rosbridge, which never waits, queues or reconnects."""

from __future__ import annotations

import contextlib
import json
import select
import socket
import struct
import threading
import time
from typing import Any

from websockets.client import ClientProtocol
from websockets.frames import Frame, Opcode
from websockets.protocol import State
from websockets.uri import WebSocketURI

CLOSE_TIMEOUT = 0.3
"""Seconds to let the last command arrive."""
LARGEST_READ = 1 << 20
"""Bytes taken in one call."""


class Bridge:
    """Raises `OSError` once the link cannot be used. Not thread-safe."""

    def __init__(self, uri: WebSocketURI, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        self._socket = _connect(uri, timeout)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # On closing, or dying, discard what is unsent. Otherwise the kernel would deliver old
        # commands when a lost link came back.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._protocol = ClientProtocol(uri)
        self._text = b""
        try:
            self._protocol.send_request(self._protocol.connect())
            self._flush()
            while self._protocol.state is State.CONNECTING:
                if not self.wait(deadline - time.monotonic()):
                    raise TimeoutError("it did not answer as a WebSocket server")
                self.receive()
        except OSError:
            self.abort()
            raise

    def wait(self, timeout: float) -> bool:
        """Whether something arrives in time. Alone among these, it may be called at any time."""
        try:
            return bool(select.select([self._socket], [], [], max(timeout, 0.0))[0])
        except (OSError, ValueError):
            return True

    def send(self, **message: Any) -> None:
        if self._protocol.state is not State.OPEN:
            raise ConnectionError("rosbridge closed the connection")
        self._protocol.send_text(json.dumps(message, allow_nan=False).encode())
        self._flush()

    def receive(self) -> list[Any]:
        """The messages that have arrived."""
        try:
            data = self._socket.recv(LARGEST_READ)
        except BlockingIOError:
            return []
        if not data:
            raise ConnectionError("the other side closed the connection")
        self._protocol.receive_data(data)
        if error := self._protocol.handshake_exc:
            raise ConnectionError(f"it did not answer as a WebSocket server: {error}")
        self._flush()
        messages = []
        for event in self._protocol.events_received():
            if isinstance(event, Frame) and event.opcode in (Opcode.TEXT, Opcode.CONT):
                self._text += event.data
                if event.fin:
                    text, self._text = self._text, b""
                    messages.append(json.loads(text))
        return messages

    def close(self) -> None:
        deadline = time.monotonic() + CLOSE_TIMEOUT
        with contextlib.suppress(OSError, ValueError):
            if self._protocol.state is State.OPEN:
                self._protocol.send_close()
                self._flush()
                while self._protocol.close_rcvd is None and time.monotonic() < deadline:
                    self.wait(deadline - time.monotonic())
                    self.receive()
        self.abort()

    def abort(self) -> None:
        self._socket.close()

    def _flush(self) -> None:
        for data in self._protocol.data_to_send():
            if data and self._socket.send(data) < len(data):
                raise ConnectionError("rosbridge has stopped taking messages")


def _connect(uri: WebSocketURI, timeout: float) -> socket.socket:
    """On a thread, since a socket's timeout does not cover looking up a name."""
    results: list[socket.socket | OSError] = []

    def attempt() -> None:
        try:
            results.append(socket.create_connection((uri.host, uri.port), timeout))
        except OSError as error:
            results.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(timeout)
    if not results:
        raise TimeoutError("it did not answer")
    if isinstance(results[0], OSError):
        raise results[0]
    return results[0]
