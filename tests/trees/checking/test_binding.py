import pytest

from sapwood.core.resources import ResourceInfo
from sapwood.trees import plan
from support.language import CELL, Camera, Checker, Gripper, arm

TWO_ARMS = [
    arm("left"),
    arm("right"),
    ResourceInfo("hand", Gripper, "left"),
    ResourceInfo("eye", Camera, "right"),
    ResourceInfo("overhead", Camera),
]
SUBTREES = """
trees:
  outer: {params: {side: {type: arm}}, tree: inner}
  inner: {tree: {look: {point: [0, 0, 0]}}}
  release: {params: {arm: {type: arm}}, tree: open_gripper}
"""


@pytest.mark.parametrize(
    ("cell", "node", "bound"),
    [
        (CELL, "sense", {"camera": "wrist", "arm": "arm"}),
        (CELL, "sense: {camera: overhead}", {"camera": "overhead", "arm": "arm"}),
        (CELL, "survey", {"cameras": ("wrist", "overhead")}),
        (CELL, "survey: {cameras: [overhead]}", {"cameras": ("overhead",)}),
        (TWO_ARMS, "sense: {camera: eye}", {"camera": "eye", "arm": "right"}),
        (TWO_ARMS, "sense: {camera: overhead}", {"camera": "overhead", "arm": None}),
        (TWO_ARMS, "outer: {side: right}", {"arm": "right", "camera": "eye"}),
        (TWO_ARMS, "release: {arm: left}", {"gripper": "hand"}),
    ],
)
def test_devices_are_found(tmp_path, cell, node, bound):
    *_, leaf = Checker(tmp_path).plan(f"{SUBTREES}tree:\n  {node}", cell).root.walk()
    assert isinstance(leaf.kind, plan.Skill)
    assert {name: binding.names for name, binding in leaf.kind.bindings.items()} == bound


@pytest.mark.parametrize(
    ("cell", "node", "words"),
    [
        (TWO_ARMS, "move_to: {target: home}", "left or right"),
        (TWO_ARMS, "release: {arm: right}", "goes with the other devices"),
        (CELL, "sense: {camera: wirst}", "Did you mean 'wrist'"),
        (CELL, "sense: {camera: gripper}", "not Camera"),
        ([], "open_gripper", "there is none"),
    ],
)
def test_a_device_is_never_guessed(tmp_path, cell, node, words):
    assert words in str(Checker(tmp_path).problem(f"{SUBTREES}tree:\n  {node}", cell))
