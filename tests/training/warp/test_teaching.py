import re
import runpy
import shlex
from pathlib import Path

import pytest

from sapwood.cli.main import execute
from sapwood.core.problems import InvalidInput
from sapwood.perception.warp.demonstration import load_demonstration
from sapwood.runtime.checked import SHIPPED
from sapwood.training.warp.teaching import teach_demonstration

PAGE = (Path(__file__).parents[3] / "docs/grasp-transfer.md").read_text("utf-8")


def test_the_documented_command_remakes_a_shipped_demonstration(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (command,) = re.findall(r"^sapwood (teach demo \S+ hang_mug.*)$", PAGE, re.MULTILINE)
    assert execute(shlex.split(command)) == 0
    made, shipped = (
        load_demonstration(folder / "hang_mug.safetensors")
        for folder in (tmp_path, SHIPPED / "demos")
    )
    for pose in ("grasp", "approach", "release"):
        assert getattr(made, pose).distance_to(getattr(shipped, pose))[0] < 0.005


def test_the_how_to_works_word_for_word(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = PAGE[PAGE.index("## Teach a new task") : PAGE.index("## The shipped demo")]
    for block in re.finditer(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if block[1] != "sh":
            name = re.findall(r"`(\w+\.(?:py|yaml))`:", text[: block.start()])[-1]
            Path(name).write_text(block[2], "utf-8")
            continue
        for program, *arguments in map(shlex.split, block[2].splitlines()):
            if program == "python":
                runpy.run_path(*arguments)
            else:
                assert execute(arguments) == 0, arguments
    model = Path("models/lid.safetensors").read_bytes()
    assert execute(["train", "warp", "lid"]) == 2
    assert Path("models/lid.safetensors").read_bytes() == model


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"save": "taken.safetensors"}, "there is already"),
        ({"save": "new.yaml"}, "ends in .safetensors"),
        ({"child": "mugg"}, "no category model 'mugg'"),
        ({"seed": -1}, "--seed is out of range"),
        ({"script": None}, "go together"),
        ({"script": "mug_on_rak"}, "Did you mean 'mug_on_rack'"),
        ({"script": "bowl_on_mug"}, "no object 'bowl'"),
    ],
)
def test_bad_input_is_refused_before_anything_moves(tmp_path, monkeypatch, change, cause):
    monkeypatch.chdir(tmp_path)
    Path("taken.safetensors").write_text("mine")
    good = {"save": "new.safetensors", "child": "mug", "parent": "rack", "script": "mug_on_rack"}
    with pytest.raises(InvalidInput, match=cause):
        teach_demonstration("ur5e_table", scene="mug_and_rack", **good | change)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
