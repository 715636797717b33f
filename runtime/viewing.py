"""The monitor of a record, or of a mission that is being written."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sapwood.core.mcap_file import MAGIC
from sapwood.core.problems import InvalidInput, Position, Problem
from sapwood.core.record_reader import Record, refusal
from sapwood.core.recorded_nodes import RecordedNode
from sapwood.monitor.description import description
from sapwood.monitor.launch import PageServer
from sapwood.runtime.checked import SHIPPED, Mission, PathLike, check_file, locate
from sapwood.trees.loader import read_mission
from sapwood.trees.outline import recorded_nodes

LOOK_EVERY = 0.2
"""Seconds between looks at a mission's files."""
LARGEST_SOURCE = 2_000_000
"""Bytes of a file that are shown."""


def described(mission: Mission) -> dict[str, Any]:
    sources = {str(each.path): "\n".join(each.lines) for each in mission.file.documents}
    return description(mission.name, recorded_nodes(mission.plan), sources)


def is_record(path: PathLike) -> bool:
    with suppress(OSError), Path(path).open("rb") as file:
        if file.read(len(MAGIC)) == MAGIC:
            return True
    return Path(path).suffix.lower() == ".mcap"


class View(PageServer):
    """A page that is served until it is closed."""

    def wait(self) -> None:
        """Until Ctrl-C. Raises `OSError` if the monitor's process dies."""
        self._process.wait()
        raise OSError("the monitor's process has ended")


class RecordView(View):
    def __init__(self, path: PathLike, host: str | None, port: int) -> None:
        record = Record(path)
        if not record.nodes:
            raise refusal(record.path, "this record is empty: it is cut off before its tree")
        name, nodes = str(record.about.get("mission")), list(record.nodes.values())
        with record.reading():
            mission = description(name, nodes, record.files, recorded=True)
        super().__init__(host, port)
        self.link.post({"record": str(record.path.absolute()), "mission": mission})
        self.link.flush()


class MissionView(View):
    """Checks the mission again whenever it, or a file that it names, is saved."""

    def __init__(
        self,
        path: PathLike,
        cell: PathLike | None,
        scene: PathLike | None,
        params: Mapping[str, object],
        host: str | None,
        port: int,
    ) -> None:
        self._path = locate(path)
        self._given = [locate(p, kind) for kind, p in (("cell", cell), ("scene", scene)) if p]
        self._check: Callable[[], Mission | None]
        self._check = lambda: check_file(self._path, cell, scene, params)
        self._nodes: list[RecordedNode] = []
        self._closing = threading.Event()
        super().__init__(host, port)
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def close(self) -> None:
        self._closing.set()
        self._watcher.join(timeout=1.0)  # A plugin may never finish loading.
        super().close()

    def _watch(self) -> None:
        while not self._closing.is_set():
            files = self._files()
            folders = {file.parent for file in files}
            before, around = _stamps(files), _stamps(folders)
            problems = self._redraw(files)
            # A file that was missing can come to be, and only its folder shows that.
            while _stamps(files) == before and (not problems or _stamps(folders) == around):
                if self._closing.wait(LOOK_EVERY):
                    return
            self._closing.wait(LOOK_EVERY / 4)  # An editor may save in two steps.

    def _files(self) -> list[Path]:
        try:
            file = read_mission(self._path, SHIPPED)
        except InvalidInput:
            return [self._path, *self._given]
        return [*file.files, *filter(None, (file.cell, file.scene)), *self._given]

    def _redraw(self, files: list[Path]) -> list[Problem]:
        problems: list[Problem] = []
        try:
            mission = self._check()
            self._nodes = recorded_nodes(mission.plan) if mission else []
        except InvalidInput as invalid:
            problems = list(invalid.problems)
        except (Exception, SystemExit) as error:  # The next save must still be seen.
            problems = [Problem(Position(str(self._path)), f"the check itself failed: {error!r}")]
        sources = {str(file): _text(file) for file in files}
        self.link.post({"mission": description(self._path.stem, self._nodes, sources, problems)})
        self.link.flush()
        return problems


def _stamps(paths: Iterable[Path]) -> dict[Path, tuple[int, int, int]]:
    stamps = {}
    for path in paths:
        with suppress(OSError):
            found = path.stat()
            stamps[path] = found.st_mtime_ns, found.st_size, found.st_ino
    return stamps


def _text(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        return file.read(LARGEST_SOURCE).decode("utf-8-sig", "replace")
    return ""
