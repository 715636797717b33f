"""How long `sapwood check` takes, beside importing its libraries, and how it grows with the tree.

Times are CPU time, the best of several runs, with bytecode cached as it is in an installed package.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sapwood.runtime.checked import check_mission
from sapwood.trees.expressions.syntax import parse

RUNS = 5
BASELINE = "import py_trees, pydantic, ruamel.yaml, numpy"
HEAVY = {"torch", "open3d", "mujoco", "numba", "scipy", "pint"}
STEP = """\
  - sequence:
      - sense: {{camera: wrist}}
        as: seen{n}
        retry: 2
      - check: len(seen{n}.objects) > {n} or arm.force < 40 N
      - move_to: {{target: {{xyz: [=arm.pose.x + {n} mm, 0, 30 cm]}}}}
        timeout: 20 s
      - log: "step {n} saw {{len(seen{n}.objects)}}"
"""
NODES_PER_STEP = 5


def process_seconds(*arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def check_seconds(path: Path, nodes: int) -> float:
    steps = "".join(STEP.format(n=n) for n in range(nodes // NODES_PER_STEP))
    path.write_text(f"cell: cells/ur5e_table.yaml\ntree:\n{steps}")
    parse.cache_clear()  # Or the smaller trees would be timed with their expressions already read.
    start = time.process_time()
    check_mission(path)
    return time.process_time() - start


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
    with tempfile.TemporaryDirectory() as folder:
        path, previous = Path(folder, "mission.yaml"), None
        check_seconds(path, NODES_PER_STEP)
        for nodes in (100, 1_000, 10_000):
            seconds = min(check_seconds(path, nodes) for _ in range(2))
            growth = f"{seconds / previous:7.2f} times" if previous else ""
            print(f"{f'{nodes:,} nodes':32}{seconds:8.3f} s{growth}")
            previous = seconds


if __name__ == "__main__":
    main()
