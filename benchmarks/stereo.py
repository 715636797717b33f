"""What active stereo depth makes of drawers' handles, near and far, and how long it takes.

python benchmarks/stereo.py
"""

import time

import cv2
import numpy as np

from sapwood.perception.rasteriser import Stage, looking_at
from sapwood.perception.scan import Intrinsics
from sapwood.perception.shapes.articulated.catalogue import generate_furniture
from sapwood.perception.stereo import stereo_depth

CAMERA = Intrinsics(848, 480, 615.0, 615.0, 423.5, 239.5)
SEEDS = range(1000, 1020)
RIGHT_WITHIN = 0.005


def measure(seed: int, distance: float) -> tuple[float, float, float]:
    """The median error, the share of handle pixels that are right, and the seconds taken."""
    rng = np.random.default_rng(seed)
    chest = generate_furniture("drawers", rng)
    stage, poses, handle = Stage(chest.meshes()), chest.poses(), chest.parts[0].handle
    assert handle
    bearing = np.array([-1, rng.uniform(-0.5, 0.5), rng.uniform(0, 0.5)])
    eye = handle.grip.position + distance * bearing / np.linalg.norm(bearing)
    lens = looking_at(eye, handle.grip.position)
    truth = stage.render(poses, CAMERA, lens)
    began = time.process_time()
    depth = stereo_depth(stage, poses, CAMERA, lens, rng)
    seconds = time.process_time() - began
    errors = np.abs(depth - truth.depth)
    right = (errors[truth.labels == 2] < RIGHT_WITHIN).mean()
    return float(np.median(errors[depth > 0])), float(right), seconds


def main() -> None:
    cv2.setNumThreads(1)
    measure(0, 1.0)
    for distance in (0.35, 0.8, 1.5):
        error, right, seconds = np.mean([measure(seed, distance) for seed in SEEDS], axis=0)
        print(
            f"{distance} m: median error {1000 * error:.1f} mm, "
            f"{right:.0%} of the handle right, {1000 * seconds:.0f} ms"
        )


if __name__ == "__main__":
    main()
