"""The shipped missions, whole."""

import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.core.problems import InvalidInput
from sapwood.core.record_reader import Record
from sapwood.drivers.cell import load_cell
from sapwood.perception.cloud_files import write_cloud
from sapwood.perception.servoing import finishing
from sapwood.runtime import api, goal_teaching
from sapwood.runtime.checked import SHIPPED, check_mission, locate
from sapwood.runtime.report import Report
from sapwood.runtime.simulation import simulate
from sapwood.training.deformer import mission_evaluation
from sapwood.trees import registry
from support.runs import assert_replays
from support.soft import slab_cloud

SPONGE = """
objects:
  sponge: {shape: box, size: [0.24, 0.09, 0.05], soft: {pinned: x}, pose: {xyz: [0.55, 0, 0]}}
goal: [{shaped: {object: sponge}}]
"""


def run(tmp_path, mission="shape_servo", scene=None, seed=0, **params):
    if scene:
        (tmp_path / "scene.yaml").write_text(scene)
    scene = tmp_path / "scene.yaml" if scene else None
    (trial,) = api.sim(mission, scene=scene, params=params, seed=seed, out=tmp_path).trials
    if trial.record:
        assert_replays(trial.record)
    return trial


def test_two_arms_reach_a_goal(tmp_path):
    trial = run(tmp_path, "shape_servo_bimanual", seed=1001)
    assert trial.passed, trial.reason
    assert trial.metrics["true_rms"] < 0.006 < 0.02 < trial.metrics["start_rms"]
    assert 0.1 < trial.metrics["true_strain"] < trial.metrics["strain"]
    record = Record(trial.record)
    goal, seen = (
        record.sighting(f"/{t}/cloud")[1] for t in ("goal_shape", "result/track_soft_body")
    )
    assert goal.points.mean(axis=0) == pytest.approx(seen.points.mean(axis=0), abs=0.03)


def test_one_arm_reaches_a_goal_and_the_evaluation_resumes(tmp_path):
    cases, ran = mission_evaluation.cases("full", 1, ["cylinder"], 1, 1007)[1:2], []
    first = mission_evaluation.evaluate(cases, tmp_path, on_row=ran.append)
    assert mission_evaluation.evaluate(cases, tmp_path, on_row=ran.append) == first == ran
    assert first[0].outcome == "success"
    assert first[0].rms < 0.006 < 0.02 < first[0].start


def test_too_much_strain_is_refused_before_the_move(tmp_path):
    trial = run(tmp_path, scene=SPONGE, max_strain=0.01)
    assert trial.code == "strain"
    assert trial.metrics["true_rms"] == pytest.approx(trial.metrics["start_rms"], rel=0.05)


def test_a_move_that_stretches_more_than_was_expected_is_a_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(finishing, "expected_strain", lambda *_: 0.0)
    trial = run(tmp_path, scene=SPONGE, finish=False, max_strain=0.02)
    assert trial.code == "strain"
    assert "may be stretched by" in trial.reason


@pytest.mark.parametrize("release", [True, False])
def test_a_stall_is_a_failure_that_leaves_the_body_slack_unless_told_not_to(tmp_path, release):
    ending = "    finally: {metric: {holding: =gripper.holding}}\n"
    mission = tmp_path / "watched.yaml"
    mission.write_text((SHIPPED / "shape_servo.yaml").read_text() + ending)
    trial = run(tmp_path, mission, SPONGE, finish=False, tolerance="0.2 mm", release=release)
    assert (trial.outcome, trial.code) == ("failure", "stalled")
    assert trial.metrics["holding"] != release
    assert (trial.metrics["true_strain"] < 0.05) == release


def test_a_pinch_that_is_not_on_the_body_is_refused(tmp_path):
    trial = run(tmp_path, scene=SPONGE, points=[[0.45, 0.3, 0.05]])
    assert trial.code == "bad_command"
    assert trial.mission_time < 1.5


def test_a_scene_that_collapses_as_it_settles_is_an_error_of_its_trial(tmp_path):
    trial = run(tmp_path, scene=SPONGE.replace("soft: {", "density: 20000, soft: {young: 500 Pa, "))
    assert (trial.outcome, trial.metrics) == ("error", {})
    assert "unstable" in trial.reason


