"""The monitor's process. Its arguments are the numbers of a listening socket and of its link."""

import os
import socket
import sys
import threading

from sapwood.monitor.access import Access
from sapwood.monitor.hub import Hub
from sapwood.monitor.link import Link
from sapwood.monitor.server import serve_pages


def main() -> None:
    listener, end = (socket.socket(fileno=int(number)) for number in sys.argv[1:])
    incoming, hub = Link(end), Hub(Link(end))
    while not incoming.closed:
        for message in incoming.receive(wait=None):
            if "key" in message:
                access = Access(message["key"], message["name"], listener.getsockname()[0])
                threading.Thread(target=serve_pages, args=(listener, access, hub)).start()
            else:
                hub.take(message)
    os._exit(0)  # There is nothing to save, and open pages must not keep the process.


if __name__ == "__main__":
    main()
