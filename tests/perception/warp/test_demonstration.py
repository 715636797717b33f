import subprocess
import sys
from dataclasses import replace

import pytest
from pydantic import TypeAdapter, ValidationError

from sapwood.perception.warp.category import CategoryModel, load_model
from sapwood.perception.warp.demonstration import FORMAT, Demonstration, load_demonstration
from sapwood.training.warp.placement_test import scripted_demonstration


@pytest.fixture
def shown():
    return scripted_demonstration("mug_on_rack")


@pytest.fixture
def path(shown, tmp_path):
    shown.save(tmp_path / "hang.safetensors")
    return tmp_path / "hang.safetensors"


def with_child_model(shown, model):
    return replace(shown, child=replace(shown.child, fit=replace(shown.child.fit, model=model)))


def test_it_reads_back(shown, path):
    read = TypeAdapter(Demonstration).validate_python(str(path))
    for name in ("grasp", "approach", "release"):
        assert getattr(read, name).matrix == pytest.approx(getattr(shown, name).matrix)
    assert read.width == shown.width
    assert read.child.fit.mesh.vertices == pytest.approx(shown.child.fit.mesh.vertices)
    assert read.parent.points[0] == pytest.approx(shown.parent.points[0], abs=1e-6)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-5] + b"12345",
        lambda data: data.replace(b"width", b"wodth"),
        lambda data: data.replace(b"sapwood", b"oakwood"),
        lambda data: b"description: a mission",
    ],
)
def test_a_damaged_file_is_named(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=r"hang\.safetensors cannot be read as a demonstration"):
        load_demonstration(path)


def test_a_newer_file_asks_for_an_upgrade(path):
    replace(FORMAT, version=2).write(path, *FORMAT.read(path)[:2])
    with pytest.raises(ValueError, match=r"version 2.*\nUpgrade"):
        load_demonstration(path)


def test_a_model_and_a_demonstration_are_told_apart(path):
    with pytest.raises(ValueError, match="it holds a category model"):
        load_demonstration(load_model("mug").path)
    with pytest.raises(ValueError, match="it holds a demonstration"):
        load_model(path)


def test_a_users_model_moves_with_it_but_must_not_change(shown, tmp_path):
    mug = load_model("mug")
    own = mug.save(tmp_path / "a/models/cup.safetensors")
    with_child_model(shown, own).save(tmp_path / "a/demos/hang.safetensors")
    folder = (tmp_path / "a").rename(tmp_path / "b")
    assert (
        load_demonstration(folder / "demos/hang.safetensors").child.fit.model.sha256 == own.sha256
    )

    replace(mug, points=mug.points * 2).save(folder / "models/cup.safetensors")
    with pytest.raises(ValueError, match="made with another category model"):
        load_demonstration(folder / "demos/hang.safetensors")
    (folder / "models/cup.safetensors").unlink()
    with pytest.raises(ValueError, match=r"cup\.safetensors, which is missing"):
        load_demonstration(folder / "demos/hang.safetensors")


def test_an_unknown_model_lists_the_shipped_ones():
    with pytest.raises(ValidationError, match="bottle, bowl, box, mug, rack"):
        TypeAdapter(CategoryModel).validate_python("mugg")


def test_reading_one_imports_nothing_heavy(path):
    script = (
        "import sys, pathlib; from sapwood.perception.warp.demonstration import load_demonstration;"
        "load_demonstration(pathlib.Path(sys.argv[1]));"
        "assert not {'scipy', 'numba', 'torch', 'trimesh'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)
