import json

import pytest
import trimesh

from sapwood.cli.main import execute
from sapwood.core.problems import InvalidInput
from sapwood.training.warp.evaluation import evaluate


def test_each_test_is_a_row(capsys):
    options = "eval warp --task box_bottle --trials 1 --seed 1001 --jobs 1 --json"
    assert execute(options.split()) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert [(row["test"], row["trials"], row["passed"]) for row in rows] == [
        (test, 1, 1) for test in ("upright", "arbitrary", "mission")
    ]


def test_a_users_mesh_is_what_is_moved_and_its_failures_count(tmp_path):
    trimesh.creation.box((90, 60, 50)).export(brick := tmp_path / "brick.stl")
    options = {"meshes": [brick], "scale": 0.001, "trials": 1, "jobs": 1}
    rows = evaluate(tasks=["stack_bowl"], tests=["upright", "mission"], **options)
    assert [(row.passed, len(row.runs)) for row in rows] == [(0, 1), (0, 1)]
    assert all("bowl" in row.runs[0].reason for row in rows)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tasks": ["hang_mugs"]}, "Did you mean 'hang_mug'"),
        ({"tests": ["all"]}, "unknown test"),
        ({"trials": 0}, "out of range"),
        ({"meshes": ["mug.obj"]}, "Add one --task"),
        ({"meshes": ["missing.obj"], "tasks": ["hang_mug"]}, "missing.obj"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InvalidInput, match=cause):
        evaluate(**options)
