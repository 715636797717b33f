"""The programme, integrated with no dynamics."""

import math

import numpy as np
import pytest

from sapwood.drivers.cell import load_cell
from sapwood.drivers.motion.collision import Scenery
from sapwood.drivers.motion.pbvs.body import ARM_STOP, BASE_STOP, Body
from sapwood.drivers.motion.pbvs.whole_body import LEAST_DEXTERITY, View, WholeBody
from sapwood.drivers.motion.servo import twist_between
from sapwood.drivers.motion.skeleton import Skeleton
from sapwood.perception.scan import Intrinsics
from sapwood.runtime.checked import locate

TICK, POINT = 0.01, np.array([0.65, 0.11, 0.0])


class Robot:
    def __init__(self, folder, obstacles="{}", base="base", watching=False, cell="husky_ur5"):
        text = locate(cell, "cell").read_text().partition("obstacles:")[0]
        (folder / "cell.yaml").write_text(f"{text}obstacles: {obstacles}\n")
        cell = load_cell(folder / "cell.yaml")
        self.skeleton = Skeleton(cell)
        self.body, self.q = Body(self.skeleton, "arm", base), self.skeleton.home.copy()
        self.model = Scenery(cell, self.skeleton).model({})
        view = View.of(self.body, "wrist", Intrinsics(640, 480, 600, 600, 320, 240))
        speeds = np.array([0.3, 0.5] if base else [])
        self.solver = WholeBody(self.body, speeds, view if watching else None)

    @property
    def tool(self):
        return self.body.limb.pose_at(self.q)

    @property
    def dexterity(self):
        return self.body.dexterity(self.body.limb.along(self.q[None])[1][0])

    def run(self, twist, seconds, drive=(0.0, 0.0, 0.02)):
        body, q = self.body, self.q
        for _ in range(round(seconds / TICK)):
            rates = self.solver.solve(
                self.model, q, np.array(twist, float), drive, (POINT, 0 * POINT)
            )
            q[body.limb.chain] += TICK * rates[2 * body.mobile :]
            if body.mobile:
                yaw = q[body.wheels[2]]
                q[body.wheels] += TICK * rates[[0, 0, 1]] * (math.cos(yaw), math.sin(yaw), 1)

    def gap_to(self, name):
        gaps = self.model.gaps(self.q, np.full(len(self.model.pairs), 0.3))
        return min(gap for pair, gap in enumerate(gaps) if self.model.sides(pair)[1].owner == name)


def test_the_tool_has_its_twist_while_the_base_drives_an_arc(tmp_path):
    robot, twist = Robot(tmp_path), [0.05, 0.1, -0.05, 0.0, 0.1, 0.2]
    start = robot.tool
    robot.run(twist, 1.0, drive=(0.1, 0.2, 3.0))
    assert twist_between(start, robot.tool) == pytest.approx(twist, abs=0.003)
    arc = [0.5 * math.sin(0.2), 0.5 * (1 - math.cos(0.2)), 0.2]
    assert robot.q[robot.body.wheels] == pytest.approx(arc, abs=0.002)


def test_an_arm_alone_stops_short_of_a_singularity_and_a_base_takes_over(tmp_path):
    alone, mobile = Robot(tmp_path, base=None), Robot(tmp_path)
    goal = mobile.tool.shifted((1.5, 0, 0))
    for robot in (alone, mobile):
        robot.run([0.25, 0, 0, 0, 0, 0], 6.0)
    assert alone.dexterity == pytest.approx(LEAST_DEXTERITY, rel=0.25)
    assert "singularity" in alone.solver.hindrance()[0]
    assert mobile.tool.distance_to(goal)[0] < 0.05
    assert mobile.dexterity > LEAST_DEXTERITY


def test_a_joint_is_stopped_short_of_its_limit(tmp_path):
    robot = Robot(tmp_path, base=None, cell="franka_table")
    limb = robot.body.limb
    robot.run([0, 0, 0, 0, 0, -1.0], 7.0)
    room = np.minimum(limb.upper - robot.q[limb.chain], robot.q[limb.chain] - limb.lower)
    assert 0.03 <= room.min() < 0.04


@pytest.mark.parametrize(
    ("box", "twist", "stop"),
    [
        ("box: [0.4, 2, 0.3], pose: {xyz: [1, 0, 0.15]}", [0.2, 0, 0], BASE_STOP),
        ("box: [0.1, 2, 1.0], pose: {xyz: [0.9, 0, 1]}", [0.1, 0, 0], ARM_STOP),
    ],
)
def test_the_body_is_slowed_to_a_stop_before_an_obstacle(tmp_path, box, twist, stop):
    robot = Robot(tmp_path, f"{{crate: {{{box}}}}}")
    robot.run([*twist, 0, 0, 0], 3.5, drive=(0.2, 0.0, 3.0) if stop == BASE_STOP else (0, 0, 0.02))
    assert stop - 0.002 < robot.gap_to("crate") < stop + 0.01
    assert "would hit crate" in robot.solver.hindrance()[0]


@pytest.mark.parametrize("watching", [False, True])
def test_a_watched_point_stays_in_the_image(tmp_path, watching):
    robot = Robot(tmp_path, watching=watching)
    robot.run([0, 0, 0, 0, -0.4, 0], 2.0)
    _, y, z = robot.skeleton.site_pose("wrist/optical", robot.q).inverse().apply(POINT)
    assert (abs(600 * y / z) < 240) == watching
