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
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType

from sapwood.core.problems import Position, Problem

__path__: list[str] = []  # Makes this module a package, of which the plugins are members.

_loads = itertools.count()
_lock = threading.RLock()
_neighbours: set[str] = set()
"""The modules that the last mission's plugins imported from their own folders."""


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
        file, before = Path(str(module.__file__)), set(sys.modules)
        sys.path.append(str(file.parent))
        try:
            # Not through Python's cache of bytecode, which misses an edit within the same second.
            exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
        finally:
            sys.path.remove(str(file.parent))
            _neighbours.update(n for n in set(sys.modules) - before if _lies_in(n, file.parent))


sys.meta_path.append(_PluginImporter())


def _lies_in(name: str, folder: Path) -> bool:
    file, top = Path(getattr(sys.modules[name], "__file__", None) or ""), name.partition(".")[0]
    return file == folder / f"{top}.py" or file.is_relative_to(folder / top)


def import_plugins(files: dict[Path, Position]) -> tuple[list[ModuleType], list[Problem]]:
    """Run one mission's plugins, each given with the place that names it."""
    modules, problems = [], []
    with _lock:
        while _neighbours:
            sys.modules.pop(_neighbours.pop(), None)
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
