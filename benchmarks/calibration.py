"""How closely `sapwood calibrate` recovers a camera pose that the simulator hides from it.

python benchmarks/calibration.py [SEEDS]
"""

import math
import sys
import tempfile

import numpy as np

from sapwood.drivers.cell import load_cell
from sapwood.drivers.sim.scene import load_scene
from sapwood.drivers.sim.simulator import Simulator
from sapwood.runtime.checked import locate
from sapwood.runtime.set_up import calibrate

SCENES = {"wrist": "board_on_table", "overhead": "board_on_arm"}


def error(camera: str, seed: int, out: str) -> tuple[float, float]:
    """In millimetres and degrees; infinite if the calibration was refused."""
    cell = load_cell(locate("ur5e_table", "cell"))
    scene = load_scene(locate(SCENES[camera], "scene"), cell)
    truth = cell.cameras[camera].pose @ Simulator(cell, scene, seed).drivers[camera].mounting_error
    learnt = calibrate("ur5e_table", camera, scene=SCENES[camera], seed=seed, out=out)
    if learnt.value is None:
        return math.inf, math.inf
    distance, angle = learnt.report.trials[0].metrics["calibration"].pose.distance_to(truth)
    return 1000 * distance, math.degrees(angle)


def main() -> None:
    seeds = range(100, 100 + int(sys.argv[1] if len(sys.argv) > 1 else 10))
    print(f"{'camera':10}{'median mm':>11}{'worst mm':>10}{'median deg':>12}{'worst deg':>11}")
    with tempfile.TemporaryDirectory() as out:
        for camera in SCENES:
            errors = np.array([error(camera, seed, out) for seed in seeds])
            median, worst = np.median(errors, axis=0), errors.max(axis=0)
            print(f"{camera:10}{median[0]:11.2f}{worst[0]:10.2f}{median[1]:12.3f}{worst[1]:11.3f}")


if __name__ == "__main__":
    main()
