import numpy as np
import pytest

from sapwood.perception.grasping import FROM_THE_SIDE, find_grasps
from sapwood.perception.shapes.household import bottle, bowl, mug
from sapwood.perception.shapes.surfaces import cylinder_mesh
from sapwood.perception.solids import points_on
from support.tabletop import BLUE, HAND, block, see, standing

NOTHING = np.zeros((0, 3))
CLOSE = {"eye": (0.5, 0, 0.42), "at": (0.5, 0, 0)}


def assert_clear(grasp, meshes):
    """No point of the true surfaces is inside the open hand, which is above the table."""
    local = grasp.world_from_tool.inverse().apply(points_on(meshes))
    for index, (low, high) in enumerate(HAND.boxes):
        shift = 0 if index == 2 else grasp.opening / 2
        folded = np.column_stack([local[:, 0], np.abs(local[:, 1]) - shift, local[:, 2]])
        assert not ((folded > low + 0.001) & (folded < high - 0.001)).all(axis=1).any()
    assert grasp.world_from_tool.apply(HAND.points(grasp.opening, 0.02))[:, 2].min() > 0.002


@pytest.mark.parametrize("yaw", [0.0, 0.5, 1.3, 2.4])
def test_a_bar_is_taken_across_its_middle(yaw):
    bar = block((0.14, 0.03, 0.03), 0.5, 0, yaw)
    best = find_grasps(see([bar]).objects[0], NOTHING, HAND)[0]
    assert abs(best.world_from_tool.rotation[:2, 1] @ (np.cos(yaw), np.sin(yaw))) < 0.15
    assert best.world_from_tool.position[:2] == pytest.approx([0.5, 0], abs=0.012)
    assert best.width == pytest.approx(0.03, abs=0.005)
    assert best.opening < 0.06
    assert_clear(best, [bar])


@pytest.mark.parametrize("shape", [mug, bowl, bottle])
@pytest.mark.parametrize("seed", range(3))
def test_household_things_have_a_clear_grasp(shape, seed):
    mesh = standing(shape(np.random.default_rng(seed)).mesh, 0.5, 0, yaw=seed)
    eye = (0.5, 0, 0.35 + mesh.vertices[:, 2].max())
    assert_clear(find_grasps(see([mesh], eye=eye).objects[0], NOTHING, HAND)[0], [mesh])


def test_a_thin_thing_is_taken_close_to_the_table():
    ruler = block((0.12, 0.02, 0.008), 0.5, 0)
    best = find_grasps(see([ruler], **CLOSE).objects[0], NOTHING, HAND)[0]
    assert best.world_from_tool.z - HAND.tip_depth < 0.004
    assert_clear(best, [ruler])


def test_the_fingers_avoid_a_neighbour():
    cube, wall = block((0.04,) * 3, 0.5, 0), block((0.1, 0.02, 0.045), 0.5, 0.034, colour=BLUE)
    thing = next(thing for thing in see([cube, wall], **CLOSE).objects if thing.colour == "red")
    grasps = find_grasps(thing, points_on([wall]), HAND)
    assert abs(grasps[0].world_from_tool.rotation[0, 1]) > 0.95
    for grasp in grasps:
        assert_clear(grasp, [wall])


def test_a_tall_thing_can_be_taken_from_the_side():
    post = standing(cylinder_mesh(0.025, 0.2), 0.5, 0)
    grasps = find_grasps(see([post]).objects[0], NOTHING, HAND, FROM_THE_SIDE[1:])
    assert abs(grasps[0].world_from_tool.rotation[2, 2]) < 0.2
    assert_clear(grasps[0], [post])


def test_a_block_wider_than_the_stroke_has_no_grasp():
    thing = see([block((0.1, 0.1, 0.05), 0.5, 0)], **CLOSE).objects[0]
    assert find_grasps(thing, NOTHING, HAND) == []
    assert find_grasps(thing, NOTHING, HAND, FROM_THE_SIDE) == []
