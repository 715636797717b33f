from dataclasses import dataclass

import pytest

from sapwood.training.making import command_for, making


@dataclass
class Settings:
    mesh: str
    steps: int = 100
    seed: int = 0


def test_the_command_has_the_arguments_and_only_the_options_that_differ():
    assert (
        command_for("pose", Settings("a b.obj", seed=3)) == "sapwood train pose 'a b.obj' --seed 3"
    )


def test_two_runs_cannot_make_one_model_at_once(tmp_path):
    model = tmp_path / "out" / "a.safetensors"
    with making(model), pytest.raises(ValueError, match="another run"), making(model):
        pass
    with making(model) as work:
        assert list(model.parent.iterdir()) == [work]
