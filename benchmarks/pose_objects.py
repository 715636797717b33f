"""Trains a pose model for each YCB scan, and measures it among the other scans.

    python benchmarks/pose_objects.py YCB MODELS [--objects NAME...] [--steps N] [--images N]

YCB holds a folder for each scan. A model that is in MODELS already is not trained again. Training
is `sapwood train pose` on one core, in a process of its own so that its memory can be read.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from sapwood.training.pose.evaluation import Evaluation, evaluate

OBJECTS = "power_drill mug banana scissors potted_meat_can large_marker mustard_bottle"
HEADINGS = "right, median mm, print too, not found, false, beliefs, median mm, ms present, absent"


def train(mesh: Path, model: Path, steps: int | None) -> None:
    words = ["train", "pose", mesh, "--out", model, "--jobs", "1"]
    words += ["--steps", str(steps), "--trials", "1"] if steps else []
    command = [sys.executable, "-m", "sapwood.cli", *words]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{model.stem} could not be trained")
    minutes = (used.ru_utime + used.ru_stime) / 60
    print(
        f"{model.stem}: trained in {minutes:.1f} core-minutes and {used.ru_maxrss / 2**20:.1f} GB"
    )


def row(name: str, result: Evaluation) -> str:
    figures = [
        *(result.refined.right, 1000 * result.refined.median, result.strict.right),
        *(result.missed, result.false_detections),
        *(result.beliefs.right, 1000 * result.beliefs.median),
        *(1000 * np.mean([t.seconds for t in kind]) for kind in (result.present, result.absent)),
    ]
    return f"{name:18}" + "".join(f"{round(figure, 1):11g}" for figure in figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ycb", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--objects", nargs="+", default=["carton", *OBJECTS.split()])
    parser.add_argument("--steps", type=int)
    parser.add_argument("--images", type=int, default=100)
    parser.add_argument("--seed", type=int, default=4100)
    options = parser.parse_args()

    clutter, rows = sorted(options.ycb.glob("*/textured.obj")), []
    images = {"clutter": clutter, "images": options.images, "seed": options.seed}
    for name in options.objects:
        if name == "carton":
            rows.append(row(name, evaluate(name, **images)))
            continue
        mesh, model = options.ycb / name / "textured.obj", options.models / f"{name}.safetensors"
        if not model.exists():
            train(mesh, model, options.steps)
        rows.append(row(name, evaluate(model, mesh=mesh, **images)))
    print(f"{f'of {options.images}':18}" + "".join(f"{h:>11}" for h in HEADINGS.split(", ")))
    print(*rows, sep="\n")


if __name__ == "__main__":
    main()
