"""The simulator's drivers keep the same promises as the real ones."""

import pytest

from sapwood.drivers.cell import load_cell
from sapwood.drivers.conformance.suite import check_driver
from sapwood.drivers.sim.simulator import Simulator

UR = """
devices:
  arm: {model: ur5e}
  gripper: {model: robotiq_2f85, on: arm}
  wrist: {model: realsense_d435, on: arm, pose: {xyz: [0, -6 cm, 3 cm]}, resolution: [64, 48]}
  io: {on: arm, inputs: {door: 0}, outputs: {clamp: 0, lamp: 1}}
"""
FRANKA = """
devices:
  arm: {model: fr3}
  gripper: {model: franka_hand, on: arm}
"""
BASE = """
devices:
  base: {model: husky}
"""
CELLS = {"ur": UR, "franka": FRANKA, "mobile": BASE}


@pytest.mark.parametrize(
    ("cell", "device"),
    [
        *(("ur", device) for device in ("arm", "gripper", "wrist", "io")),
        *(("franka", device) for device in ("arm", "gripper")),
        ("mobile", "base"),
    ],
)
def test_conforms(tmp_path, cell, device):
    (path := tmp_path / "cell.yaml").write_text(CELLS[cell])
    simulator = Simulator(load_cell(path), None, seed=0)
    assert len(check_driver(simulator.drivers[device], simulator.step, lambda: simulator.time)) > 5
