import json

import pytest

from sapwood.cli.main import execute
from sapwood.perception.affordance.model import load_model
from sapwood.training.affordance import dataset, train


def test_the_command_collects_trains_and_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(dataset, "EPISODES", 2)
    command = "train affordance --episodes 2 --steps 2 --trials 1"
    words, fit = [*command.split(), "--jobs", "1"], train.fit

    def interrupted(*arguments):
        fit(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(train, "fit", interrupted)
        assert execute(words) == 130
    assert "coarse 6/6" in capsys.readouterr().err
    assert execute(words) == 0
    progress = capsys.readouterr().err
    assert "far_only 2/2" in progress
    assert "episodes 0/" not in progress
    assert "coarse" not in progress
    load_model("models/affordance-compact.safetensors")
    manifest = json.loads((tmp_path / "models/affordance-compact.json").read_text())
    assert manifest["command"] == f"sapwood {command}"
    assert len(manifest["scores"]) == 10


def test_the_evaluation_gives_every_cell_and_the_shipped_model_beats_chance(tmp_path, capsys):
    options = f"--trials 3 --missions 0 --jobs 1 --json --pictures {tmp_path}"
    assert execute(["eval", "affordance", *options.split()]) == 0
    cells = json.loads(capsys.readouterr().out)["interactions"]
    assert len(cells) == 2 * (2 * 5 + 1)

    def mean(method, figure, groups=("seen", "new")):
        own = [c[figure] for c in cells if c["method"] == method and c["group"] in groups]
        return sum(own) / len(own)

    assert mean("coarse to fine", "moved") > 0.8
    assert mean("random coarse point", "moved") < 0.6
    assert mean("coarse to fine", "promising", ["nothing"]) < 0.2
    assert (tmp_path / "pull-new-1-pot-near.png").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train affordance --device abacus", "cannot use 'abacus'"),
        ("train affordance --steps 0", "--steps"),
        ("train affordance --jobs 0", "--jobs"),
        ("eval affordance --model huge", "no affordance model 'huge'"),
    ],
)
def test_bad_options_are_refused(tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    assert execute(words.split()) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
