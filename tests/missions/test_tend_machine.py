import pytest

from sapwood.runtime import api
from sapwood.runtime.checked import locate

FORGOTTEN_TOOL = "tool: {shape: box, size: [4 cm, 4 cm, 3 cm], pose: {xyz: [0.62, 0, 0.05]}}"
"""It lies in the vice, where the planner does not know of it."""


def tend(folder, old="", new="", seed=0):
    text = locate("machine", "scene").read_text()
    assert old in text
    scene = folder / "scene.yaml"
    scene.write_text(text.replace(old, new))
    options = {"scene": scene, "params": {"cycles": 1}, "seed": seed, "out": folder}
    return api.sim("tend_machine", **options).trials[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_part_is_machined_despite_the_door_and_a_protective_stop(tmp_path, seed):
    trial = tend(tmp_path, seed=seed)
    assert (trial.reason, trial.goal_met, trial.metrics) == (None, True, {"parts": 1})


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("answer: yes", "answer: no", "check"),
        ("show: part", "hide: part", "missed_grasp"),
        ("objects:\n", f"objects:\n  {FORGOTTEN_TOOL}\n", "guard"),
        ("{clamped: true}", "{clamped: false}", "timeout"),
    ],
)
def test_trouble_is_a_failure_and_the_machine_is_left_off(tmp_path, old, new, code):
    trial = tend(tmp_path, old, new)
    assert (trial.outcome, trial.code) == ("failure", code), trial.reason
    assert not [reason for reason in trial.unmet if "running" in reason or "start" in reason]


@pytest.mark.parametrize(
    ("mission", "cell"),
    [("first_moves", "ur5e_table"), ("first_moves", "franka_table"), ("first_drive", "husky_ur5")],
)
def test_the_first_runs_succeed_in_simulation(tmp_path, mission, cell):
    (trial,) = api.sim(mission, cell=cell, out=tmp_path).trials
    assert trial.reason is None
    if mission == "first_moves":
        assert trial.metrics["position_error"] < 0.001
    else:
        assert trial.metrics["driven"] == pytest.approx([0.5, 0, 0], abs=0.01)
