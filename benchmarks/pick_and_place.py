"""How often `pick_and_place` meets its goal, and how fast it simulates on one core.

    python benchmarks/pick_and_place.py [--trials N] [--seed N] [--cell CELL] [MESH ...]

The first row is the shipped scene. Each mesh gets a row in which it stands in for `part`.
"""

import argparse
import os
import resource
import tempfile
import time
from pathlib import Path

for pool in ("OMP", "OPENBLAS", "NUMBA"):
    os.environ[f"{pool}_NUM_THREADS"] = "1"

from ruamel.yaml import YAML  # noqa: E402

from sapwood.runtime.api import sim  # noqa: E402

SCENE = Path(__file__).parents[1] / "missions/scenes/parts_and_bin.yaml"


def scene_with(mesh: Path, folder: Path) -> Path:
    """The shipped scene, with a mesh in place of its generated part."""
    scene = YAML().load(SCENE)
    part = scene["objects"]["part"]
    scene["objects"]["part"] = {"mesh": str(mesh.resolve()), "pose": part["pose"]}
    YAML().dump(scene, folder / "scene.yaml")
    return folder / "scene.yaml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", nargs="*", type=Path)
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cell")
    parser.add_argument("--meshes-only", action="store_true")
    options = parser.parse_args()

    print(
        f"{'part':<32}{'goal met':>10}{'success':>9}{'false':>7}{'mission':>9}{'x real time':>13}"
    )
    for mesh in [*([] if options.meshes_only else [None]), *options.meshes]:
        with tempfile.TemporaryDirectory() as folder:
            scene = scene_with(mesh, Path(folder)) if mesh else SCENE
            common = {"cell": options.cell, "scene": scene, "jobs": 1, "out": folder}
            sim("pick_and_place", seed=options.seed, time_limit=0.1, **common)  # Warms up.
            started = time.process_time()
            report = sim("pick_and_place", seed=options.seed, trials=options.trials, **common)
            cpu = time.process_time() - started
        summary, simulated = report.summary, sum(trial.mission_time for trial in report.trials)
        name = "/".join(mesh.parts[-2:]) if mesh else "generated"
        print(
            f"{name:<32}{f'{summary.goal_met}/{summary.trials}':>10}{summary.succeeded:>9}"
            f"{summary.false_successes:>7}{simulated / summary.trials:>7.1f} s"
            f"{simulated / cpu:>13.1f}",
            flush=True,
        )
        for trial in report.trials:
            if not trial.passed:
                print(f"    seed {trial.seed}: {trial.outcome}: {trial.reason} {trial.unmet}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Speed is mission time over CPU time, set-up included. Peak memory: {peak:.0f} MB.")


if __name__ == "__main__":
    main()
