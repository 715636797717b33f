import numpy as np
import pytest

from sapwood.core.errors import Failure
from sapwood.core.geometry import Pose
from sapwood.perception.placing import find_placements, placement_under
from sapwood.perception.shapes.surfaces import box_mesh
from sapwood.perception.solids import points_on, solid_of
from support.tabletop import HAND, bin_at, block, nothing, see

DOWN = Pose.from_xyz_rpy((0.5, 0, 0.3), (np.pi, 0, 1.2))


def placements(size, contents=()):
    (container,) = see([bin_at(0.5, 0), *contents], eye=(0.5, 0, 0.65)).containers
    filled = points_on(solid_of(thing) for thing in (container, *container.contents))
    held = points_on([box_mesh(size, (0, 0, 0.022 - size[2] / 2))])
    found = find_placements(container, filled, held, DOWN.rotation, HAND, size[1] + 0.016)
    return [placement.world_from_tool.apply(held) for placement in found]


def test_a_long_object_is_turned_to_fit_and_set_on_the_floor():
    points = placements((0.22, 0.03, 0.03))[0]
    assert (np.abs(points[:, :2] - (0.5, 0)) < (0.13, 0.09)).all()
    assert points[:, 2].min() == pytest.approx(0.007, abs=0.004)


def test_room_is_found_beside_the_contents():
    points = placements((0.04,) * 3, [block((0.08, 0.08, 0.05), 0.5, 0, z=0.008)])[0]
    assert np.abs(points[:, :2] - (0.5, 0)).max(axis=1).min() > 0.04
    assert points[:, 2].min() < 0.03


def test_there_is_no_room_for_an_object_longer_than_the_bin():
    assert placements((0.4, 0.03, 0.03)) == []


def test_an_object_comes_to_rest_on_the_highest_thing_under_it():
    held, stand = points_on([box_mesh((0.04,) * 3)]), points_on([block((0.1,) * 3, 0.5, 0)])
    for filled, z in ((stand, 0.12), (stand + 1, 0.02)):
        placement = placement_under(DOWN, held, filled, lambda points: points[:, 2] < 0)
        assert placement.world_from_tool.z == pytest.approx(z, abs=0.006)
    with pytest.raises(Failure, match="nothing is known under"):
        placement_under(DOWN, held, stand + 1, nothing)
