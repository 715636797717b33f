import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sapwood.core.problems import InvalidInput
from sapwood.drivers.cell import Cell, load_cell

CELLS = Path(__file__).parents[2] / "missions" / "cells"

EXAMPLE = """\
devices:
  arm:
    model: ur5e
    host: ${UR_HOST}
    limits: {tool_speed: 25 cm/s, force: 60 N}
    poses:
      home: {joints: [0, -90 deg, 90 deg, -90 deg, -90 deg, 0]}
  gripper: {model: robotiq_2f85, on: arm}
  wrist: {model: realsense_d435, on: arm, pose: {xyz: [0, -6 cm, 3 cm], rpy: [0, 0, 0]}}
  io:
    on: arm
    inputs: {door_open: 0}
    outputs: {clamp: {pin: 1, on_stop: hold}}
pause_when: io.door_open
obstacles:
  table: {box: [1.2, 0.8, 0.04], pose: {xyz: [0.4, 0, -0.02]}}
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(text):
        (tmp_path / "cell.yaml").write_bytes(text.encode())
        return load_cell(tmp_path / "cell.yaml")

    return write_and_load


@pytest.mark.parametrize("text", [EXAMPLE, "\ufeff" + EXAMPLE.replace("\n", "\r\n")])
def test_reads_a_cell_in_si_with_defaults(load, text):
    cell = load(text)
    arm = cell.arms["arm"]
    assert (arm.host, arm.limits.tool_speed, arm.limits.force) == ("${UR_HOST}", 0.25, 60)
    assert arm.home_joints == pytest.approx(np.array([0, -1, 1, -1, -1, 0]) * math.pi / 2)
    assert [d.driver for d in cell.devices.values()] == ["ur", "robotiq", "realsense", "ur_io"]
    assert (cell.rate, cell.pause_when) == (100, "io.door_open")
    assert cell.ios["io"].outputs["clamp"].pin == 1
    assert cell.obstacles["table"].box == (1.2, 0.8, 0.04)
    assert (cell.position("devices", "arm", "host").line, cell.gripper_on("arm")) == (4, "gripper")


def test_payload_is_the_gripper_and_camera_together(load):
    mass, centre = load(EXAMPLE).payload("arm")
    assert mass == pytest.approx(0.925 + 0.075)
    assert centre == pytest.approx([0, -0.075 * 0.06, 0.925 * 0.058 + 0.075 * 0.0165])


def test_an_adapter_moves_the_tool(load):
    cell = load(EXAMPLE.replace("2f85, on: arm", "2f85, on: arm, pose: {xyz: [0, 0, 4 cm]}"))
    assert cell.flange_from_tool("arm").position == pytest.approx([0, 0, 0.195])


def test_devices_come_after_their_carriers_and_an_arm_stands_on_the_deck(load):
    cell = load("""
devices:
  hand: {model: franka_hand, on: arm}
  arm: {model: fr3, on: base}
  base: {model: husky}
