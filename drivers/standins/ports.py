"""TCP ports on a loopback address, served without blocking, behind a cable that can be pulled."""

from __future__ import annotations

import contextlib
import ipaddress
import selectors
import socket
from collections.abc import Callable, Iterator


class Client:
    """One connection. A subclass takes what it can use out of `inbox`."""

    def __init__(self) -> None:
        self.inbox = bytearray()
        self.outbox = bytearray()
        self.connected = True

    def receive(self) -> None:
        self.inbox.clear()

    def lines(self) -> Iterator[str]:
        while (end := self.inbox.find(b"\n")) >= 0:
            line = self.inbox[:end].decode(errors="replace").strip()
            del self.inbox[: end + 1]
            yield line


class Ports:
    def __init__(self, host: str) -> None:
        if not ipaddress.ip_address(host).is_loopback:
            raise ValueError(f"A stand-in listens on a loopback address only, not on {host}.")
        self._host = host
        self._selector = selectors.DefaultSelector()
        self._clients: dict[socket.socket, Client] = {}
        self.plugged_in = True

    @property
    def clients(self) -> list[Client]:
        return list(self._clients.values())

    def listen(self, port: int, welcome: Callable[[], Client]) -> None:
        server = socket.create_server((self._host, port))
        self._selector.register(server, selectors.EVENT_READ, welcome)

    def receive(self) -> None:
        for key, _ in self._selector.select(0) if self.plugged_in else ():
            link = key.fileobj
            assert isinstance(link, socket.socket)
            if link in self._clients:
                self._read(link)
                continue
            link, _ = link.accept()
            link.setblocking(False)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._clients[link] = key.data()
            self._selector.register(link, selectors.EVENT_READ)

    def send(self) -> None:
        for link, client in self._clients.items() if self.plugged_in else ():
            if client.outbox:
                with contextlib.suppress(OSError):
                    del client.outbox[: link.send(client.outbox)]

    def drop(self, client: Client) -> None:
        link = next(link for link, other in self._clients.items() if other is client)
        self._selector.unregister(link)
        self._clients.pop(link).connected = False
        link.close()

    def _read(self, link: socket.socket) -> None:
        client = self._clients[link]
        try:
            while data := link.recv(1 << 16):
                client.inbox += data
            client.receive()
        except BlockingIOError:
            client.receive()
            return
        except OSError:
            # A sender that resets has thrown away what it had not yet got across the cable.
            pass
        self.drop(client)
