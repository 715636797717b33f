"""Lines of JSON between a run and its monitor's process. Neither side can make the other wait."""

import json
import select
import socket
from collections.abc import Mapping
from typing import Any

_READ_SIZE = 1 << 16


class Link:
    """One end. Once the other has gone, it is `closed`, and what is posted is dropped."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self.closed = False
        self._end = end
        self._unsent = bytearray()
        self._unfinished = bytearray()

    def post(self, message: Mapping[str, object]) -> None:
        """Send what fits now. `receive` sends the rest."""
        if not self.closed:
            self._unsent += json.dumps(message).encode() + b"\n"
            self._send()

    def flush(self) -> None:
        """Wait until all that was posted has been sent."""
        while self._unsent and not self.closed:
            self._is_ready(select.POLLOUT, None)
            self._send()

    def receive(self, wait: float | None = 0.0) -> list[dict[str, Any]]:
        """The messages that have come, or that come first within `wait` seconds."""
        if self._unsent:
            self._send()
        if self.closed or not self._is_ready(select.POLLIN, wait):
            return []
        try:
            data = self._end.recv(_READ_SIZE)
        except OSError:
            data = b""
        self.closed = not data
        self._unfinished += data
        if b"\n" not in data:
            return []
        *lines, self._unfinished = self._unfinished.split(b"\n")
        return [json.loads(line) for line in lines]

    def close(self) -> None:
        self.closed = True
        self._end.close()

    def _is_ready(self, event: int, wait: float | None) -> bool:
        poll = select.poll()  # `select` fails in a process that has many files open.
        poll.register(self._end, event)
        return bool(poll.poll(None if wait is None else 1000 * wait))

    def _send(self) -> None:
        try:
            del self._unsent[: self._end.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self.closed = True
