"""How long `sapwood check` takes, beside importing its libraries.

Times are CPU time, the best of several runs, with bytecode cached as it is in an installed package.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = 5
BASELINE = "import py_trees, pydantic, ruamel.yaml, numpy"
HEAVY = {"torch", "open3d", "mujoco", "numba", "scipy", "pint"}


def process_seconds(*arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    command = [str(Path(sys.executable).with_name("sapwood")), "check", "pick_and_place"]
    cache = tempfile.TemporaryDirectory()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = cache.name
    pairs = [(process_seconds("-c", BASELINE), process_seconds(*command)) for _ in range(RUNS)]
    imports, check = map(min, zip(*pairs, strict=True))
    trace = subprocess.run(
        [sys.executable, "-X", "importtime", *command], check=True, capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in trace.stderr.splitlines()}
    cache.cleanup()
    print(f"{'importing the four libraries':32}{imports:8.3f} s")
    print(f"{'sapwood check pick_and_place':32}{check:8.3f} s{check / imports:7.2f} times")
    print(f"heavy modules imported: {', '.join(sorted(HEAVY & imported)) or 'none'}")


if __name__ == "__main__":
    main()
