"""A simulated cell from YAML text, and an arm that is moved by hand."""

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.drivers.cell import load_cell
from sapwood.drivers.sim.scene import load_scene, prepare_scene
from sapwood.drivers.sim.simulator import Simulator

CELL = """
devices:
  arm: {model: ur5e, pose: {rpy: [0, 0, 180 deg]}}
  gripper: {model: robotiq_2f85, on: arm}
  wrist: {model: realsense_d435, on: arm, pose: {xyz: [0, -6 cm, 3 cm]}, resolution: [160, 120]}
  io: {on: arm, inputs: {done: 0}, outputs: {start: {pin: 1}}}
obstacles:
  table: {box: [1.6, 1.2, 0.04], pose: {xyz: [0.4, 0, -0.02]}}
"""
FRANKA = """
devices:
  arm: {model: fr3}
  gripper: {model: franka_hand, on: arm}
obstacles:
  table: {box: [1.6, 1.2, 0.04], pose: {xyz: [0.4, 0, -0.02]}}
"""


def load(folder, scene="{}", cell=CELL):
    (folder / "cell.yaml").write_text(cell)
    (folder / "scene.yaml").write_text(scene)
    loaded = load_cell(folder / "cell.yaml")
    return loaded, load_scene(folder / "scene.yaml", loaded)


def simulate(folder, scene="{}", cell=CELL, seed=0):
    loaded, scene = load(folder, scene, cell)
    prepare_scene(scene)
    return Simulator(loaded, scene, seed)


def pointing_down(x, y, z):
    return Pose.from_xyz_rpy((x, y, z), (np.pi, 0, 0))


def take_to(sim, pose, seconds=3.0):
    sim.drivers["arm"].set_freedrive(True)
    sim.guide("arm", pose)
    sim.step(seconds)
    sim.drivers["arm"].set_freedrive(False)


def pick(sim, x, y, z, force=40.0):
    """Grip at a point with the fingers along y, and lift by 15 cm."""
    take_to(sim, pointing_down(x, y, z + 0.15), 4.0)
    take_to(sim, pointing_down(x, y, z), 2.0)
    sim.drivers["gripper"].grasp(force, 0.15)
    sim.step(1.0)
    take_to(sim, pointing_down(x, y, z + 0.15), 2.0)


def run_arm(sim, velocity, seconds):
    for _ in range(round(seconds * 100)):
        sim.drivers["arm"].command_velocity(np.array(velocity, float), 0.05)
        sim.step(0.01)
