"""Finding, checking and loading a network's model file. It imports nothing heavy."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Generic, Literal, TypeVar, cast

from pydantic import BaseModel, ValidationInfo

from sapwood.core.validation import find_file
from sapwood.perception.storage import MAX_BYTES, SUFFIX, FileFormat

SizeName = Literal["compact", "paper"]


class Header(BaseModel, defer_build=True):
    size: SizeName


OwnHeader = TypeVar("OwnHeader", bound=Header)
Model = TypeVar("Model")


class ModelFiles(Generic[OwnHeader]):
    """The models that `sapwood train METHOD` makes, and those that ship with that method.

    A name is a shipped model's, or a path. The methods raise ValueError("cause\\nsuggestion").
    """

    def __init__(self, method: str, header: type[OwnHeader], most_bytes: int = MAX_BYTES) -> None:
        self._command = f"`sapwood train {method}`"
        self._folder = Path(__file__).parents[1] / method / "models"
        remedy = f"Make it again with {self._command}."
        self.format = FileFormat(f"{method} model", 1, header, remedy, most_bytes)

    def shipped(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted(self._folder.glob(f"*{SUFFIX}"))}

    def find(self, name: str | Path) -> Path:
        path = self.shipped().get(str(name), Path(name))
        if not path.is_file():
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

    def validate(self, name: str, info: ValidationInfo) -> str:
        """The file that a skill's input names. A bare name may be in `models/`, as trained."""
        if name.endswith(SUFFIX):
            name = str(find_file(name, info))
        elif name not in self.shipped():
            with suppress(ValueError):
                name = str(find_file(f"models/{name}{SUFFIX}", info))
        return str(self.check(name))

    def load(self, name: str | Path, read: Callable[[Path], Model]) -> Model:
        """What `read` makes of the file, which is kept until the file is written again."""
        path = self.find(name)
        return cast(Model, _kept(read, path.resolve(), path.stat().st_mtime_ns))


DEFORMER_MODELS = ModelFiles("deformer", Header)
AFFORDANCE_MODELS = ModelFiles("affordance", Header)


@lru_cache(maxsize=16)
def _kept(read: Callable[[Path], object], path: Path, _written: int) -> object:
    return read(path)
