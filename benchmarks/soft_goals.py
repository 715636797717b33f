"""Which goal clouds `shape_servo` refuses before it touches anything, and how long that takes.

    python benchmarks/soft_goals.py [--trials N] [--seed N]

Each trial draws an object and a goal, and offers that goal whole, in part and shrunk. The cameras
have 1280 by 720 pixels. The first goal is also offered with 500,000 points, in each format.
"""

import argparse
import statistics
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from large_inputs import large_cell

from sapwood.perception.cloud_files import read_cloud, write_cloud
from sapwood.runtime.api import sim
from sapwood.runtime.checked import SHIPPED
from skills import Meter

LARGE = 500_000
PLY = "ply\nformat ascii 1.0\nelement vertex {0}\n{1}end_header\n"
PCD = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH {0}\nHEIGHT 1\nPOINTS {0}\nDATA {1}\n"


def large_files(points: np.ndarray, folder: Path) -> list[Path]:
    rng = np.random.default_rng(0)
    points = rng.choice(points, LARGE) + rng.normal(0, 0.0003, (LARGE, 3))
    rows = "".join(f"{x:.5f} {y:.5f} {z:.5f}\n" for x, y, z in points.tolist())
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    paths = [folder / name for name in ("binary.ply", "text.ply", "binary.pcd", "text.pcd")]
    write_cloud(paths[0], points)
    paths[1].write_text(PLY.format(LARGE, axes) + rows)
    paths[2].write_bytes(PCD.format(LARGE, "binary").encode() + points.astype("<f4").tobytes())
    paths[3].write_text(PCD.format(LARGE, "ascii") + rows)
    return paths


def altered(points: np.ndarray) -> dict[str, np.ndarray]:
    """The scene's clamp is at the end furthest from the robot."""
    clamp = points[points[:, 0] > points[:, 0].max() - 0.02].mean(axis=0) * (1, 1, 0)
    reach = np.linalg.norm(points - clamp, axis=1)
    return {
        "The last quarter cut off": points[reach < np.quantile(reach, 0.75)],
        "An object of 85% of the size": clamp + 0.85 * (points - clamp),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=15)
    parser.add_argument("--seed", type=int, default=4000)
    options = parser.parse_args()
    meter, ends = Meter(), defaultdict(Counter)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        mission, one_camera = folder / "choose.yaml", folder / "one_camera.yaml"
        mission.write_text((SHIPPED / "shape_servo.yaml").read_text().split("  - grasp_soft")[0])
        scene = (SHIPPED / "scenes/soft_object.yaml").read_text()
        one_camera.write_text(scene.replace("sponge}", "sponge, cameras: [near_camera]}"))
        cell = large_cell("ur5e_soft", folder)

        def offer(label: str, seed: int, scene: Path | None = None, **params: Path) -> Path:
            out = Path(tempfile.mkdtemp(dir=folder))
            report = sim(mission, cell=cell, scene=scene, seed=seed, params=params, out=out, jobs=1)
            ends[label][report.trials[0].code or "accepted"] += 1
            return out

        for seed in range(options.seed, options.seed + options.trials):
            goal = read_cloud(next(offer("Whole", seed).glob("*.ply")))
            offer("From one camera of the two", seed, one_camera)
            for label, points in altered(goal).items():
                write_cloud(folder / "goal.ply", points)
                offer(label, seed, goal=folder / "goal.ply")
            if seed == options.seed:
                first = goal
        for label, counts in ends.items():
            print(f"{label}: {dict(counts)}")
        for skill, times in meter.calls.items():
            print(f"{skill}: first {times[0]:.3f} s, median {statistics.median(times):.3f} s")
        for path in large_files(first, folder):
            offer(path.name, options.seed, goal=path)
            print(f"goal_from_cloud on {path.name}: {meter.calls['goal_from_cloud'][-1]:.2f} s")


if __name__ == "__main__":
    main()
