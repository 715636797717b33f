"""What all open pages share: the mission, the run's state, the breakpoints and the record."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sapwood.monitor.commands import Breakpoint, Command
from sapwood.monitor.frames import Viewer
from sapwood.monitor.link import Link
from sapwood.monitor.run_reader import RunReader


class Hub:
    """Takes messages from the command's process, and passes the pages' commands back to it."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._changed = threading.Condition()
        self._news: dict[str, Any] = {"run": None, "breakpoints": []}
        self._pages = 0
        self._reader: RunReader | None = None
        self._viewers: dict[str, list[Viewer]] = {}

    def take(self, message: dict[str, Any]) -> None:
        """A `record`'s path, and new values of `mission`, `run` or `breakpoints`."""
        if record := message.pop("record", None):
            self._reader = RunReader(Path(record))
        with self._changed:
            is_first = self._news["run"] is None
            self._news |= message
            if is_first:
                self._tell_pages()
            self._changed.notify_all()

    def obey(self, command: Command) -> None:
        with self._changed:
            if self._news["run"] is None:
                return
            if isinstance(command, Breakpoint):
                others = [node for node in self._news["breakpoints"] if node != command.node]
                nodes = others + [command.node] * command.on
                self._tell({"action": "breakpoints", "nodes": nodes})
                self.take({"breakpoints": nodes})
            else:
                self._tell(command.model_dump())

    @contextmanager
    def visit(self) -> Iterator[threading.Event]:
        """Counts a page as open. The event is set once it is not."""
        gone = threading.Event()
        self._count(1)
        try:
            yield gone
        finally:
            gone.set()
            self._count(-1)

    def news(self, gone: threading.Event) -> Iterator[Mapping[str, Any]]:
        """All that a page should know, and then each change. A slow page skips some."""
        told: dict[str, Any] = {}

        def untold() -> dict[str, Any]:
            return {key: new for key, new in self._news.items() if told.get(key, told) is not new}

        while not gone.is_set():
            with self._changed:
                self._changed.wait_for(lambda: gone.is_set() or untold())
                fresh = untold()
            told |= fresh
            yield fresh

    @contextmanager
    def viewer(self, name: str) -> Iterator[Viewer]:
        """One page's moment, which its data and its 3D view share while either is connected."""
        with self._changed:
            uses = self._viewers.setdefault(name, [])
            uses.append(viewer := uses[0] if uses else Viewer(lambda: self._reader))
        try:
            yield viewer
        finally:
            with self._changed:
                uses.pop()
                if not uses:
                    del self._viewers[name]

    def _count(self, more: int) -> None:
        with self._changed:
            self._pages += more
            self._tell_pages()
            self._changed.notify_all()

    def _tell_pages(self) -> None:
        if self._news["run"] is not None:  # Nothing else listens.
            self._tell({"action": "pages", "count": self._pages})

    def _tell(self, message: Mapping[str, object]) -> None:
        self._link.post(message)
        self._link.flush()
