from typing import Annotated

import pytest
from pydantic import Field

from sapwood.core.documents import load_document
from sapwood.core.geometry import Pose
from sapwood.core.problems import InvalidInput
from sapwood.core.units import Angle, Length
from sapwood.core.validation import FilePath, Spec, validate


class Joints(Spec):
    joints: list[Angle]


class Example(Spec):
    name: str
    size: Annotated[Length, Field(gt=0)] = 1.0
    poses: dict[str, Joints | Pose] = Field(default_factory=dict)
    mesh: FilePath | None = None


def read(folder, text):
    (folder / "a.yaml").write_text(text)
    return validate(Example, load_document(folder / "a.yaml"))


def test_units_poses_and_paths(tmp_path):
    (tmp_path / "can.obj").touch()
    example = read(tmp_path, "name: a\nmesh: can.obj\nposes: {p: {xyz: [0, 0, 5 cm]}}")
    assert (example.mesh, example.poses["p"].z) == (tmp_path / "can.obj", 0.05)


def test_each_mistake_is_one_problem_even_in_a_union(tmp_path):
    (tmp_path / "can.obj").touch()
    text = (
        "nme: a\nsize: -3 cm\nposes:\n  a: {joints: [1 cm]}\n  b: {xzy: [0, 0, 0]}\nmesh: cann.obj"
    )
    with pytest.raises(InvalidInput) as raised:
        read(tmp_path, text)
    assert [(p.position.line, p.position.column, p.suggestion) for p in raised.value.problems] == [
        (1, 1, "Did you mean 'name'?"),
        (2, 7, "It must be more than 0, in SI units."),
        (4, 16, "Write it like 90 deg."),
        (5, 7, "Did you mean 'xyz'?"),
        (6, 7, "Did you mean 'can.obj'?"),
    ]


def test_a_number_in_quotes_is_told_to_lose_them(tmp_path):
    class Versioned(Spec):
        version: Annotated[int, Field(strict=True)]

    (tmp_path / "a.yaml").write_text('version: "1"')
    with pytest.raises(InvalidInput, match="Remove the quotes"):
        validate(Versioned, load_document(tmp_path / "a.yaml"))
