"""Which files are mission tests. pytest asks for every file, so this imports nothing of ours."""

import re
from pathlib import Path

_NAME = re.compile(r"(test_.*|.*[._]test)\.ya?ml")
_KEY = re.compile(rb"""(^(\xef\xbb\xbf)?|["'{])(mission|tests)["']?\s*:""", re.MULTILINE)


def is_test_file(path: Path) -> bool:
    """By its name and then its keys, since other tools have a `test_*.yaml` too."""
    return bool(_NAME.fullmatch(path.name) and path.is_file() and _KEY.search(path.read_bytes()))
