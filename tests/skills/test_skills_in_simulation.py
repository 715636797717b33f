"""The built-in skills, each run as a small mission in the shipped cell."""

import pytest

from sapwood.runtime.api import sim

CUBE = "{shape: box, size: [4 cm, 4 cm, 4 cm], colour: red, pose: {xyz: [0.5, 0, 0]}}"
BIN = "{shape: bin, fixed: true, pose: {xyz: [0.3, 0.35, 0]}}"
LOOK = "{move_to: {target: look}}, {sense: {}, as: seen}"
PICK = f"{LOOK}, {{pick: {{object: '=seen.objects[0]'}}}}"
IN_BIN = "goal: [{inside: [part, bin]}]"


@pytest.fixture
def run(tmp_path):
    def run(steps, objects="", more="", **options):
        (tmp_path / "scene.yaml").write_text(f"objects: {{{objects}}}\n{more}\n")
        mission = "pick_and_place"
        if steps:
            mission = tmp_path / "mission.yaml"
            mission.write_text(f"cell: cells/ur5e_table.yaml\ntree: [{steps}]\n")
        return sim(mission, scene=tmp_path / "scene.yaml", out=tmp_path, **options).trials[0]

    return run


def test_linear_moves_go_by_world_and_tool_offsets(run):
    trial = run(
        "{set: {start: =arm.pose}}, {move_linear: {by: [0, 5 cm, 0]}},"
        "{move_linear: {by: [0, 0, 3 cm], frame: tool}, as: end},"
        "{metric: {y: =end.y - start.y, z: =end.z - start.z}}"
    )
    assert trial.metrics == pytest.approx({"y": 0.05, "z": -0.03}, abs=0.001)


@pytest.mark.parametrize(
    ("steps", "code"),
    [
        ("{move_to: {target: {xyz: [2, 0, 0.3]}}}", "unreachable"),
        ("{move_linear: {by: [0, 0, -1 cm], until_force: 5 N}}", "no_contact"),
        ("{close_gripper: {must_hold: true}}", "missed_grasp"),
        ("{place: {at: bin}}", "not_holding"),
    ],
)
def test_what_cannot_be_done_is_a_failure(run, steps, code):
    trial = run(steps)
    assert (trial.outcome, trial.code) == ("failure", code)


def test_the_operator_s_answer_sets_an_output(run):
    trial = run(
        "{ask: {question: 'Clamp?', choices: [yes, no]}, as: reply},"
        "{set_output: {output: clamp, value: \"=reply == 'yes'\"}}",
        more="events: [{at: 0 s, answer: yes}]\ngoal: [{output: {clamp: true}}]",
    )
    assert (trial.outcome, trial.goal_met) == ("success", True)


def test_two_cameras_merge_into_one_object(run):
    trial = run(
        f"{LOOK}, {{sense: {{camera: overhead, merge: =seen}}, as: both}},"
        "{metric: {count: =len(both.objects), x: '=both.objects[0].pose.x'}}",
        f"part: {CUBE}",
    )
    assert trial.metrics == pytest.approx({"count": 1, "x": 0.5}, abs=0.005)


def test_one_look_is_enough_to_put_every_part_at_a_named_pose(run):
    other = "{shape: cylinder, radius: 2 cm, height: 5 cm, pose: {xyz: [0.55, -0.15, 0]}}"
    trial = run(
        f"{LOOK}, {{for_each: {{item: part, in: =seen.objects}},"
        "do: [{pick: {object: =part}}, {place: {at: bin}}]}",
        f"part: {CUBE}, other: {other}, bin: {BIN}",
        "goal: [{inside: [part, bin]}, {inside: [other, bin]}]",
    )
    assert (trial.outcome, trial.goal_met) == ("success", True)


def test_an_object_that_is_too_wide_has_no_grasp(run):
    trial = run(PICK, f"part: {CUBE.replace('4 cm, 4 cm', '11 cm, 11 cm')}")
    assert trial.code == "no_grasp"
    assert "too wide" in trial.reason


def test_an_object_that_has_gone_is_a_missed_grasp(run):
    events = "events: [{at: 4 s, move: {object: part, to: {xyz: [0.7, 0.3, 0]}}}]"
    assert run(PICK, f"part: {CUBE}", events).code == "missed_grasp"


@pytest.mark.parametrize("cell", ["cells/ur5e_table.yaml", "cells/franka_table.yaml"])
def test_pick_and_place_meets_its_goal(tmp_path, cell):
    trial = sim("pick_and_place", cell=cell, out=tmp_path).trials[0]
    assert (trial.outcome, trial.goal_met) == ("success", True)


def test_pick_and_place_finds_a_bin_that_is_elsewhere(run):
    moved = "{shape: bin, fixed: true, pose: {xyz: [0.4, -0.45, 0], rpy: [0, 0, 30 deg]}}"
    trial = run("", f"part: {CUBE}, bin: {moved}", IN_BIN)
    assert (trial.outcome, trial.goal_met) == ("success", True)


@pytest.mark.parametrize(
    ("objects", "more"),
    [
        (f"part: {CUBE}", ""),
        (f"bin: {BIN}", ""),
        (f"part: {CUBE}, bin: {BIN}", "events: [{at: 4 s, hide: part}]"),
    ],
    ids=["no bin", "no part", "part taken away"],
)
def test_pick_and_place_claims_no_false_success(run, objects, more):
    assert run("", objects, more).outcome == "failure"


def test_a_part_that_slips_out_on_the_way_is_picked_again(run):
    slip = f"events: [{{at: 9 s, fault: grip_slip}}]\n{IN_BIN}"
    steady, slipped = (run("", f"part: {CUBE}, bin: {BIN}", more) for more in (IN_BIN, slip))
    assert (slipped.outcome, slipped.goal_met) == ("success", True)
    assert slipped.mission_time > steady.mission_time + 5
