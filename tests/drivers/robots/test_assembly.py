import math
from pathlib import Path

import mujoco
import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.drivers.cell import load_cell
from sapwood.drivers.robots.assembly import arm_joints, base_joints, build_spec, finger_joints
from sapwood.drivers.robots.catalogue import ARMS, GRIPPERS

CELLS = sorted((Path(__file__).parents[3] / "missions" / "cells").glob("*.yaml"))
QUARTER = math.pi / 2

# d1, a2, a3, d4, d5, d6, from Universal Robots' table of DH parameters.
UR_DH = {
    "ur5": (0.089159, -0.425, -0.39225, 0.10915, 0.09465, 0.0823),
    "ur3e": (0.15185, -0.24355, -0.2132, 0.13105, 0.08535, 0.0921),
    "ur5e": (0.1625, -0.425, -0.3922, 0.1333, 0.0997, 0.0996),
    "ur10e": (0.1807, -0.6127, -0.57155, 0.17415, 0.11985, 0.11655),
}
# a, d, alpha, in Craig's convention, from Franka's control interface manual.
FRANKA_DH = [
    (0, 0.333, 0),
    (0, 0, -QUARTER),
    (0, 0.316, QUARTER),
    (0.0825, 0, QUARTER),
    (-0.0825, 0.384, -QUARTER),
    (0, 0, QUARTER),
    (0.088, 0, QUARTER),
    (0, 0.107, 0),
]


def published_flange(model, q):
    pose, screw = Pose(), Pose.from_xyz_rpy
    if model in UR_DH:
        d1, a2, a3, d4, d5, d6 = UR_DH[model]
        rows = [(0, d1, 1), (a2, 0, 0), (a3, 0, 0), (0, d4, 1), (0, d5, -1), (0, d6, 0)]
        for (a, d, turns), angle in zip(rows, q, strict=True):
            pose @= screw((0, 0, d), (0, 0, angle)) @ screw((a, 0, 0), (turns * QUARTER, 0, 0))
    else:
        for (a, d, alpha), angle in zip(FRANKA_DH, [*q, 0], strict=True):
            pose @= screw((a, 0, 0), (alpha, 0, 0)) @ screw((0, 0, d), (0, 0, angle))
    return pose


class Built:
    def __init__(self, path):
        self.cell = load_cell(path)
        self.model = build_spec(self.cell).compile()
        self.data = mujoco.MjData(self.model)
        for name, arm in self.cell.arms.items():
            self.set(arm_joints(self.cell, name), arm.home_joints)

    def set(self, joints, values):
        for joint, value in zip(joints, values, strict=True):
            self.data.joint(joint).qpos = value
        mujoco.mj_forward(self.model, self.data)

    def site(self, name):
        return Pose(
            self.data.site(name).xpos.copy(), self.data.site(name).xmat.reshape(3, 3).copy()
        )


@pytest.fixture
def build(tmp_path):
    def write_and_build(devices):
        (tmp_path / "cell.yaml").write_text(f"devices: {{{devices}}}")
        return Built(tmp_path / "cell.yaml")

    return write_and_build


@pytest.mark.parametrize("model", ARMS)
def test_the_flange_is_where_the_makers_table_puts_it(build, model):
    robot = build(f"arm: {{model: {model}, pose: {{xyz: [1, 2, 3], rpy: [0.1, 0.2, 0.3]}}}}")
    arm = ARMS[model]
    for q in np.random.default_rng(0).uniform(arm.lower, arm.upper, (20, arm.dof)):
        robot.set(arm_joints(robot.cell, "arm"), q)
        expected = robot.cell.arms["arm"].pose @ published_flange(model, q)
        assert robot.site("arm/flange").matrix == pytest.approx(expected.matrix, abs=1e-9)


