"""The three surgical missions, whole."""

import math

import pytest

from sapwood.core.problems import InvalidInput
from sapwood.runtime import api
from sapwood.runtime.checked import SHIPPED, check_mission
from sapwood.training.deformer.surgical_evaluation import Row, evaluate, summarise


def run(tmp_path, mission, **params):
    return api.sim(mission, params=params, seed=1005, out=tmp_path).trials[0]


def edited(tmp_path, name, old, new):
    text = (SHIPPED / name).read_text()
    assert old in text
    (tmp_path / "edited.yaml").write_text(text.replace(old, new))
    return tmp_path / "edited.yaml"


def test_tissue_is_retracted_past_a_drawn_plane():
    (row,) = evaluate(["retract_tissue"], 1, 1005)
    assert row.outcome == "success"
    assert row.metrics["start_past"] < -0.05 < 0 < row.metrics["true_past"]


def test_tubes_are_connected(tmp_path):
    trial = run(tmp_path, "connect_tubes")
    assert trial.passed, trial.reason
    assert trial.metrics["true_apart"] < 0.013 < 0.05 < trial.metrics["start_apart"]
    assert trial.metrics["true_frechet"] < 0.043 < 0.1 < trial.metrics["start_frechet"]


def test_tissue_is_wrapped(tmp_path):
    trial = run(tmp_path, "wrap_tissue")
    assert trial.passed, trial.reason
    assert trial.metrics["true_coverage"] > 0.95
    assert trial.metrics["covered"] == pytest.approx(trial.metrics["true_coverage"], abs=0.03)


def test_a_retraction_that_is_cut_short_is_a_failure(tmp_path):
    mission = edited(tmp_path, "retract_tissue.yaml", "tolerance:", "max_steps: 1, tolerance:")
    trial = run(tmp_path, mission, point=[0.6, 0, 0], normal=[1, 0, 0])
    assert (trial.code, trial.goal_met) == ("stalled", False)


def test_tissue_that_is_already_past_is_left_alone(tmp_path):
    trial = run(tmp_path, "retract_tissue", point=[0.3, 0, 0], normal=[1, 0, 0])
    assert trial.passed
    assert trial.mission_time < 1.5


@pytest.mark.parametrize(
    ("mission", "params", "code"),
    [
        ("retract_tissue", {"point": [0.55, 0, 0], "normal": [-1, 0, 0]}, "impassable_plane"),
        ("retract_tissue", {"point": [550, 0, 0], "normal": [1, 0, 0]}, "goal_units"),
        ("connect_tubes", {"curve": [[350, -100, 20], [750, -100, 20]]}, "goal_units"),
        ("connect_tubes", {"curve": []}, "no_goal"),
        ("wrap_tissue", {"near": [0.9, 0.4, 0.3]}, "not_seen"),
    ],
)
def test_a_bad_goal_is_refused_before_anything_moves(tmp_path, mission, params, code):
    trial = run(tmp_path, mission, **params)
    assert (trial.outcome, trial.code, trial.goal_met) == ("failure", code, False)
    assert trial.mission_time < 1.5


def test_only_a_cylinder_can_be_wrapped(tmp_path):
    scene = edited(tmp_path, "scenes/tissue_and_tube.yaml", "around: tube", "around: tissue")
    with pytest.raises(InvalidInput, match="cylinder"):
        check_mission("wrap_tissue", None, scene)


def test_failures_and_errors_count_in_the_means():
    def row(mission, outcome, **metrics):
        return Row(mission, 0, outcome, None, False, metrics, 1.0)

    rows = [
        row("wrap_tissue", "success", true_coverage=1.0),
        row("wrap_tissue", "failure", true_coverage=0.5),
        row("wrap_tissue", "error"),
        row("connect_tubes", "error"),
    ]
    apart, _, wrapped = summarise(rows)
    assert (wrapped.mean, wrapped.worst, wrapped.succeeded, wrapped.errors) == (50, 0, 1, 1)
    assert apart.mean == math.inf