def test_check_names_the_extra_that_is_missing(monkeypatch, request):
    registry.not_installed.cache_clear()
    request.addfinalizer(registry.not_installed.cache_clear)
    monkeypatch.setattr(registry, "missing_from_extra", lambda _: ["torch"])
    with pytest.raises(InvalidInput, match=r"needs the extra 'learned' \(torch\)"):
        check_mission("shape_servo")


def test_a_slipped_grip_is_a_failure(tmp_path):
    trial = run(tmp_path, scene=SPONGE + "events: [{every: 100 ms, fault: grip_slip}]")
    assert trial.code == "missed_grasp"


def test_another_objects_goal_is_refused_before_anything_moves(tmp_path):
    x, angle = np.mgrid[0.43:0.67:0.003, -0.5:3.6:0.06].reshape(2, -1)
    pipe = np.column_stack([x, 0.05 * np.cos(angle), 0.05 + 0.05 * np.sin(angle)])
    write_cloud(tmp_path / "pipe.ply", pipe)
    trial = run(tmp_path, scene=SPONGE, goal=tmp_path / "pipe.ply")
    assert "another object" in trial.reason
    assert trial.mission_time < 1.5


def test_a_goal_in_millimetres_is_named(tmp_path):
    write_cloud(tmp_path / "mm.ply", 1000 * slab_cloud())
    assert run(tmp_path, scene=SPONGE, goal=tmp_path / "mm.ply").code == "goal_units"


def test_a_taught_goal_is_reached(tmp_path):
    places = iter([(0.46, 0, 0.04), (0.47, 0.04, 0.1), None, (0.46, 0, 0.04)])

    def person(simulator):
        waiting = {}

        def answer(session):
            if prompt := session.prompt:
                if not waiting:
                    waiting["until"], place = simulator.time + 3, next(places)
                    if place:
                        simulator.guide("arm", Pose.from_xyz_rpy(place, (np.pi, 0, 0)))
                if simulator.time > waiting["until"]:
                    waiting.clear()
                    prompt.offer("yes")

        return answer

    (tmp_path / "plain.yaml").write_text(SPONGE.partition("goal:")[0])
    params = goal_teaching.teaching_params(load_cell(locate("ur5e_soft", "cell")), None)
    mission = check_mission(goal_teaching.MISSION, None, tmp_path / "plain.yaml", params)
    lesson = simulate(mission, 0, tmp_path, 60, person=person)
    assert lesson.outcome == "success", lesson.reason
    goal = goal_teaching.save_goal(Report((lesson,)), tmp_path / "goal.ply").saved
    trial = run(tmp_path, scene=SPONGE, goal=goal)
    assert trial.passed, trial.reason
    assert trial.metrics["steps"] >= 1


def test_two_arms_sent_to_one_place_are_kept_apart(tmp_path):
    (tmp_path / "clash.yaml").write_text("""
cell: cells/dual_ur5e.yaml
tree:
  - parallel:
      - move_to: {arm: left, target: {xyz: [0.55, 0, 0.3], rpy: [180 deg, 0, 0]}}
      - move_to: {arm: right, target: {xyz: [0.55, 0, 0.3], rpy: [180 deg, 0, 0]}}
    finally:
      metric: {force: "=max(left.force, right.force)", gap: "=distance(left.pose, right.pose)"}
""")
    trial = run(tmp_path, tmp_path / "clash.yaml")
    assert trial.code == "collision"
    assert trial.metrics["force"] < 2
    assert 0.05 < trial.metrics["gap"] < 0.4


def test_rows_are_not_reused_once_a_scene_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(mission_evaluation, "ROOT", tmp_path)
    (tmp_path / "missions/scenes").mkdir(parents=True)
    for text in (SPONGE, SPONGE.replace("0.24", "0.3")):
        (tmp_path / "missions/scenes/soft_object.yaml").write_text(text)
        mission_evaluation.evaluate([], tmp_path / "rows")
    assert len(list((tmp_path / "rows").glob("*.jsonl"))) == 2


def test_a_body_that_is_found_again_replaces_itself_as_an_obstacle(tmp_path):
    names = []
    (tmp_path / "twice.yaml").write_text("tree: [find_soft_body, wait: 1 s, find_soft_body]")
    watchers = [lambda session: names.append(list(session.rig.resources["world"].items))]
    where = {"cell": "ur5e_soft", "scene": "soft_object", "out": tmp_path}
    api.sim(tmp_path / "twice.yaml", watchers=watchers, **where)
    assert len({name for listed in names for name in listed}) == 2
    assert len(names[-1]) == 1
