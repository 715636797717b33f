import numpy as np
import pytest

from sapwood.core.geometry import HALF_TURN, Pose, nearest_rotation, rotation_from_rpy

TOOL = Pose.from_xyz_rpy((0.4, 0, 0.2), (np.pi, 0, 0.3))


def test_a_tool_that_points_down_backs_off_upwards_whichever_way_its_fingers_are():
    for tool in (TOOL, TOOL @ HALF_TURN):
        assert tool.backed_off(0.1).position == pytest.approx([0.4, 0, 0.3])


def test_part_of_the_way_is_that_share_of_the_distance_and_of_the_angle():
    end = TOOL @ Pose.from_xyz_rpy((0, 0.2, 0), (0, 0.8, 0))
    assert TOOL.part_way_to(end, 0.25).distance_to(end) == pytest.approx((0.15, 0.6))


def test_a_turn_about_a_point_leaves_it_where_it_is():
    turn = Pose.about(np.array([1.0, 0, 0]), rotation_from_rpy((0, 0, np.pi / 2)))
    assert turn.apply([(1, 0, 0), (2, 0, 0)]) == pytest.approx(np.array([(1, 0, 0), (1, 1, 0)]))


def test_the_nearest_rotation_is_never_a_reflection():
    assert nearest_rotation(TOOL.rotation * (3, 2, -0.1)) == pytest.approx(TOOL.rotation)
