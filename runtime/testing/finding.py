"""Which files are mission tests. pytest asks of every file, so this imports nothing of ours."""

import re
from pathlib import Path

_NAME = re.compile(r"(test_.*|.*[._]test)\.ya?ml", re.IGNORECASE)
_KEY = re.compile(rb"""\bmission["']?\s*:|^\s*(stubs|others):""", re.MULTILINE)


def has_test_name(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name)) and not path.name.startswith(".")


def is_test_file(path: Path) -> bool:
    """For pytest, to which other tools bring a `test_*.yaml` too. UTF-16 gets its message later."""
    return has_test_name(path) and bool(_KEY.search(path.read_bytes().replace(b"\0", b"")))
