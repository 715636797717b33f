import pytest

from support.language import Checker

HOME, AWAY, NEAR = "move_to: {target: home}", "move_to: {target: look}", "arm.pose.z > 1"


@pytest.mark.parametrize(
    ("tree", "words"),
    [
        (f"parallel: [{HOME}, [wait: 1, {AWAY}]]", "both move 'arm'"),
        (f"race: [{HOME}, {{wait: 1, finally: go}}]", "both move 'arm'"),
        (f"reactive_sequence: [{HOME}, wait: 1]", "every tick"),
        (f"reactive_sequence: [[check: {NEAR}, go], open_gripper]", "every tick"),
        (f"reactive_sequence: [wait: 1, {HOME}]", "every tick"),
        (f"reactive_fallback: [[log: hi, {HOME}], {AWAY}]", "every tick"),
        (f"fallback: [{{{HOME}, if: {NEAR}}}, {AWAY}]", "false `if`"),
    ],
)
def test_hazards(tmp_path, tree, words):
    text = f"trees: {{go: {{tree: {{{HOME}}}}}}}\ntree:\n  {tree}"
    assert words in Checker(tmp_path).problem(text).cause


@pytest.mark.parametrize(
    "tree",
    [
        f"parallel: [{HOME}, open_gripper, sense]",
        f"reactive_sequence: [check: {NEAR}, {HOME}]",
        f"reactive_sequence: [fallback: [check: {NEAR}, {HOME}], open_gripper]",
        f"reactive_sequence: [{{{HOME}, if: {NEAR}}}, open_gripper]",
        f"reactive_fallback: [[check: {NEAR}, {HOME}], {AWAY}]",
        f"reactive_fallback: [{{{HOME}, while: {NEAR}}}, {AWAY}]",
        f"fallback: [{{{HOME}, if: {NEAR}, else: fail}}, {AWAY}]",
    ],
)
def test_guarded_motions_pass(tmp_path, tree):
    Checker(tmp_path).plan(f"tree:\n  {tree}")
