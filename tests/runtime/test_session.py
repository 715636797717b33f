"""Holds, stops and faults through the whole simulated stack."""

import json

import numpy as np
import pytest

from support.runs import recorded, simulate

SWING = "move_to: {target: {joints: [60 deg, -90 deg, 90 deg, -90 deg, -90 deg, 0]}}"
OUTPUTS = """
devices:
  arm: {model: ur5e}
  gripper: {model: robotiq_2f85, on: arm}
  io:
    on: arm
    outputs:
      spindle: {pin: 0, on_stop: off}
      clamp: {pin: 1, on_stop: hold}
      beacon: {pin: 2, on_stop: on}
"""


def states(trial, device, field):
    times, messages = zip(*recorded(trial.record, f"/devices/{device}"), strict=True)
    return np.array(times), [json.loads(message)[field] for message in messages]


def fastest(trial, start, end=np.inf):
    times, speeds = states(trial, "arm", "dq")
    return np.abs(speeds)[(times >= start) & (times <= end)].max()


def test_an_open_door_holds_the_run_until_it_is_shut_and_acknowledged(tmp_path):
    scene = """
    events:
      - {at: 0.5 s, set_input: {door_open: true}}
      - {at: 1.5 s, operator: acknowledge}
      - {at: 2 s, set_input: {door_open: false}}
      - {at: 4 s, operator: acknowledge}
    """
    trial = simulate(tmp_path, f"tree: {{{SWING}, timeout: 3 s}}", scene=scene)
    assert trial.outcome == "success"
    assert fastest(trial, 0.3, 0.5) > 0.3
    assert fastest(trial, 1.0, 4.0) < 0.01
    assert states(trial, "arm", "q")[1][-1][0] == pytest.approx(np.radians(60), abs=0.01)
    assert trial.mission_time < 3


def test_a_hold_that_nobody_can_acknowledge_fails_at_once(tmp_path):
    scene = "events: [{at: 0.2 s, set_input: {door_open: true}}]"
    trial = simulate(tmp_path, f"tree: {{{SWING}}}", scene=scene)
    assert (trial.outcome, trial.code) == ("failure", "held")
    assert "io.door_open" in trial.reason


def test_after_a_protective_stop_the_skill_fails_and_the_tree_recovers(tmp_path):
    mission = f"""
    tree:
      {SWING}
      retry: 1
      recover: {{log: "{{failure.code}}"}}
    """
    scene = "events: [{at: 0.5 s, fault: protective_stop}, {at: 2 s, operator: acknowledge}]"
    trial = simulate(tmp_path, mission, scene=scene)
    assert (trial.outcome, trial.log) == ("success", ["protective_stop"])
    assert fastest(trial, 1.0, 2.0) < 0.01


def test_a_paused_gripper_stands_still_and_then_finishes(tmp_path):
    mission = "tree: [{open_gripper: {width: 5 mm}}, {metric: {width: =gripper.width}}]"
    scene = "events: [{at: 0.1 s, operator: pause}, {at: 2 s, operator: acknowledge}]"
    trial = simulate(tmp_path, mission, scene=scene)
    times, widths = states(trial, "gripper", "width")
    assert np.array(widths)[times < 2].min() > 0.05
    assert trial.metrics["width"] == pytest.approx(0.005, abs=0.002)


@pytest.mark.parametrize(
    ("event", "outcome", "cause"),
    [
        ("operator: stop", "stopped", "operator"),
        ("fault: emergency_stop", "error", "emergency stop"),
        ("fault: stale_state, device: gripper", "error", "gripper: it has sent nothing new"),
    ],
)
def test_a_stop_or_error_sets_outputs_and_moves_nothing_new(tmp_path, event, outcome, cause):
    mission = f"""
    tree:
      sequence:
        - set_output: {{output: spindle}}
        - set_output: {{output: clamp}}
        - {SWING}
        - wait: 10 s
      optional: true
      finally:
        move_to: {{target: {{joints: [-60 deg, -90 deg, 90 deg, -90 deg, -90 deg, 0]}}}}
    """
    seen = []
    watch = {"watchers": [seen.append]}
    scene = f"events: [{{at: 0.5 s, {event}}}]"
    trial = simulate(tmp_path, mission, cell=OUTPUTS, scene=scene, options=watch)
    assert trial.outcome == outcome
    assert cause in trial.reason
    assert "skipped move_to" in trial.warnings[0]
    assert min(q[0] for q in states(trial, "arm", "q")[1]) > -0.01
    outputs = seen[-1].rig.ios["io"]._driver.read().outputs
    assert [outputs.get(pin, False) for pin in range(3)] == [False, True, True]


@pytest.mark.parametrize("fault", ["unplugged", "frozen"])
def test_a_dead_camera_is_an_error_and_its_old_frame_is_not_used(tmp_path, fault):
    mission = "tree: [{wait: 0.5 s}, {sense: {camera: wrist}, optional: true}, {log: sensed}]"
    trial = simulate(tmp_path, mission, scene=f"events: [{{at: 0.3 s, fault: {fault}}}]")
    assert (trial.outcome, trial.log) == ("error", [])
    assert "wrist" in trial.reason


def test_the_scene_answers_questions_in_order(tmp_path):
    mission = """
    tree:
      - {ask: {question: "Which?", choices: [left, right]}, as: side}
      - log: "{side}"
      - ask: {question: "More?"}
    """
    trial = simulate(tmp_path, mission, scene="events: [{at: 1 s, answer: right}]")
    assert (trial.log, trial.code) == (["right"], "no_answer")
    assert trial.mission_time == pytest.approx(1, abs=0.1)


def test_a_mission_that_never_ends_fails_at_the_time_limit(tmp_path):
    trial = simulate(tmp_path, "tree: {wait_until: now() < 0}", options={"time_limit": 5})
    assert (trial.outcome, trial.code) == ("failure", "time_limit")


def test_success_with_the_goal_unmet_is_a_false_success(tmp_path):
    trial = simulate(tmp_path, "tree: succeed", scene="goal: [{output: {clamp: true}}]")
    assert trial.false_success
    assert not trial.passed
    assert "clamp" in trial.unmet[0]
