import json

import pytest
import trimesh

from sapwood.cli.main import execute
from sapwood.perception.deformer.model import load_model
from sapwood.perception.networks.files import DEFORMER_MODELS
from sapwood.training.deformer import dataset, train
from sapwood.training.deformer.evaluation import evaluate


@pytest.fixture
def loaf(tmp_path, monkeypatch):
    """A user's mesh, in millimetres, with shards of one object each."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dataset, "OBJECTS", 1)
    trimesh.creation.box((200, 60, 40)).export("loaf.stl")


def test_the_command_trains_on_a_users_mesh_and_resumes(loaf, tmp_path, monkeypatch, capsys):
    command = "train deformer --mesh loaf.stl --scale 0.001 --episodes 5 --steps 4 --trials 1"
    words = [*command.split(), "--jobs", "1"]
    fit = train.fit

    def interrupted(*arguments):
        fit(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(train, "fit", interrupted)
        assert execute(words) == 130
    assert "dense 2/2" in capsys.readouterr().err
    assert execute(words) == 0
    progress = capsys.readouterr().err
    assert "servo 4/4" in progress
    assert "episodes 0/" not in progress
    assert "dense" not in progress
    load_model("models/loaf.safetensors")
    manifest = json.loads((tmp_path / "models/loaf.json").read_text())
    assert sorted(manifest["command"].split()[1:]) == sorted(command.split())
    assert {(score["arms"], score["trials"]) for score in manifest["scores"]} == {(1, 1), (2, 1)}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--mesh loaf.stl", "millimetres"),
        ("--mesh loaf.stl --scale 0.0001", "too short"),
        ("--mesh missing.obj", "no file"),
        ("--scale 0.001", "for --mesh"),
        ("--device abacus", "cannot use 'abacus'"),
        ("--out loaf.stl/here", "--out"),
        ("--size huge", "compact"),
        ("--steps 0", "--steps"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(loaf, tmp_path, capsys, options, cause):
    assert execute(["train", "deformer", *options.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "models").exists()


def test_the_defaults_are_those_of_the_shipped_model():
    shipped = json.loads(DEFORMER_MODELS.check("compact").with_suffix(".json").read_text())[
        "settings"
    ]
    assert train.Settings(**shipped) == train.Settings()


@pytest.mark.parametrize("arms", [1, 2])
def test_the_shipped_model_closes_most_of_the_gap(arms):
    (result,) = evaluate(trials=9, arms=[arms], points=["dense"], seed=77, jobs=1)
    floor = result.median("floor")
    assert result.median("final") - floor < 0.25 * (result.median("start") - floor)
    assert result.median("nodes") < 0.4 * result.median("nodes_at_start")
