"""Runs viser where only the monitor can reach it.

viser's own server lets any page connect, and would open a public tunnel if a client asked. So it
gets no port: it listens in a private folder, and the monitor passes its messages one way.
"""

import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import viser
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, unix_connect
from websockets.sync.server import ServerConnection

_ONLY_THE_CANVAS = b"""<style>
  body * { visibility: hidden !important; }
  body canvas { visibility: visible !important; }
</style>"""
_starting = threading.Lock()


@cache
def client_page() -> bytes:
    """viser's client, without its panels and notices."""
    page = (Path(viser.__file__).parent / "client" / "build" / "index.html").read_bytes()
    return page.replace(b"</title>", b"</title>" + _ONLY_THE_CANVAS, 1)


@contextmanager
def unlisted_server() -> Iterator[tuple[viser.ViserServer, Path]]:
    """A viser server, and the path of the socket that it listens on for its one client."""
    path = Path(tempfile.mkdtemp(prefix="sapwood-")) / "viser"

    def on_our_socket(handler: Any, _host: str, _port: int, **options: Any) -> serve:
        return serve(handler, unix=True, path=str(path), **options)

    with _starting, patch("websockets.asyncio.server.serve", on_our_socket):
        server = viser.ViserServer("127.0.0.1", 0, verbose=False)
    try:
        yield server, path
    finally:
        server.stop()
        shutil.rmtree(path.parent, ignore_errors=True)


def relay(page: ServerConnection, path: Path) -> None:
    """Send the page all that viser has to show, until it goes. What the page sends is dropped."""
    offered = [page.subprotocol] if page.subprotocol else None
    with unix_connect(str(path), subprotocols=offered, max_size=None, ping_interval=None) as source:
        shutil.rmtree(path.parent)  # Now, so that a process that is killed leaves nothing.
        threading.Thread(target=_pass_on, args=(source, page)).start()
        for _ in page:
            pass


def _pass_on(source: ClientConnection, page: ServerConnection) -> None:
    with suppress(ConnectionClosed), page:
        for message in source:
            page.send(message)
