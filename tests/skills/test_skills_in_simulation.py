"""The built-in skills, each run as a small mission in the shipped cell."""

import gc

import cloudpickle
import pytest
import trimesh

from sapwood.core.collector import collector_paused
from sapwood.core.offload import SimulatedOffloader
from sapwood.runtime.api import sim
from sapwood.runtime.simulation import TRIALS_PER_COLLECTION
from sapwood.trees.engine import Engine
from support.runs import assert_replays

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
            header = "cell: cells/ur5e_table.yaml\ninclude: [library/pick_place.yaml]"
            mission.write_text(f"{header}\ntree: [{steps}]\n")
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
    slip = f"events: [{{at: 10 s, fault: grip_slip}}]\n{IN_BIN}"
    steady, slipped = (run("", f"part: {CUBE}, bin: {BIN}", more) for more in (IN_BIN, slip))
    assert (slipped.outcome, slipped.goal_met) == ("success", True)
    assert slipped.mission_time > steady.mission_time + 5


@pytest.mark.parametrize(
    ("place", "outcome"), [("-0.14, -0.3", "success"), ("0.95, 0.55", "failure")]
)
def test_a_part_that_the_first_look_misses_is_not_forgotten(run, place, outcome):
    other = CUBE.replace("0.5, 0", place)
    trial = run(
        "",
        f"part: {CUBE}, other: {other}, bin: {BIN}",
        "goal: [{inside: [part, bin]}, {inside: [other, bin]}]",
    )
    assert (trial.outcome, trial.goal_met) == (outcome, outcome == "success")
    assert trial.goal_met or "out of reach" in trial.reason


def test_a_part_in_the_shadow_of_the_bin_is_found(run):
    tall = "{shape: bin, size: [0.2, 0.15, 0.2], fixed: true, pose: {xyz: [0.62, 0, 0]}}"
    flat = "{shape: box, size: [3 cm, 3 cm, 1 cm], pose: {xyz: [0.75, 0, 0]}}"
    trial = run(
        f"{LOOK}, {{metric: {{first: =len(seen.objects)}}}}, {{survey: {{}}, as: seen}},"
        "{metric: {x: '=seen.objects[0].pose.x'}}",
        f"part: {flat}, bin: {tall}",
    )
    assert trial.metrics == pytest.approx({"first": 0, "x": 0.75}, abs=0.01)


def test_a_basin_serves_as_a_bin(run):
    basin = "{shape: bowl, radius: 13 cm, height: 8 cm, fixed: true, pose: {xyz: [0.4, 0.3, 0]}}"
    trial = run(
        "{survey: {}, as: seen}, {pick_up: {part: '=seen.objects[0]'}},"
        "{put_in: {bin: '=seen.containers[0]'}}",
        f"part: {CUBE}, bin: {basin}",
        IN_BIN,
    )
    assert (trial.outcome, trial.goal_met) == ("success", True)


def test_a_part_in_two_colours_counts_as_one(run, tmp_path):
    halves = [trimesh.creation.box((0.04, 0.03, 0.03)) for _ in range(2)]
    halves[0].apply_translation((0.04, 0, 0))
    halves[0].visual.vertex_colors, halves[1].visual.vertex_colors = (210, 40, 40), (40, 70, 210)
    trimesh.util.concatenate(halves).export(tmp_path / "two.ply")
    trial = run("", f"part: {{mesh: two.ply, pose: {{xyz: [0.5, 0, 0]}}}}, bin: {BIN}", IN_BIN)
    assert (trial.outcome, trial.goal_met) == ("success", True)


def test_a_touching_neighbour_that_is_lost_is_not_taken_for_a_piece(run):
    other = "{shape: box, size: [4 cm, 4 cm, 3 cm], colour: blue, pose: {xyz: [0.541, 0, 0]}}"
    trial = run(
        "", f"part: {CUBE}, other: {other}, bin: {BIN}", "events: [{at: 12 s, hide: other}]"
    )
    assert (trial.outcome, trial.metrics) == ("failure", {"placed": 1})


def test_a_part_that_is_moved_under_a_finger_is_only_bumped(run):
    events = "events: [{at: 3 s, move: {object: part, to: {xyz: [0.527, 0.027, 0]}}}]"
    assert run(PICK, f"part: {CUBE}", events).code == "blocked"


def test_a_load_that_touches_down_early_does_so_gently(run):
    shelf = (
        "{shape: box, size: [0.2, 0.2, 0.04], fixed: true, hidden: true,"
        "pose: {xyz: [0.3, 0.35, 0]}}"
    )
    trial = run(
        f"{PICK}, {{place: {{at: bin}}, while: arm.force < 60 N}}",
        f"part: {CUBE}, shelf: {shelf}",
        "events: [{at: 6 s, show: shelf}]\ngoal: [{on: [part, shelf]}]",
    )
    assert (trial.outcome, trial.goal_met) == ("success", True)


def test_sense_repeats_for_a_seed_and_can_work_in_another_process(run, monkeypatch):
    def measure():
        steps = f"{LOOK}, {{metric: {{x: '=seen.objects[0].pose.x', count: =len(seen.objects)}}}}"
        return run(steps, f"part: {CUBE}, bin: {BIN}").metrics

    def submit_pickled(self, job, *, process):
        def copied(value):
            return cloudpickle.loads(cloudpickle.dumps(value))

        sent.append(process)
        return submit(self, (lambda: copied(copied(job)())) if process else job, process=process)

    direct, submit, sent = measure(), SimulatedOffloader.submit, []
    monkeypatch.setattr(SimulatedOffloader, "submit", submit_pickled)
    assert measure() == direct == pytest.approx({"x": 0.5, "count": 1}, abs=0.005)
    assert any(sent)


def test_finished_trials_do_not_pile_up_in_memory(run):
    def alive(_):
        counts.append(sum(type(thing) is Engine for thing in gc.get_objects()))

    counts = []
    gc.collect()
    alive(None)
    with collector_paused():
        run("{wait: 10 ms}", trials=2 * TRIALS_PER_COLLECTION, jobs=1, on_trial=alive)
    assert max(counts) <= counts[0] + TRIALS_PER_COLLECTION


def test_a_camera_aimed_a_degree_off_sees_no_ghosts_of_the_table_or_the_arm(run):
    flaw = "cameras: {wrist: {mounting_error: {xyz: [3 mm, 0, 0], rpy: [0, 1 deg, 0]}, noise: 2}}"
    trial = run("", f"part: {CUBE}, bin: {BIN}", f"{flaw}\n{IN_BIN}")
    assert (trial.outcome, trial.goal_met) == ("success", True)


def test_a_wide_load_that_droops_is_carried_clear_of_the_bin(run):
    bowl = "{shape: bowl, radius: 8 cm, height: 5.5 cm, mass: 150 g, pose: {xyz: [0.45, -0.2, 0]}}"
    trial = run(
        f"{PICK}, {{place: {{at: '=seen.containers[0]'}}}}, {{metric: {{z: =arm.pose.z}}}}",
        f"part: {bowl}, bin: {BIN}",
        IN_BIN,
    )
    assert (trial.outcome, trial.goal_met) == ("success", True)
    assert trial.metrics["z"] > 0.19


def test_a_chattering_touch_down_is_not_taken_for_a_runaway_arm(tmp_path):
    trial = sim("pick_and_place", seed=33, out=tmp_path).trials[0]
    assert_replays(trial.record)
    assert (trial.outcome, trial.goal_met) == ("success", True)
