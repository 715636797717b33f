import json
import math
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from pydantic import BaseModel, Field

from sapwood.core.geometry import Pose
from sapwood.core.snapshots import WHOLE, Snapshots, readable, restore


class Colour(Enum):
    RED = "red"


class Pair(NamedTuple):
    left: int
    right: int


@dataclass
class Part:
    size: float
    points: np.ndarray = field(repr=False)

    @property
    def lowest(self):
        return float(self.points.min())

    @property
    def double(self):
        return 2 * self.size

    @property
    def broken(self):
        raise RuntimeError


def through_json(value, named=(), classes=None):
    saved = json.dumps(Snapshots(named).take(value, WHOLE), allow_nan=False)
    return restore(json.loads(saved), classes or {})


@pytest.mark.parametrize(
    "value",
    [None, 0.1, -math.inf, "ü", [1, [True]], {"$": 1}, {1: "a", (2, 3): "b"}, Path("a/b")],
)
def test_plain_values_come_back_equal(value):
    assert through_json(value) == value


def test_arrays_poses_members_and_named_tuples_come_back():
    pose = Pose(np.array([0.1, 0.2, 0.3]), Pose.from_xyz_rpy(rpy=(1, 2, 3)).rotation, 4.0)
    array, back, colour, pair = through_json(
        [np.float32([0.1, np.nan]), pose, Colour.RED, Pair(1, 2)]
    )
    np.testing.assert_array_equal(array, np.float32([0.1, np.nan]), strict=True)
    assert (back.matrix.tolist(), back.stamp) == (pose.matrix.tolist(), 4.0)
    assert (colour, f"{colour}") == ("red", "Colour.RED")
    assert (pair.right, pair[0], list(pair)) == (2, 1, [1, 2])


def test_an_object_keeps_its_small_fields_and_what_the_mission_names():
    part = through_json(Part(2.0, np.arange(3.0, 900)), {"lowest", "broken"})
    assert (part.size, part.lowest) == (2.0, 3.0)
    with pytest.raises(AttributeError, match="the record does not hold 'double' of a Part"):
        _ = part.double
    known = through_json(Part(2.0, np.zeros(9)), classes={"Part": Part})
    assert isinstance(known, Part)
    assert known.double == 4.0


def test_what_is_endless_or_huge_is_cut():
    endless = []
    endless += [endless, endless]
    assert len(json.dumps(Snapshots().take(endless))) < 20_000
    assert readable(Snapshots().take([np.zeros((500, 3)), list(range(999))])) == [
        "an array of 500 x 3",
        "999 items",
    ]
    assert len(through_json(np.zeros((50_000, 3)))) == 50_000


def test_hidden_fields_stay_out_and_chosen_properties_come_in():
    class Login(BaseModel):
        user: str
        token: str = Field(repr=False)

    class Measured(Part):
        recorded_too = ("double",)

    @dataclass
    class Model:
        path: Path
        sha256: str

    values = [
        Login(user="a", token="b"),
        Measured(2.0, np.zeros(1)),
        Model(Path("a/b.x"), "f" * 64),
    ]
    assert readable(Snapshots().take(values)) == [
        {"user": "a"},
        {"size": 2.0, "double": 4.0},
        "b.x (SHA-256 ffffffff)",
    ]
