import math

import numpy as np
import pytest

from sapwood.core.geometry import rotation_from_rpy
from sapwood.perception.pose.stances import stances
from support.targets import CORNERS


def test_an_upright_side_is_faced_from_above_and_the_top_squarely():
    found = stances(np.eye(3), CORNERS, 0.3, math.radians(30))
    places = {stance.side: stance.target_from_tool.position for stance in found}
    assert (len(found), set(places)) == (20, {"x", "-x", "y", "-y", "z"})
    assert places["-x"] == pytest.approx([-0.3 * math.sqrt(0.75), 0, 0.09 + 0.15])
    assert places["z"] == pytest.approx([0, 0, 0.39])
    for stance in found:
        assert stance.target_from_tool.apply((0, 0, 0.3)) == pytest.approx([0, 0, 0.09])
        assert np.linalg.det(stance.target_from_tool.rotation) == pytest.approx(1)


def test_above_and_below_are_the_worlds():
    lying = rotation_from_rpy((math.pi / 2, 0, 0))
    found = stances(lying, CORNERS, 0.3, 0.5)
    assert "-y" not in {stance.side for stance in found}
    assert all((lying @ stance.target_from_tool.rotation)[2, 2] < -0.4 for stance in found)


def test_a_print_is_faced_from_the_front_only():
    assert {stance.side for stance in stances(np.eye(3), CORNERS * (1, 1, 0), 0.3, 0.5)} == {"z"}
