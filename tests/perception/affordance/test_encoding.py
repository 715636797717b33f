import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.perception.affordance.encoding import GEOMETRY, SIZES, encode_far, encode_near
from sapwood.perception.affordance.gripper_view import GRID, Grips, occupancy
from sapwood.perception.affordance.maps import distinct

SIZE = SIZES["compact"]
CAMERA = np.array([0.0, 0.3, 0.2])


def door(spacing=0.004):
    """A square metre at x = 1, with a bar 1.2 cm by 12 cm that stands 3 cm out from it."""
    y, z = np.mgrid[-0.5:0.5:spacing, -0.5:0.5:spacing].reshape(2, -1)
    bar = (np.abs(y) < 0.006) & (np.abs(z) < 0.06)
    return np.column_stack([1 - 0.03 * bar, y, z]).astype(np.float32)


@pytest.mark.parametrize("spacing", [0.004, 0.01])
def test_a_thin_bar_gets_several_times_its_share_of_the_samples(spacing):
    cloud = door(spacing)
    sample = encode_far(cloud, CAMERA, SIZE.far)
    assert np.mean(sample.points[:, 0] < 0.98) > 4 * np.mean(cloud[:, 0] < 0.98)


def test_a_bar_has_its_doors_normal_and_the_door_lies_behind_it():
    sample = encode_near(door(), CAMERA, np.array([0.97, 0, 0]), SIZE.near)
    on_bar = sample.features[sample.points[:, 0] < 0.975]
    normals = on_bar[:, 3:6] @ sample.frame.rotation.T
    assert normals.mean(axis=0) == pytest.approx((1, 0, 0), abs=0.03)
    assert np.median(on_bar[:, GEOMETRY : GEOMETRY + 49]) == pytest.approx(-1, abs=0.06)


def test_features_do_not_depend_on_where_the_scene_is_or_which_way_it_faces():
    moved, cloud = Pose.from_xyz_rpy((3, -2, 1), (0, 0, 2)), door()
    sample = encode_far(moved.apply(cloud).astype(np.float32), moved.apply(CAMERA), SIZE.far)
    usual = encode_far(cloud, CAMERA, SIZE.far)
    assert (moved @ usual.frame).matrix == pytest.approx(sample.frame.matrix, abs=1e-4)
    assert sample.features.mean(axis=0) == pytest.approx(usual.features.mean(axis=0), abs=0.04)


@pytest.mark.parametrize(("opening", "cell"), [(0.05, 9), (0.08, 7)])
def test_a_point_is_under_a_finger_or_between_the_fingers_as_they_open(opening, cell):
    tool = Pose.from_xyz_rpy((0.4, 0.1, 0.3), (0.3, 1.2, -0.7))
    surface = tool.apply([(0, 0.03, 0)] * 3 + [(0, 0, 0.5), (0, -0.3, 0)]).T.astype(np.float32, "C")
    grip = Grips(tool.position[None], tool.rotation[None], np.array([opening]))
    expected = np.zeros(GRID)
    expected[2, cell, 4] = 0.5
    assert occupancy(surface, grip).reshape(GRID) == pytest.approx(expected)


def test_a_place_beside_a_better_one_is_left_out():
    points, scores = np.outer([0, 0.01, 0.1, 0.2], (1, 0, 0)), np.array([0.8, 0.9, 0.1, 0.5])
    assert distinct(points, scores, 5, apart=0.05) == [1, 3, 2]
    assert distinct(points, scores, 2, apart=0.0) == [1, 0]
