"""Where a new model goes, and what is written beside it."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any, Generic, TypeVar

from filelock import FileLock, Timeout

from sapwood.core.files import replace_file
from sapwood.perception.storage import SUFFIX, FileFormat
from sapwood.runtime.outputs import make_folder

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Trained(Generic[Result]):
    path: Path
    manifest: Path
    results: list[Result]
    """How the finished model scored."""


def model_path(out: Path, name: str) -> Path:
    """`out` is a .safetensors file, or a folder for one of that name."""
    return out if out.suffix == SUFFIX else out / f"{name}{SUFFIX}"


def work_folder(model: Path) -> Path:
    """For its data and checkpoints."""
    return model.with_suffix(".work")


def command_for(kind: str, settings: Any) -> str:
    """The command that gives a dataclass of settings. A field with no default is an argument."""
    words = ["sapwood", "train", kind]
    for field in fields(settings):
        if (value := getattr(settings, field.name)) != field.default:
            words += [str(value)] if field.default is MISSING else [f"--{field.name}", str(value)]
    return shlex.join(words)


@contextmanager
def making(model: Path) -> Iterator[Path]:
    """Makes its work folder, and keeps other runs out of it."""
    make_folder(work := work_folder(model), "--out")
    try:
        with FileLock(work / "lock", timeout=0):
            yield work
    except Timeout as error:
        raise ValueError(f"another run is making {model}\nWait, or use another --out.") from error


def write_manifest(model: Path, stored: FileFormat[Any], command: str, **entries: object) -> Path:
    """Record how a model was made, and what it scored, in a JSON file of the same name."""
    made = {"version": 1, "sha256": stored.read(model)[2], "command": command, **entries}
    replace_file(path := model.with_suffix(".json"), f"{json.dumps(made, indent=2)}\n".encode())
    return path
