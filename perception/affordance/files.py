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


FORMAT = FileFormat("affordance model", 1, Header, "Make it again with `sapwood train affordance`.")


def find_model(name: str | Path) -> Path:
    """A shipped model's name, or a path. Raises ValueError with a cause and a suggestion."""
    shipped = {path.stem: path for path in SHIPPED.glob(f"*{SUFFIX}")}
    path = shipped.get(str(name), Path(name))
    if not path.is_file():
        raise ValueError(
            f"there is no affordance model '{name}'\n"
            f"Use {', '.join(sorted(shipped))}, or a file that `sapwood train affordance` made."
        )
    FORMAT.read(path)
    return path
