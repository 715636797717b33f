"""Finding, checking and loading any method's model. It imports nothing heavy."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Generic, TypeVar, cast

from pydantic import ValidationInfo

from sapwood.core.validation import find_file
from sapwood.perception.storage import MAX_BYTES, SUFFIX, FileFormat, Header

Model = TypeVar("Model")


class ModelFiles(Generic[Header]):
    """The models that `sapwood train METHOD` makes, and those that ship with that method.

    A name is a shipped model's, or a path. The methods raise ValueError("cause\\nsuggestion").
    """

    def __init__(
        self, method: str, header: type[Header], kind: str = "", most_bytes: int = MAX_BYTES
    ) -> None:
        self._command = f"`sapwood train {method}`"
        self.folder = Path(__file__).parent / method / "models"
        remedy = f"Make it again with {self._command}."
        self.format = FileFormat(f"{kind or method} model", 1, header, remedy, most_bytes)

    def shipped(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted(self.folder.glob(f"*{SUFFIX}"))}

    def find(self, name: str | Path) -> Path:
        path = self.shipped().get(str(name), Path(name))
        if not os.path.isfile(path):  # noqa: PTH113  # `is_file` raises on a long name.
            raise ValueError(
                f"there is no {self.format.kind} '{name}'\n"
                f"Use {', '.join(self.shipped())}, or a file that {self._command} made."
            )
        return path

    def check(self, name: str | Path) -> Path:
        """`find`, and read the file through."""
        path = self.find(name)
        self.format.read(path)
        return path

    def resolve(self, name: str, info: ValidationInfo) -> str | Path:
        """What a mission means by a name. A bare one may be in `models/`, as training writes."""
        if name.endswith(SUFFIX):
            return find_file(name, info)
        if name not in self.shipped():
            with suppress(ValueError):
                return find_file(f"models/{name}{SUFFIX}", info)
        return name

    def validate(self, name: str, info: ValidationInfo) -> str:
        """For a skill's input: the path of a sound file."""
        return str(self.check(self.resolve(name, info)))

    def load(self, name: str | Path, read: Callable[[Path], Model]) -> Model:
        """What `read` makes of the file, which is kept until the file is written again."""
        path = self.find(name)
        status = path.stat()
        revision = status.st_ino, status.st_mtime_ns, status.st_size
        return cast(Model, _kept(read, path.resolve(), revision))


@lru_cache(maxsize=32)
def _kept(read: Callable[[Path], object], path: Path, _revision: tuple[int, ...]) -> object:
    return read(path)
