"""What the making of every network's model shares."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

Progress = Callable[[str, int, int, str], None]
"""Is told the stage, how much of it is done, its total, and a note."""


def command_for(kind: str, settings: Any) -> str:
    """The command that gives a dataclass of settings. A field with no default is an argument."""
    words = ["sapwood", "train", kind]
    for field in fields(settings):
        if (value := getattr(settings, field.name)) != field.default:
            words += [str(value)] if field.default is MISSING else [f"--{field.name}", str(value)]
    return shlex.join(words)


@contextmanager
def making(model: Path, work: Path) -> Iterator[None]:
    """Makes the folder for the work, and keeps other runs out of it."""
    work.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(work / "lock", timeout=0):
            yield
    except Timeout as error:
        raise ValueError(f"another run is making {model}\nWait, or use another --out.") from error


def choose_device(name: str | None) -> torch.device:
    """The named device, or else the GPU if there is one."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0][:100]
        raise ValueError(f"torch cannot use '{name}' ({cause})\nUse --device cpu.") from error
    return device
