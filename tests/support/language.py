"""A small cell and a few skills, for checking missions without a robot."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Annotated, Literal

import pytest
from pydantic import Field

from sapwood.core.clock import Clock
from sapwood.core.geometry import Pose
from sapwood.core.problems import InvalidInput
from sapwood.core.resources import Names, Resource, ResourceInfo
from sapwood.core.tasks import Live
from sapwood.core.units import Force, Length, Point
from sapwood.core.validation import FilePath
from sapwood.trees.checker import compile_mission
from sapwood.trees.loader import read_mission
from sapwood.trees.registry import SkillRegistry
from sapwood.trees.signature import skill


class ArmView(Resource):
    pass


class Arm(ArmView):
    exclusive = moves = True


class Gripper(Resource):
    exclusive = moves = True


class Camera(Resource):
    pass


@dataclass(frozen=True)
class Part:
    name: str
    pose: Pose
    centre: Point
    stamp: float


@dataclass(frozen=True)
class Seen:
    objects: tuple[Part, ...]


@skill
async def move_to(arm: Arm, target: Annotated[str, Names("pose")] | Pose) -> None:
    """Move the arm.

    Args:
        target: Where to go.
    """


@skill
async def open_gripper(gripper: Gripper) -> None: ...


@skill
async def sense(camera: Camera, arm: ArmView | None = None) -> Seen: ...


@skill
async def survey(cameras: Sequence[Camera]) -> Seen: ...


@skill
async def search(object: str, mode: Literal["fast", "slow"] = "slow") -> Part: ...


@skill
async def pick(
    arm: Arm, gripper: Gripper, object: Part, lift: Annotated[Length, Field(gt=0)] = 0.1
) -> None: ...


@skill
async def approach(arm: Arm, target: Live[Part], standoff: Length = 0.3) -> None: ...


@skill
async def look(arm: Arm, camera: Camera, point: Point) -> Seen: ...


@skill
def load(file: FilePath) -> int: ...


def arm(name):
    return ResourceInfo(name, Arm, None, {"force": Force, "pose": Pose}, {"pose": ("home", "look")})


CELL = [
    arm("arm"),
    ResourceInfo("gripper", Gripper, "arm"),
    ResourceInfo("wrist", Camera, "arm"),
    ResourceInfo("overhead", Camera),
]
SKILLS = SkillRegistry([__name__])


class Checker:
    """Checks mission texts in a folder."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def plan(self, text, cell=CELL, **overrides):
        return compile_mission(read_mission(self.write("m.yaml", text)), SKILLS, cell, overrides)

    def problems(self, text, cell=CELL, **overrides):
        with pytest.raises(InvalidInput) as raised:
            self.plan(text, cell, **overrides)
        assert all(problem.suggestion for problem in raised.value.problems)
        return raised.value.problems

    def problem(self, text, cell=CELL, **overrides):
        problems = self.problems(text, cell, **overrides)
        assert len(problems) == 1, "\n".join(map(str, problems))
        return problems[0]


def scope(**variables):
    resources = {"arm": SimpleNamespace(force=12.0, pose=Pose.from_xyz_rpy((0.1, 0.2, 0.3)))}
    return SimpleNamespace(variables=variables, resources=resources, clock=Clock(now=2, stamp=10))


def pointed_at(problem):
    """The source text from the problem's column on."""
    return problem.position.source_line[problem.position.column - 1 :]
