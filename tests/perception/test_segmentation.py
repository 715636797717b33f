from dataclasses import replace

import numpy as np
import pytest

from sapwood.core.errors import Failure
from sapwood.core.geometry import Pose
from sapwood.perception.segmentation import added_area, segment, view_of
from sapwood.perception.shapes.household import bowl, mug
from sapwood.perception.shapes.surfaces import cylinder_mesh, sphere_mesh
from support.tabletop import (
    BLUE,
    GREEN,
    HD,
    RED,
    WHITE,
    bin_at,
    block,
    nothing,
    on_declared_table,
    scan_of,
    see,
    seen_in,
    standing,
    tub,
)

CUBE = (0.04, 0.04, 0.04)
INTO_BIN = {"eye": (0.5, 0, 0.62), "at": (0.5, 0, 0)}


def test_an_object_is_measured_and_named():
    (found,) = see([block((0.08, 0.04, 0.03), 0.52, -0.07, yaw=0.6, colour=BLUE)]).objects
    assert found.centre == pytest.approx([0.52, -0.07, 0.015], abs=0.003)
    assert found.size == pytest.approx([0.08, 0.04, 0.03], abs=0.005)
    assert found.yaw == pytest.approx(0.6, abs=0.06)
    assert (found.colour, found.stamp) == ("blue", 1.0)


@pytest.mark.parametrize("eye", [(0.3, 0, 0.7), (0.5, 0, 0.3), (1.3, 0.1, 0.9)])
def test_a_bare_table_shows_nothing(eye):
    seen = see([], eye=eye)
    assert (seen.objects, seen.containers, seen.glimpsed) == ((), (), ())


@pytest.mark.parametrize("fill", [0.0, np.nan, np.inf])
def test_an_image_without_depth_is_a_failure(fill):
    scan = scan_of([])
    with pytest.raises(Failure) as caught:
        seen_in(replace(scan, depth=np.full_like(scan.depth, fill)))
    assert caught.value.code == "empty_cloud"


def test_wild_readings_make_no_objects():
    scan, rng = scan_of([block(CUBE, 0.5, 0)]), np.random.default_rng(0)
    wild = rng.random(scan.depth.shape) < 0.05
    scan.depth[wild] = rng.choice([np.nan, 0, 0.3, 0.5, 0.6, 2.0], wild.sum())
    assert len(seen_in(scan).objects) == 1


@pytest.mark.parametrize("offset", [-0.02, 0.0, 0.02])
def test_a_thin_object_is_found_on_a_table_that_is_not_where_the_cell_says(offset):
    table = Pose.from_xyz_rpy((0, 0, offset + 0.01), (0.03, 0.02, 0))
    (found,) = see([block((0.1, 0.02, 0.01), 0.5, 0.05)], table=table).objects
    assert found.height == pytest.approx(0.01, abs=0.004)


def test_the_robot_and_known_obstacles_are_left_out():
    scan = scan_of([block(CUBE, 0.5, y) for y in (-0.15, 0, 0.15)])

    def on_obstacle(points):
        fixture = (np.abs(points - (0.5, 0.15, 0.02)) < 0.03).all(axis=1)
        return on_declared_table(points) | fixture

    seen, _ = segment([view_of(scan, lambda points: points[:, 1] < -0.1)], on_obstacle)
    assert [round(thing.centre[1], 2) for thing in seen.objects] == [0]


def test_unwanted_things_are_not_listed_but_are_still_obstacles():
    scan = scan_of([block(CUBE, 0.5, -0.1), block(CUBE, 0.5, 0.1, colour=BLUE)])
    seen, things = segment([view_of(scan, nothing)], on_declared_table, lambda p: p[:, 1] > 0)
    assert [thing.colour for thing in seen.objects] == ["blue"]
    assert len(things) == 2


@pytest.mark.parametrize(
    ("other", "colour"),
    [
        (block(CUBE, 0.5, 0.04, colour=BLUE), "blue"),
        (block((0.04, 0.04, 0.06), 0.51, 0.04, colour=WHITE), "white"),
        (standing(sphere_mesh(0.025), 0.5, 0.045, colour=GREEN), "green"),
    ],
)
def test_touching_objects_of_different_colours_come_apart(other, colour):
    seen = see([block(CUBE, 0.5, 0), other])
    assert sorted(thing.colour for thing in seen.objects) == sorted(["red", colour])


def test_a_can_with_a_label_and_a_lid_stays_whole():
    bands = [
        standing(cylinder_mesh(0.033, 0.03), 0.55, 0, colour=colour, z=0.03 * level)
        for level, colour in enumerate((RED, BLUE, GREEN))
    ]
    assert len(see(bands, eye=(0.1, 0, 0.5)).objects) == 1


@pytest.mark.parametrize("shape", [mug, bowl])
@pytest.mark.parametrize("seed", range(3))
def test_a_hollow_thing_is_one_object_and_no_container(shape, seed):
    seen = see([standing(shape(np.random.default_rng(seed)).mesh, 0.5, 0, yaw=2 * seed)])
    assert (len(seen.objects), len(seen.containers)) == (1, 0)


