"""How closely `sapwood calibrate` recovers a camera pose that the simulator hides from it.

    python benchmarks/calibration.py [SEEDS]

The simulator's images are sharp and its arm is exact, so each run's sightings are also solved with
the flaws of real equipment added, one after another. A refusal counts as an infinite error.
"""

import math
import sys
import tempfile
from dataclasses import replace
from unittest.mock import patch

import cv2
import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Pose, rotation_from_rotvec
from sapwood.drivers.cell import load_cell
from sapwood.drivers.devices.arm import ArmView
from sapwood.drivers.sim.scene import load_scene
from sapwood.drivers.sim.simulator import Simulator
from sapwood.perception.calibration import board
from sapwood.perception.calibration.hand_eye import solve_hand_eye
from sapwood.runtime.checked import locate
from sapwood.runtime.set_up import calibrate

SCENES = {"wrist": "board_on_table", "overhead": "board_on_arm"}
BLUR, CONTRAST, NOISE = 0.9, 0.6, 4.0
"""In pixels, as a share, and in grey levels."""
FLAWS = {
    "none": (False, 0, 0, 0),
    "blur and noise": (True, 0, 0, 0),
    "+ links off 0.2 mm, 0.02 deg": (True, 0.0002, 0.02, 0),
    "+ focal length off 0.3%": (True, 0.0002, 0.02, 0.003),
    "poor: 0.5 mm, 0.05 deg, 1%": (True, 0.0005, 0.05, 0.01),
}
"""Whether images are degraded, the standard deviations on each axis of each link, and the lens."""


def degraded(colour, rng):
    soft = 40 + CONTRAST * cv2.GaussianBlur(colour.astype(np.float32), (0, 0), BLUR)
    return np.clip(soft + rng.normal(0, NOISE, (*soft.shape[:2], 1)), 0, 255).astype(np.uint8)


def flange(chain, joints, link_errors) -> Pose:
    pose = Pose()
    for link, angle, error in zip(chain.links[1:], joints, link_errors, strict=True):
        turn = rotation_from_rotvec(np.multiply(link.axis, angle))
        pose = pose @ Pose(error[:3], rotation_from_rotvec(error[3:])) @ Pose(link.xyz, turn)
    return pose @ Pose.from_xyz_rpy(chain.flange_xyz, chain.flange_rpy)


def views_of(camera: str, seed: int, out: str) -> list:
    """Run the mission, and give the image, lens, joints and flange pose of each view."""
    arms, views, find, flange_at = [], [], board.find_board, ArmView.flange_pose_at

    def note_arm(arm, stamp):
        arms.append((arm.joints, flange_at(arm, stamp)))
        return arms[-1][1]

    def note_image(colour, lens, square):
        views.append((colour, lens, *arms[-1]))
        return find(colour, lens, square)

    with (
        patch.object(ArmView, "flange_pose_at", note_arm),
        patch.object(board, "find_board", note_image),
    ):
        calibrate("ur5e_table", camera, scene=SCENES[camera], seed=seed, out=out)
    return views


def errors(camera: str, seed: int, out: str) -> list[tuple[float, float, float]]:
    """For each kind of flaw: the error in millimetres and degrees, and the residual in pixels."""
    cell, rng = load_cell(locate("ur5e_table", "cell")), np.random.default_rng(seed)
    scene = load_scene(locate(SCENES[camera], "scene"), cell)
    truth = cell.cameras[camera].pose @ Simulator(cell, scene, seed).drivers[camera].mounting_error
    chain, seen = cell.arms["arm"].description.geometry, {False: [], True: []}
    for colour, lens, *arm in views_of(camera, seed, out):
        for noisy, sightings in seen.items():
            try:
                image = degraded(colour, rng) if noisy else colour
                sightings.append((board.find_board(image, lens), *arm))
            except Failure:
                continue
    found, draw, sign = [], rng.normal(size=(6, 6)), rng.choice([-1, 1])
    for noisy, shift, turn, focal in FLAWS.values():
        links, views = draw * np.repeat([shift, math.radians(turn)], 3), []
        for view, joints, true in seen[noisy]:
            told = true @ flange(chain, joints, 0 * links).inverse() @ flange(chain, joints, links)
            lens, factor = view.intrinsics, 1 + sign * focal
            lens = replace(lens, fx=lens.fx * factor, fy=lens.fy * factor)
            mount = told if cell.cameras[camera].on else told.inverse()
            views.append(replace(view, intrinsics=lens, holder_from_mount=mount))
        try:
            solved = solve_hand_eye(views)
            distance, angle = solved.pose.distance_to(truth)
            found.append((1000 * distance, math.degrees(angle), solved.residual))
        except Failure as refusal:
            print(f"{camera}, seed {seed}: {refusal}", file=sys.stderr)
            found.append((math.inf,) * 3)
    return found


def main() -> None:
    seeds = range(100, 100 + int(sys.argv[1] if len(sys.argv) > 1 else 8))
    titles = "median mm", "worst mm", "median deg", "worst deg", "worst px", "refused"
    print(f"{'camera':10}{'flaws':30}" + "".join(f"{title:>11}" for title in titles))
    with tempfile.TemporaryDirectory() as out:
        for camera in SCENES:
            table = np.array([errors(camera, seed, out) for seed in seeds])
            for flaws, runs in zip(FLAWS, table.swapaxes(0, 1), strict=True):
                median, worst = np.median(runs, axis=0), runs.max(axis=0)
                figures = median[0], worst[0], median[1], worst[1], worst[2]
                row = "".join(f"{figure:11.3f}" for figure in figures)
                print(f"{camera:10}{flaws:30}{row}{np.isinf(runs[:, 0]).sum():11}")


if __name__ == "__main__":
    main()
