"""Finding and checking a model file, without torch."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from sapwood.perception.storage import FileFormat

SHIPPED = Path(__file__).parent / "models"
SUFFIX = ".safetensors"

SizeName = Literal["compact", "paper"]


class Header(BaseModel):
    size: SizeName


FORMAT = FileFormat("deformer model", 1, Header, "Make it again with `sapwood train deformer`.")


def find_model(name: str | Path) -> Path:
    """A shipped model's name, or a path. Raises ValueError with a cause and a suggestion."""
    path = FORMAT.find(name, SHIPPED, "sapwood train deformer")
    FORMAT.read(path)
    return path
