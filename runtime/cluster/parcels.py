"""Carries a Python value to another machine with the files that it names, and new files back.

A worker keeps a mirror: a scratch folder in which each of the user's files lies at its own absolute
path. Relative names therefore mean the same there, and absolute ones get the mirror's root put
before them on the way out and taken off on the way back.
"""

import importlib
import io
import os
import pickle
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from sapwood.core.files import replace_file
from sapwood.runtime.checked import bad_option
from sapwood.runtime.outputs import numbered
from sapwood.runtime.references import References, absolute

MAX_BYTES = 2_000_000_000
"""Of all the files that one batch sends."""
_LONGEST_NAME = 4096

Token = tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Parcel:
    pickled: bytes
    files: dict[Path, tuple[bytes, set[str]]]
    """By the user's path: the content, and the absolute paths that are written in it."""


class Sender:
    """The user's side. Each file is read once, so an edit during a batch changes nothing."""

    def __init__(self) -> None:
        self._references = References()
        self._files: dict[Path, tuple[bytes, set[str]]] = {}
        self._size = 0

    def pack(self, value: object, sent: set[Path]) -> Parcel:
        """Leaves out the files in `sent`, and adds the rest to it."""
        pickled = _dump(value, self._token)
        for path, rooted in self._references.files.items():
            if path not in self._files and not _in_package(path):
                self._size += path.stat().st_size
                if self._size > MAX_BYTES:
                    cause = f"with '{path}', the files to send exceed {MAX_BYTES / 1e9:g} GB"
                    raise bad_option("--ray", cause, "Use smaller files, or leave out --ray.")
                self._files[path] = path.read_bytes(), rooted
        files = {path: entry for path, entry in self._files.items() if path not in sent}
        sent.update(files)
        return Parcel(pickled, files)

    def unpack(self, parcel: Parcel) -> Any:
        """Write the worker's new files. One whose name is taken by another gets a number."""
        kept = {path: _keep(path, content) for path, (content, _) in parcel.files.items()}

        def value(token: Token) -> object:
            kind, text = token
            return kept.get(absolute(Path(text)), Path(text)) if kind == "path" else text

        return _load(parcel.pickled, value)

    def _token(self, value: object) -> Token | None:
        if isinstance(value, Path):
            if inside := _in_package(value):
                return "shipped", *inside, Path
            if value.is_file():
                self._references.add(value)
            return "path", str(value), value.is_dir()
        if type(value) is str and len(value) < _LONGEST_NAME and "." in value:
            if value.startswith("/") and (inside := _in_package(Path(value))):
                return "shipped", *inside, str
            if rooted := self._references.add_named_in(value):
                return "text", value.encode(errors="surrogateescape"), rooted
        return None


class Mirror:
    """A worker's side. `home` is the user's home folder."""

    def __init__(self, root: Path, home: Path) -> None:
        self._root = root.resolve()
        self._home = home
        self._known: dict[Path, int] = {}
        """When each file was last written, as of its arrival or its sending."""

    def place(self, path: Path) -> Path:
        return self._root / path.relative_to(path.anchor)

    def unpack(self, parcel: Parcel) -> Any:
        for path, (content, rooted) in parcel.files.items():
            local = self.place(path)
            local.parent.mkdir(parents=True, exist_ok=True)
            local.write_bytes(self._rerooted(content, rooted))
            self._known[local] = local.stat().st_mtime_ns
        return _load(parcel.pickled, self._value)

    def pack(self, result: object) -> Parcel:
        """With the files that are new. Those that the result names are finished, and deleted."""
        root, named = str(self._root), set()

        def token(value: object) -> Token | None:
            if isinstance(value, Path):
                named.add(absolute(value))
                return "path", str(value).removeprefix(root)
            if type(value) is str and root in value:
                return "text", value.replace(root, "")
            return None

        pickled, files = _dump(result, token), {}
        for path in self._root.rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                written = path.stat().st_mtime_ns
                if self._known.get(path) != written:
                    self._known[path] = written
                    files[Path(str(path).removeprefix(root))] = path.read_bytes(), set[str]()
                    if path in named:
                        path.unlink()
        return Parcel(pickled, files)

    def _value(self, token: Token) -> object:
        match token:
            case "shipped", package, name, kind:
                return kind(_packages()[package] / name)
            case "path", text, is_folder:
                path = self.place(Path(text)) if Path(text).is_absolute() else Path(text)
                (path if is_folder else path.parent).mkdir(parents=True, exist_ok=True)
                return path
        return self._rerooted(*token[1:]).decode(errors="surrogateescape")

    def _rerooted(self, content: bytes, rooted: set[str]) -> bytes:
        if not rooted:
            return content
        names = b"|".join(re.escape(os.fsencode(name)) for name in rooted)
        starts = re.compile(rb"(?:(?<=file://)|(?<![\w./~-]))(?=" + names + rb")(~?)")
        return starts.sub(lambda m: bytes(self.place(self._home) if m[1] else self._root), content)


@cache
def _packages() -> dict[str, Path]:
    """The folders of shipped missions and models, which every machine has."""
    names = ("sapwood.missions", "sapwood.perception")
    return {name: Path(importlib.import_module(name).__path__[0]) for name in names}


def _in_package(path: Path) -> tuple[str, str] | None:
    for package, folder in _packages().items():
        if path.is_relative_to(folder):
            return package, str(path.relative_to(folder))
    return None


def _keep(path: Path, content: bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    free = next(
        name for name in numbered(path) if not name.exists() or name.read_bytes() == content
    )
    replace_file(free, content)
    return free


def _dump(value: object, token: Callable[[object], Token | None]) -> bytes:
    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> bytes | None:
            found = token(value)  # Pickled apart, or its own parts would be looked at in turn.
            return None if found is None else pickle.dumps(found)

    Pickler(stream := io.BytesIO()).dump(value)
    return stream.getvalue()


def _load(pickled: bytes, value: Callable[[Token], object]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, token: bytes) -> object:
            return value(pickle.loads(token))

    return Unpickler(io.BytesIO(pickled)).load()
