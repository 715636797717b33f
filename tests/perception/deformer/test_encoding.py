import numpy as np
import pytest

from sapwood.core.geometry import Pose, rotation_from_rotvec
from sapwood.perception.deformer.encoding import DENSE, SIZES, Action, encode
from sapwood.perception.networks.sampling import spread

SHEET = spread(np.random.default_rng(0).uniform(0, (0.3, 0.1, 0.001), (3000, 3)), DENSE)
BENT = (SHEET + np.outer(SHEET[:, 0] ** 2, (0, 0.5, 0.4))).astype(np.float32)
TOOLS = np.array([[0.27, 0.02, 0.0], [0.2, 0.09, 0.0]])


@pytest.mark.parametrize("mirrored", [False, True])
def test_decoding_undoes_encoding(mirrored):
    frame = encode(SHEET, BENT, TOOLS, SIZES["compact"], mirrored=mirrored, yaw=0.4).frame
    action = Action(np.array([0.01, -0.03, 0.02]), rotation_from_rotvec((0.5, -1.0, 1.5)))
    again = frame.decode(frame.encode(action))
    np.testing.assert_allclose(again.translation, action.translation, atol=1e-12)
    np.testing.assert_allclose(again.rotation, action.rotation, atol=1e-12)


@pytest.mark.parametrize("arms", [0, 1, 2])
@pytest.mark.parametrize("yaw", [1.0, 3.0, -2.0])
def test_a_network_cannot_tell_where_the_object_lies(arms, yaw):
    pose = Pose.from_xyz_rpy((0.6, -0.4, 0.75), (0, 0, yaw))
    moved = [pose.apply(points).astype(np.float32) for points in (SHEET, BENT, TOOLS[:arms])]
    here = encode(SHEET, BENT, TOOLS[:arms], SIZES["compact"])
    there = encode(*moved, SIZES["compact"])
    assert np.isclose(here.features, there.features, atol=0.01).mean() > 0.995
    np.testing.assert_allclose(here.context, there.context, atol=1e-4)


def test_an_action_turns_the_tool_about_its_own_point():
    tool = Pose.from_xyz_rpy((1, 2, 3), (np.pi, 0, 0))
    half = Action(np.array([0.2, 0, 0]), rotation_from_rotvec((0, 0, 1))).apply(tool, 0.5)
    assert half.distance_to(Pose.from_xyz_rpy((1.1, 2, 3), (np.pi, 0, 0.5))) == pytest.approx(
        (0, 0), abs=1e-7
    )
