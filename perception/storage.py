"""The container of models and demonstrations: safetensors, with a JSON header.

The readers raise ValueError with the cause on its first line and a suggestion on its second.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from sapwood.core.files import replace_file

Header = TypeVar("Header", bound=BaseModel)
Arrays = Mapping[str, NDArray[Any]]

SUFFIX = ".safetensors"
MAX_BYTES = 100_000_000


@dataclass(frozen=True, slots=True)
class FileFormat(Generic[Header]):
    kind: str
    version: int
    header: type[Header]
    remedy: str
    """What to do about a file that cannot be read."""
    most_bytes: int = MAX_BYTES

    def write(self, path: Path, header: Header, arrays: Arrays) -> None:
        from safetensors.numpy import save

        arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        content = header.model_dump(mode="json")
        label = {"kind": self.kind, "version": self.version, "header": content}
        label["sha256"] = _checksum(content, arrays)
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, save(arrays, {"sapwood": json.dumps(label)}))

    def read(self, path: Path) -> tuple[Header, Arrays, str]:
        """The header, the arrays, and the hash of both, which has been verified."""
        from safetensors import SafetensorError, safe_open

        try:
            if path.stat().st_size > self.most_bytes:
                raise ValueError(f"it is larger than {self.most_bytes // 10**6} MB")
            with safe_open(path, "numpy") as file:
                label = json.loads((file.metadata() or {})["sapwood"])
                names = file.keys()
                arrays = {name: file.get_tensor(name) for name in names}
            if label["kind"] != self.kind:
                raise ValueError(f"it holds a {label['kind']}")
            if label["version"] <= self.version:
                if label["sha256"] != _checksum(label["header"], arrays):
                    raise ValueError("it is damaged: its checksum does not match")
                return self.header.model_validate(label["header"]), arrays, label["sha256"]
        except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
            detail = "its header is missing or damaged" if isinstance(error, KeyError) else error
            cause = str(detail).splitlines()[0]
            raise ValueError(
                f"{path.name} cannot be read as a {self.kind} ({cause})\n{self.remedy}"
            ) from error
        raise ValueError(
            f"{path.name} is a {self.kind} of version {label['version']}, and this Sapwood reads "
            f"up to version {self.version}\nUpgrade Sapwood."
        )


def _checksum(header: object, arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
