"""Imports a user's Python file, anew for each mission, so that no two share its state.

A plugin's module name holds its path. A worker process that unpickles one of its functions
imports this module first, and can then find the file from the name alone.
"""

from __future__ import annotations

import importlib
import itertools
import os
import sys
import threading
import traceback
from contextlib import suppress
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType

from sapwood.core.problems import Position, Problem

__path__: list[str] = []  # Makes this module a package, of which the plugins are members.

_loads = itertools.count()
_lock = threading.RLock()
_folders: dict[Path, set[str]] = {}
"""The folders of the last mission's plugins, each with the modules that were loaded before it.

They stay on `sys.path`, for an import inside a skill and for worker processes.
"""


class _PluginImporter(MetaPathFinder, Loader):
    def find_spec(
        self, fullname: str, path: object = None, target: object = None
    ) -> ModuleSpec | None:
        parent, _, name = fullname.rpartition(".")
        if parent != __name__:
            return None
        file = os.fsdecode(bytes.fromhex(name.partition("_")[2]))
        return spec_from_file_location(fullname, file, loader=self)

    def exec_module(self, module: ModuleType) -> None:
        file = Path(str(module.__file__))
        if file.parent not in _folders:
            _folders[file.parent] = set(sys.modules)
            sys.path.append(str(file.parent))
        # Not through Python's cache of bytecode, which misses an edit within the same second.
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))


sys.meta_path.append(_PluginImporter())


def _lies_in(name: str, folder: Path) -> bool:
    file, top = getattr(sys.modules.get(name), "__dict__", {}).get("__file__"), name.split(".")[0]
    return str(file).startswith((f"{folder / top}.py", f"{folder / top}{os.sep}"))


def _forget_neighbours() -> None:
    """Drop the modules that came from beside the last mission's plugins."""
    while _folders:
        folder, before = _folders.popitem()
        for name in set(sys.modules) - before:
            if _lies_in(name, folder):
                del sys.modules[name]
        with suppress(ValueError):  # The entry that was appended, and not the user's own.
            del sys.path[-1 - sys.path[::-1].index(str(folder))]


def import_plugins(files: dict[Path, Position]) -> tuple[list[ModuleType], list[Problem]]:
    """Run one mission's plugins, each given with the place that names it."""
    modules, problems = [], []
    with _lock:
        _forget_neighbours()
        importlib.invalidate_caches()
        for file, named_at in files.items():
            name = f"{__name__}.p{next(_loads)}_{os.fsencode(file.resolve()).hex()}"
            try:
                modules.append(importlib.import_module(name))
            except (Exception, SystemExit) as error:
                problems.append(_explain(error, file, named_at))
    return modules, problems


def _explain(error: BaseException, file: Path, position: Position) -> Problem:
    path, message = str(file.resolve()), str(error)
    for frame in traceback.extract_tb(error.__traceback__):
        if frame.filename == path and frame.lineno:
            line = file.read_text("utf-8-sig", "replace").split("\n")[frame.lineno - 1]
            position = Position(str(file), frame.lineno, (frame.colno or 0) + 1, line)
    if isinstance(error, SyntaxError) and error.filename == path:
        line, message = (error.text or "").rstrip(), error.msg
        position = Position(str(file), error.lineno or 1, max(error.offset or 1, 1), line)
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    advice = f"Install '{missing}', or correct the import." if missing else "Correct the plugin."
    return Problem(
        position, f"the plugin cannot be loaded: {type(error).__name__}: {message}", advice
    )
