"""Where a command's files go. None of them takes the name of a file that is there."""

import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from sapwood.core.problems import InvalidInput
from sapwood.runtime.checked import bad_option

T = TypeVar("T")


def dated(name: str) -> str:
    return f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"


def numbered(path: Path) -> Iterator[Path]:
    """The path, and then the names to try if it is taken."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{n}") for n in itertools.count(2))


def make_folder(folder: Path, option: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(folder, option, error) from None


def create_in(out: Path, name: str, create: Callable[[Path], T]) -> T:
    """Make a file under a free name. `create` raises `FileExistsError` at a taken one."""
    make_folder(out, "--out")
    names = numbered(out.absolute() / name)
    while True:
        try:
            return create(next(names))
        except FileExistsError:
            continue
        except OSError as error:
            raise _unwritable(out, "--out", error) from None


def _unwritable(folder: Path, option: str, error: OSError) -> InvalidInput:
    cause = f"cannot write in '{folder}': {error.strerror}"
    return bad_option(f"{option} {folder}", cause, "Choose a folder that you can write in.")
