import numpy as np
import pytest

from sapwood.core.geometry import Pose, rotation_from_rotvec
from sapwood.perception.warp.anchors import Anchors, align

POINTS = np.random.default_rng(0).normal(0, 0.03, (50, 3))


def test_align_recovers_a_rigid_motion():
    pose = Pose.from_xyz_rpy((0.1, 0.2, 0.3), (1, -0.5, 2))
    assert align(POINTS, pose.apply(POINTS), np.eye(3), 0).matrix == pytest.approx(pose.matrix)


def test_align_never_reflects():
    assert np.linalg.det(align(POINTS, POINTS * [1, 1, -1], np.eye(3), 0).rotation) > 0.999


def test_the_turn_about_a_line_of_points_is_the_expected_one():
    line, expected = POINTS * [1, 0.01, 0.01], rotation_from_rotvec((0.7, 0, 0))
    pose = align(line, line * [1, -1, -1], expected, 0.02)
    assert pose.rotation == pytest.approx(expected, abs=0.01)


def test_anchors_move_with_the_surface():
    places = POINTS[:5] + 0.004
    assert Anchors.tie(places, POINTS, 10).on(POINTS + 0.1) == pytest.approx(places + 0.1)
