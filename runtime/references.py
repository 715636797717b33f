"""Finds the files that a user's files name: includes, plugins and their imports, meshes, textures.

It reads text for whatever could be a file's name, and keeps what exists. So it needs to know
nothing of the key that names a file, and finds a file that only a plugin or a C library opens.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

_TEXT = {".yaml", ".yml", ".json", ".py", ".xml", ".mjcf", ".urdf", ".mtl", ".gltf"}
_IN_HEADER = {".ply", ".safetensors"}
_HEADER_BYTES = 65_536
_PHRASES = [
    re.compile(pattern)
    for pattern in (r'"([^"\n]{1,999})"', r"'([^'\n]{1,999})'", r"([^\"'\n,\[\]{}<>#]{1,999})")
]
_ENDS_LIKE_A_FILE = re.compile(r"\.\d?[A-Za-z]\w*$")
_WORD_START = re.compile(r"(?:^|(?<=\s)|(?<=file://))(?=\S)")
_SEARCH_FOLDER = re.compile(r"\b(?:mesh|texture|asset)dir\s*=\s*[\"']([^\"']+)")
_IMPORT = re.compile(r"^\s*(?:from\s+(\w+)|import\s+([\w., ]+))", re.MULTILINE)


@dataclass
class References:
    """The files that have been added, and all that they lead to."""

    files: dict[Path, set[str]] = field(default_factory=dict)
    """Each file's absolute path, with the absolute paths that are written in it."""

    def add(self, file: Path, folders: tuple[Path, ...] = ()) -> None:
        """`folders` are where the files that led here would look, as MJCF's includes do."""
        file = absolute(file)
        if file in self.files:
            return
        self.files[file] = set()
        text = _text_of(file)
        named = [file.parent / folder for folder in _SEARCH_FOLDER.findall(text)]
        folders = tuple(dict.fromkeys((file.parent, *named, *folders)))
        self.files[file] = self.add_named_in(text, folders)
        if file.suffix == ".py":
            for module in _imported(text, file.parent):
                self.add(module, folders)

    def add_named_in(self, text: str, folders: tuple[Path, ...] = ()) -> set[str]:
        """Add the files that the text names, and return those names that are absolute."""
        rooted = set()
        for written in _names(text):
            for path in _meanings(written, (*folders, Path())):
                # `is_file` raises on a long name.
                if os.path.isfile(path) and os.access(path, os.R_OK):  # noqa: PTH113
                    self.add(path, folders)
                    rooted |= {written} if written.startswith(("/", "~/")) else set()
                    break
        for folder in (*folders, Path()):  # A model that is there may be named without its path.
            for model in folder.glob("models/*.safetensors"):
                if re.search(rf"(?<![\w/-]){re.escape(model.stem)}(?![\w./-])", text):
                    self.add(model, folders)
        return rooted


def absolute(path: Path) -> Path:
    """Without `..`, but with links kept, since names beside a link start from the link."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _text_of(file: Path) -> str:
    """The part of a file that can name others."""
    suffix = file.suffix.lower()
    if suffix == ".obj":
        return os.fsdecode(b"\n".join(re.findall(rb"mtllib .*", file.read_bytes())))
    if suffix in _IN_HEADER:
        with file.open("rb") as stream:
            return os.fsdecode(stream.read(_HEADER_BYTES)).replace('\\"', '"')
    return os.fsdecode(file.read_bytes()) if suffix in _TEXT else ""


@lru_cache(maxsize=64)  # Every trial's record asks about the same files.
def _names(text: str) -> list[str]:
    """A name may hold spaces, so each tail of a phrase could be one."""
    phrases = {found.strip() for pattern in _PHRASES for found in pattern.findall(text)}
    return sorted(
        {
            phrase[start.start() :]
            for phrase in phrases
            if _ENDS_LIKE_A_FILE.search(phrase) and "\0" not in phrase
            for start in _WORD_START.finditer(phrase)
        }
    )


def _meanings(written: str, folders: Iterable[Path]) -> Iterator[Path]:
    spellings = [written.replace("\\", "/")]
    with suppress(ValueError):
        spellings += [json.loads(f'"{written}"')] if "\\u" in written else []
    for name in spellings:
        for folder in folders:
            if name.startswith("package://"):
                parts = Path(name).parts[1:]
                for above in (folder, *absolute(folder).parents):
                    yield from (above.joinpath(*parts), above.joinpath(*parts[1:]))
            else:
                yield folder / os.path.expanduser(name)  # noqa: PTH111


def _imported(source: str, folder: Path) -> Iterator[Path]:
    """The modules and packages beside a Python file that it imports."""
    for package, modules in _IMPORT.findall(source):
        for name in re.findall(r"(?:^|,)\s*(\w+)", package or modules):
            yield from folder.glob(f"{name}.py")
            yield from folder.glob(f"{name}/**/*.py")
