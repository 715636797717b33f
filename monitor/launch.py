"""Starts the monitor's own process, so that serving a page never holds a run's interpreter."""

import os
import secrets
import socket
import subprocess
import sys
from typing import Self

from sapwood.core.problems import InvalidInput, Position, Problem
from sapwood.core.workers import ONE_THREAD
from sapwood.monitor.link import Link

LOOPBACK = "127.0.0.1"
_EVERY_ADDRESS = ("0.0.0.0", "::")


class PageServer:
    """A page at `url`, which shows what is posted on `link`. It ends with this process."""

    def __init__(self, host: str | None = None, port: int = 0) -> None:
        """A `port` of 0 is any free one. The address has a key, without which nothing is served."""
        host = LOOPBACK if host is None else host
        key = secrets.token_urlsafe(12)
        with _listen(host, port) as listener:
            name = socket.gethostname() if host in _EVERY_ADDRESS else host
            written = f"[{name}]" if ":" in name else name
            self.url = f"http://{written}:{listener.getsockname()[1]}/{key}/"
            ours, theirs = socket.socketpair()
            with theirs:
                numbers = listener.fileno(), theirs.fileno()
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "sapwood.monitor", *map(str, numbers)],
                    pass_fds=numbers,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    env=os.environ | ONE_THREAD,
                    start_new_session=True,  # Ctrl-C is for the run, whose end the page shows.
                )
        self.pid = self._process.pid
        self.link = Link(ours)
        self.link.post({"key": key, "name": name})

    def close(self) -> None:
        self.link.close()
        self._process.kill()
        self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _listen(host: str, port: int) -> socket.socket:
    try:
        if not host:  # To a socket, that would mean every address.
            raise ValueError("no host is named")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.socket(family) as listener:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind((host, port))
            listener.listen()
            return listener.dup()
    except (OSError, OverflowError, TypeError, ValueError) as error:
        typed = Position("<options>", 1, 1, f"--host {host} --port {port}")
        cause = f"the monitor cannot listen there: {getattr(error, 'strerror', None) or error}"
        advice = "Name an address of this computer and a free port, or leave both out."
        raise InvalidInput([Problem(typed, cause, advice)]) from None
