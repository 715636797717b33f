import math

import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.perception.articulation.joint import Joint, bent_towards, joint_along, joint_between

HANDLE = np.array([0.6, 0.2, 0.3])
HINGES = {
    "left": Joint(np.array([0, 0, -1.0]), np.array([0.63, 0.55, 0])),
    "right": Joint(np.array([0, 0, 1.0]), np.array([0.63, -0.2, 0])),
    "flap": Joint(np.array([0, -1.0, 0]), np.array([0.63, 0, 0.05])),
    "lid": Joint(np.array([0, 1.0, 0]), np.array([0.68, 0, 0.28])),
}


def traced(joint, length):
    travels = np.arange(0, length, 0.004) / joint.lever(HANDLE)
    path = np.array([joint.motion(travel).apply(HANDLE) for travel in travels])
    return path + np.random.default_rng(0).normal(0, 1e-4, path.shape), travels[-1]


@pytest.mark.parametrize("name", HINGES)
def test_twelve_centimetres_of_an_arc_give_its_hinge(name):
    true = HINGES[name]
    path, travel = traced(true, 0.12)
    found = joint_along(path)
    assert found.axis @ true.axis > math.cos(math.radians(2))
    assert found.lever(HANDLE) == pytest.approx(true.lever(HANDLE), rel=0.05)
    assert found.travel_to(path[0], path[-1]) == pytest.approx(travel, rel=0.05)


@pytest.mark.parametrize("length", [0.02, 0.1, 0.4])
def test_a_straight_path_is_a_slide(length):
    way = np.array([-0.8, 0.6, 0])
    found = joint_along(traced(Joint(way), length)[0])
    assert not found.hinged
    assert found.axis @ way > 0.999


def test_travel_goes_on_past_a_quarter_turn():
    hinge = HINGES["right"]
    assert hinge.travel_to(HANDLE, hinge.motion(2.5).apply(HANDLE)) == pytest.approx(2.5)


@pytest.mark.parametrize("name", ["left", "right", "flap"])
def test_two_planes_of_a_door_give_the_motion_between_them(name):
    face, hinge = Pose.from_xyz_rpy((0.63, 0.2, 0.3), (0, -math.pi / 2, 0)), HINGES[name]
    moved = hinge.motion(-0.15) @ face
    found, travel = joint_between(face, moved @ Pose(np.array([0.05, -0.03, 0])))
    assert travel == pytest.approx(0.15)
    assert (found.motion(travel) @ face).matrix == pytest.approx(moved.matrix)


def test_two_nearly_parallel_planes_give_a_slide():
    face = Pose.from_xyz_rpy(HANDLE, (0, -math.pi / 2, 0))
    found, travel = joint_between(face, face @ Pose.from_xyz_rpy((0, 0, -0.05), (0.01, 0, 0)))
    assert not found.hinged
    assert found.axis * travel == pytest.approx([0.05, 0, 0], abs=1e-3)


def test_a_path_bends_towards_a_torque_and_keeps_its_heading():
    joint, torque = Joint(np.array([0, 0, 1.0])), np.array([0, 0.5, 0.2])
    for step, lever in ((10, 0.1), (10, 0.05)):
        joint = bent_towards(joint, HANDLE, torque, step)
        assert joint.axis == pytest.approx([0, 1, 0], abs=1e-6)
        assert joint.velocity_at(HANDLE) == pytest.approx([0, 0, lever], abs=1e-6)