""")
    assert list(cell.devices) == ["base", "arm", "hand"]
    assert cell.arms["arm"].pose.z == 0.39
    assert all(device.host is None for device in cell.devices.values())


def test_a_region_is_a_turned_box(load):
    cell = load(
        "regions: {tray: {box: [0.4, 0.1, 0.1], pose: {xyz: [1, 0, 0], rpy: [0, 0, 90deg]}}}"
    )
    assert cell.regions["tray"].contains([[1, 0.19, 0], [1.19, 0, 0]]).tolist() == [True, False]


@pytest.mark.parametrize(
    ("old", "new", "at", "cause", "suggestion"),
    [
        ("ur5e", "UR5e", "UR5e", "unknown model", "'ur5e'"),
        ("robotiq_2f85", "robotiq85", "robotiq85", "unknown model", "robotiq_2f85"),
        ("model: robotiq_2f85, ", "", "gripper", "has no model", "model:"),
        ("2f85, on: arm", "2f85, on: amr", "amr", "no device", "'arm'"),
        ("2f85, on: arm", "2f85, on: wrist", "wrist", "on an arm only", "arm"),
        ("d435, on: arm", "d435, on: wrist", "wrist,", "loop: wrist on wrist", "arm"),
        ("  wrist:", "  two: {model: franka_hand, on: arm}\n  wrist:", "arm}", "carries", "one"),
        ("-90 deg, 0]", "-90 deg]", "[0,", "6 joints, and this pose has 5", "wrist_3"),
        ("[0, -90 deg,", "[0, -90,", "-90,", "past the limit", "write -90 deg"),
        (", 90 deg", ", 200 deg", "200", "limit of forearm", "-180.0 deg to 180.0 deg"),
        (
            "{joints: [0, -90 deg, 90 deg, -90 deg, -90 deg, 0]}",
            "{xyz: [1, 0, 1]}",
            "{",
            "rpy",
            "180",
        ),
        ("25 cm/s", "250", "250", "more than a ur5e can", "1 m/s"),
        ("25 cm/s", "25 cm", "25", "a speed", "cm/s"),
        ("60 N", "0 N", "0 N", "out of range", "more than 0"),
        ("limits:", "limit:", "limit", "unknown key", "'limits'"),
        ("${UR_HOST}", "$UR_HOST", "$UR", "not an address", "${NAME}"),
        ("    host", "    tool: {xyz: [0, 0, 0.1]}\n    host", "{xyz", "sets the tool", "pose"),
        ("    host", "    payload: {mass: 300}\n    host", "{mass", "rated for 5", "300 g"),
        ("    host", "    flange: tool0\n    host", "flange", "model file only", "Remove"),
        ("-6 cm, 3 cm", "-60, 30", "{xyz", "from its frame", "300 mm"),
        ("door_open: 0", "door_open: 0, lid: 0", "0}", "already io.door_open", "one name"),
        ("door_open: 0", "door_open: 18", "18", "no pin 18", "0 to 17"),
        ("door_open: 0", "door open: 0", "door open", "cannot be used", "door_open"),
        ("door_open: 0", "halt: 0", "halt", "cannot be used", "halt_1"),
        ("door_open: 0", "clamp: 0", "clamp", "both an input and an output", "Rename"),
        ("  wrist:", "  wrist-cam:", "wrist-cam", "cannot be used", "wrist_cam"),
        ("  wrist:", "  world:", "world", "cannot be used", "world_1"),
        ("hold}", "of}", "of}", "expected", "'off'"),
        ("  gripper", "  second: {model: ur3e}\n  gripper", "second", "stands where", "pose"),
        ("[1.2, 0.8, 0.04]", "[1200, 800, 40]", "{box", "1200 m across", "mm"),
        ("{box", "{sphere: 1, box", "{sphere", "exactly one shape", "cylinder"),
        ("devices:", "version: 2\nfuture: 1\ndevices:", "2", "format 2", "Upgrade"),
    ],
)
def test_a_mistake_has_a_place_a_cause_and_a_suggestion(load, old, new, at, cause, suggestion):
    assert old in EXAMPLE
    with pytest.raises(InvalidInput) as caught:
        load(EXAMPLE.replace(old, new, 1))
    (problem,) = caught.value.problems
    assert problem.position.source_line[problem.position.column - 1 :].startswith(at)
    assert cause in problem.cause
    assert suggestion in problem.suggestion


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[1]",
        "devices: [arm]",
        "devices: {arm: ur5e}",
        "devices: {arm: }",
        "devices: {1: {model: ur5e}}",
        "devices: {arm: {model: [ur5e]}}",
        "devices: {a: {model: ur5e, on: b}, b: {model: ur5e, on: a}}",
        "devices: {base: {model: husky, limits: {speed: 5}}}",
        "devices: {base: {model: husky}, arm: {model: ur5, on: base, pose: {xyz: [0.3, 0, 0]}}}",
        "devices: {eye: {model: realsense_d405}}",
    ],
)
def test_other_bad_cells_are_refused(load, text):
    with pytest.raises(InvalidInput):
        load(text)


def test_all_mistakes_come_at_once_in_order(load):
    with pytest.raises(InvalidInput) as caught:
        load(EXAMPLE.replace("robotiq_2f85", "claw").replace("60 N", "60 kg").replace("box", "bx"))
    assert [problem.position.line for problem in caught.value.problems] == [5, 8, 16]


def test_the_franka_cell_can_stand_in_for_the_ur_cell():
    ur, franka = (load_cell(CELLS / f"{name}_table.yaml") for name in ("ur5e", "franka"))
    assert ur.arms["arm"].poses.keys() == franka.arms["arm"].poses.keys()
    assert ur.devices.keys() - ur.ios.keys() == franka.devices.keys()
    assert ur.regions.keys() == franka.regions.keys()


def test_has_a_json_schema():
    assert "tool_speed" in Cell.model_json_schema()["$defs"]["ArmLimits"]["properties"]


def test_loading_imports_nothing_heavy():
    code = (
        "import sys; from sapwood.drivers.cell import load_cell; load_cell(sys.argv[1]);"
        "print({'mujoco', 'scipy', 'numba', 'trimesh', 'pint'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, CELLS / "franka_table.yaml"]
    assert subprocess.check_output(command, text=True) == "set()\n"
