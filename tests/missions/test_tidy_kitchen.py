"""The mission that uses all four methods, and the skills that join them."""

import math

import pytest
from ruamel.yaml import YAML

from sapwood.runtime import api
from sapwood.runtime.checked import locate
from support.runs import simulate

AT_THE_CUPBOARD = """
bases:
  base:
    start: {around: mug, distance: 0.85, bearing: 185 deg, heading: 0}
    start_error: ERROR
objects:
  cabinet:
    {shape: cabinet, size: [0.42, 0.44, 0.72], parts: 1, hinge: left, shelves: 0, open: 100 %,
     pose: {xyz: [3.16, 0.05, 0.45]}}
  mug: {shape: mug, radius: 4 cm, height: 10 cm, inside: cabinet, pose: {xyz: [-8 cm, 0, 0]}}
"""


def test_it_recovers_from_hidden_targets_and_slipped_grasps(tmp_path):
    (trial,) = api.sim("tidy_kitchen", scene="kitchen_mishaps", seed=2, out=tmp_path).trials
    assert trial.passed, (trial.reason, trial.unmet)
    log = "\n".join(trial.log)
    for mishap in ("does not see", "mug is hidden", "the mug slipped out", "no longer holds"):
        assert mishap in log


def test_the_mishaps_happen_in_the_same_kitchen():
    plain, troubled = (
        YAML().load(locate(name, "scene")) for name in ("kitchen", "kitchen_mishaps")
    )
    del troubled["objects"]["bystander"], troubled["events"]
    assert {**troubled, "description": ""} == {**plain, "description": ""}


def in_the_kitchen(folder, tree, error="{}"):
    scene, cell = AT_THE_CUPBOARD.replace("ERROR", error), locate("husky_kitchen", "cell")
    return simulate(folder, f"tree: {tree}", scene=scene, cell=cell.read_text())


def test_a_base_is_located_to_a_millimetre_from_far_out(tmp_path):
    tree = "[{locate_base: , as: at}, metric: {x: =at.x, y: =at.y, yaw: '=at.rpy[2]'}]"
    true = in_the_kitchen(tmp_path, "[metric: {x: =base.pose.x, y: =base.pose.y}]").metrics
    found = in_the_kitchen(tmp_path, tree, "{xyz: [-6 cm, -5 cm, 0], rpy: [0, 0, -4 deg]}").metrics
    assert math.hypot(found["x"] - true["x"], found["y"] - true["y"]) < 0.001
    assert abs(found["yaw"]) < 0.002


def test_a_base_that_no_room_camera_sees_is_not_located(tmp_path):
    trial = in_the_kitchen(tmp_path, "[locate_base: {cameras: [wrist, bench_left]}]")
    assert trial.code == "not_located"


def test_a_look_into_a_cupboard_finds_the_mug_and_keeps_the_walls_as_obstacles(tmp_path):
    trial = in_the_kitchen(
        tmp_path,
        """
        - {look_into: {place: shelf}, as: seen}
        - set: {things: "=seen.objects + seen.containers + seen.glimpsed"}
        - metric: {things: =len(things), height: "=things[0].height"}
        - move_to: {target: {xyz: [3.2, 0.27, 0.6], rpy: [180 deg, 0, 0]}}
        """.replace("\n        ", "\n  "),
    )
    assert trial.metrics["things"] == 1
    assert trial.metrics["height"] == pytest.approx(0.1, abs=0.005)
    assert trial.code == "unreachable"
    assert "what was seen at the furniture" in trial.reason


def test_a_search_from_a_base_leaves_no_gap_between_its_views(tmp_path):
    mission = "tree: [search: {object: {id: 3, size: 12 cm}, camera: wrist}]"
    where = {"cell": "husky_kitchen", "scene": "kitchen", "seed": 3006}
    assert simulate(tmp_path, mission, options=where).outcome == "success"
