"""The table and cabinet missions need only another cell."""

import pytest

from sapwood.runtime import api

OWN_CELL = """
devices:
  robot:
    model: ur10e
    pose: {xyz: [-0.15, 0, 0], rpy: [0, 0, 180 deg]}
    poses:
      home: {joints: [0, -100 deg, 100 deg, -90 deg, -90 deg, 0]}
      look: {xyz: [0.45, 0, 0.62], rpy: [180 deg, 0, 0]}
  hand: {model: robotiq_2f85, on: robot}
  eye: {model: realsense_d415, on: robot, pose: {xyz: [0, 8 cm, 2 cm], rpy: [0, 0, 180 deg]}}
obstacles:
  bench: {box: [0.7, 0.9, 0.04], pose: {xyz: [0.4, 0.1, -0.02]}}
"""


@pytest.mark.parametrize("mission", ["pick_and_place", "hang_mug", "open_cabinet"])
def test_a_mission_fits_any_cell_whatever_its_devices_are_called(tmp_path, mission):
    (tmp_path / "own.yaml").write_text(OWN_CELL)
    cells = ("cells/ur5e_table.yaml", "cells/franka_table.yaml", tmp_path / "own.yaml")
    assert [list(api.check(mission, cell=cell).cell.grippers) for cell in cells] == [
        ["gripper"],
        ["gripper"],
        ["hand"],
    ]


def test_a_mug_is_hung_by_another_arm_with_another_camera(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.yaml").write_text(OWN_CELL)
    (trial,) = api.sim("hang_mug", cell="own.yaml", seed=1).trials
    assert (trial.outcome, trial.goal_met) == ("success", True), trial.reason