@pytest.mark.parametrize("gripper", GRIPPERS)
@pytest.mark.parametrize("model", ARMS)
def test_home_is_clear_of_itself_however_the_last_joint_turns(build, model, gripper):
    robot = build(f"arm: {{model: {model}}}, hand: {{model: {gripper}, on: arm}}")
    assert robot.site("arm/tool").rotation[2, 2] == pytest.approx(-1)
    for angle in np.linspace(-2.8, 2.8, 15):
        robot.set(arm_joints(robot.cell, "arm")[-1:], [angle])
        assert robot.data.ncon == 0


@pytest.mark.parametrize("model", UR_DH)
def test_a_bare_ur_wrist_turns_freely_but_a_folded_elbow_collides(build, model):
    robot = build(f"arm: {{model: {model}}}")
    joints = arm_joints(robot.cell, "arm")
    for angle in np.linspace(-math.pi, math.pi, 30):
        robot.set(joints, [0, -QUARTER, 0, angle, -QUARTER, angle])
        assert robot.data.ncon == 0
    robot.set(joints, [0, -QUARTER, 3.1, 0, 0, 0])
    assert robot.data.ncon > 0


@pytest.mark.parametrize("gripper", GRIPPERS)
def test_the_pads_lie_either_side_of_the_tool_along_y(build, gripper):
    robot = build(f"arm: {{model: ur5e}}, hand: {{model: {gripper}, on: arm}}")
    robot.set(finger_joints(robot.cell, "hand"), [0.03, 0.03])
    left, right = robot.data.geom("hand/left_pad"), robot.data.geom("hand/right_pad")
    gap = mujoco.mj_geomDistance(robot.model, robot.data, left.id, right.id, 1.0, None)
    pads = robot.site("arm/tool").inverse().apply([left.xpos, right.xpos])
    assert gap == pytest.approx(0.06)
    assert pads[0] == pytest.approx(pads[1] * (1, -1, 1))
    assert pads[0, 1] > 0.03


def test_what_the_flange_carries_weighs_what_the_cell_declares(build):
    robot = build(
        "arm: {model: fr3, payload: {mass: 0.3, centre: [0.02, 0, 0.01]}},"
        "hand: {model: franka_hand, on: arm, pose: {xyz: [0, 0, 0.02]}},"
        "eye: {model: realsense_d405, on: arm, pose: {xyz: [0.05, 0, 0.05]}}"
    )
    mass, centre = robot.cell.payload("arm")
    assert robot.model.body("arm/mount").subtreemass[0] == pytest.approx(mass)
    in_world = robot.data.body("arm/mount").subtree_com
    assert robot.site("arm/flange").inverse().apply(in_world) == pytest.approx(centre)


def test_a_base_carries_its_arm_and_camera_beside_a_second_arm(build):
    robot = build(
        "base: {model: husky}, arm: {model: ur5, on: base, pose: {xyz: [0.3, 0, 0.39]}},"
        "eye: {model: realsense_d435, on: base, pose: {xyz: [0.5, 0, 0.5]}},"
        "other: {model: panda, pose: {xyz: [-3, 0, 0]}}"
    )
    robot.set(base_joints(robot.cell, "base"), [1, 2, QUARTER])
    assert robot.site("arm/base").position == pytest.approx([1, 2.3, 0.39])
    assert robot.site("eye/optical").position == pytest.approx([1, 2.5, 0.5])
    assert robot.site("other/base").position == pytest.approx([-3, 0, 0])
    assert robot.data.ncon == 0


@pytest.mark.parametrize("path", CELLS, ids=lambda path: path.stem)
def test_shipped_cells_have_no_address_and_their_poses_are_clear(path):
    robot = Built(path)
    assert all(d.host is None or "${" in d.host for d in robot.cell.devices.values())
    for name, arm in robot.cell.arms.items():
        for joints in [pose.joints for pose in arm.poses.values() if pose.joints]:
            robot.set(arm_joints(robot.cell, name), joints)
            assert robot.data.ncon == 0
        robot.set(arm_joints(robot.cell, name), arm.home_joints)
