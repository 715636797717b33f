"""Writing a file so that nothing is lost, and telling whether one has changed."""

import hashlib
import os
from pathlib import Path


def replace_file(path: Path, content: bytes, mode: int | None = None) -> None:
    """Write in one step: a full disk or a power cut leaves the old file whole, and no other."""
    draft = path.with_name(f".{os.urandom(8).hex()}.part")
    file = draft.open("xb")
    try:
        with file:
            if mode is not None:
                draft.chmod(mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