@pytest.mark.parametrize("seed", range(4))
def test_a_bin_and_its_contents_are_not_parts(seed):
    inside, outside = block(CUBE, 0.52, 0.12, z=0.008), block(CUBE, 0.5, -0.2, colour=GREEN)
    seen = see([bin_at(0.5, 0.1, yaw=0.4 * seed, seed=seed), inside, outside], seed=seed)
    (container,) = seen.containers
    assert container.size == pytest.approx([0.28, 0.2, 0.09], abs=0.008)
    assert container.centre[:2] == pytest.approx([0.5, 0.1], abs=0.004)
    assert [thing.colour for thing in container.contents] == ["red"]
    assert [thing.colour for thing in seen.objects] == ["green"]


@pytest.mark.parametrize(
    ("shape", "size"),
    [
        (tub(0.12, 0.1), (0.24, 0.24, 0.1)),
        (tub(0.085, 0.12, taper=0.8), (0.17, 0.17, 0.12)),
        (tub(0.15, 0.08, taper=0.85, squash=0.6), (0.3, 0.18, 0.08)),
        (tub(0.14, 0.08, sides=6), (0.28, 0.242, 0.08)),
        (tub(0.18, 0.1, taper=0.75, sides=4), (0.255, 0.255, 0.1)),
        (bowl(np.random.default_rng(0), radius=0.13, height=0.08).mesh, (0.26, 0.26, 0.08)),
    ],
    ids=["round", "bucket", "oval", "hexagon", "sloping", "basin"],
)
def test_a_bin_can_have_any_convex_rim_and_sloping_walls(shape, size):
    meshes = [standing(shape, 0.5, 0.05, 0.3, BLUE), block(CUBE, 0.5, -0.18, colour=GREEN)]
    (empty,) = see(meshes).containers
    seen = see([*meshes, block(CUBE, 0.51, 0.05, z=0.008)], **INTO_BIN)
    assert empty.size == pytest.approx(size, abs=0.012)
    assert empty.contents == ()
    assert [thing.colour for thing in seen.containers[0].contents] == ["red"]
    assert [thing.colour for thing in seen.objects] == ["green"]


def test_a_part_that_touches_the_bin_is_still_a_part():
    seen = see([bin_at(0.5, 0.1), block((0.05, 0.05, 0.09), 0.5, -0.026)])
    assert ([thing.colour for thing in seen.objects], len(seen.containers)) == (["red"], 1)


def test_a_part_across_the_rim_is_not_inside():
    seen = see([bin_at(0.5, 0), block((0.03, 0.24, 0.02), 0.5, 0, z=0.09)], **INTO_BIN)
    assert (len(seen.objects), seen.containers[0].contents) == (1, ())


def test_a_closed_carton_is_no_container():
    for closed in (block((0.25, 0.2, 0.08), 0.5, 0), standing(cylinder_mesh(0.12, 0.08), 0.5, 0)):
        seen = see([closed])
        assert (len(seen.objects), seen.containers) == (1, ())


def test_a_bin_cut_off_by_the_image_is_glimpsed_until_another_view_is_merged():
    meshes = [bin_at(0.5, 0.42)]
    first = scan_of(meshes)
    seen = seen_in(first)
    assert (seen.objects, seen.containers) == ((), ())
    assert seen.glimpsed
    seen = seen_in(first, scan_of(meshes, eye=(0.5, 0.35, 0.65), at=(0.5, 0.36, 0)))
    assert (seen.objects, len(seen.containers), seen.glimpsed) == ((), 1, ())


def test_only_something_new_counts_as_added():
    old, new = block(CUBE, 0.45, 0, z=0.008), block((0.1, 0.018, 0.018), 0.55, 0.04, z=0.008)
    before = see([bin_at(0.5, 0), old], seed=1).containers[0]
    same = see([bin_at(0.5, 0), old], **INTO_BIN).containers[0]
    more = see([bin_at(0.5, 0), old, new], **INTO_BIN).containers[0]
    assert added_area(before, same) < 2e-5
    assert added_area(before, more) > 1e-3


def test_twenty_objects_are_found_alike_each_time():
    blocks = [block(CUBE, 0.38 + 0.08 * (n % 4), 0.1 * (n // 4) - 0.2, yaw=n) for n in range(20)]
    scan = scan_of(blocks, lens=HD)
    first, second = (np.array([thing.centre for thing in seen_in(scan).objects]) for _ in "12")
    assert len(first) == 20
    assert np.array_equal(first, second)


def test_a_thing_half_behind_the_gripper_is_glimpsed():
    scan = scan_of([block((0.2, 0.05, 0.03), 0.4, 0)])
    assert len(seen_in(scan).objects) == 1
    scan.depth[340:, 200:440] = 0
    seen = seen_in(scan)
    assert (seen.objects, len(seen.glimpsed)) == ((), 1)
