from itertools import pairwise

import mujoco
import numpy as np
import pytest
import trimesh

from sapwood.core.errors import Failure
from sapwood.core.geometry import Pose
from sapwood.drivers.motion.planner import Planner
from sapwood.perception.mesh import Mesh
from support.motion import Workbench, cell_text, clutter, contact_model, down

WALL = "wall: {box: [0.3, 0.002, 0.35], pose: {xyz: [0.5, -0.15, 0.175]}}"


def planner_of(bench, q=None):
    control = bench.arm._control
    model = bench.motion._scenery.model(bench.world.items)
    return Planner(model, control.limb, control.posture.q if q is None else q, frozenset())


def cup(radius, height, at):
    """An open surface: a wall and a bottom."""
    shape = trimesh.creation.revolve([(0, 0), (radius, 0), (radius, height)], sections=32)
    return Mesh(np.array(shape.vertices) + at, np.array(shape.faces, np.int32))


@pytest.mark.parametrize("model", ["ur5e", "fr3"])
def test_paths_through_clutter_touch_nothing_in_mujoco(tmp_path, model):
    generator, detours = np.random.default_rng(5), 0
    bench = Workbench(tmp_path, cell_text(model, clutter(generator)))
    oracle, q = contact_model(bench.cell), bench.arm._control.posture.q
    data = mujoco.MjData(oracle)
    for _ in range(25):
        target = down(*generator.uniform((0.25, -0.5, 0.04, -3), (0.6, 0.5, 0.25, 3)))
        if not planner_of(bench, q).reach([target]):
            continue
        corners = planner_of(bench, q).to_pose(target, generator)
        detours, q = detours + (len(corners) > 2), corners[-1]
        assert max(bench.arm._control.limb.pose_at(q).distance_to(target)) < 1e-5
        for before, after in pairwise(corners):
            for data.qpos[:] in np.linspace(before, after, 150):
                mujoco.mj_kinematics(oracle, data)
                mujoco.mj_collision(oracle, data)
                assert data.ncon == 0
    assert detours >= 3


def test_a_seed_gives_one_path_whatever_was_planned_before(tmp_path):
    bench = Workbench(tmp_path, cell_text(obstacles=[WALL]))
    bench.run(bench.arm.move_to(down(0.5, 0.1, 0.05)))
    first, other, again = (
        planner_of(bench).to_pose(down(0.5, -0.4, 0.05), np.random.default_rng(seed))
        for seed in (1, 2, 1)
    )
    assert len(first) > 2
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("target", "code", "words"),
    [
        (down(2, 0, 0.2), "unreachable", "out of reach"),
        (down(1e300, 0, 0.2), "unreachable", "out of reach"),
        (down(0.5, -0.15, 0.3), "unreachable", "would hit wall"),
        (down(0.5, 0.1, 0.01), "unreachable", "finger would hit table"),
        (down(0.7, 0.1, 0.2), "unreachable", "leave its workspace"),
        (down(np.nan, 0, 0), "bad_command", "not finite"),
        (Pose(np.ones(3) / 3, 2 * np.eye(3)), "bad_command", "rotation"),
        ([0, 0, 4, 0, 0, 0], "unreachable", "limit of joint"),
        ([0, 0, 0], "bad_command", "needs 6"),
        ("nowhere", "bad_command", "no pose called"),
    ],
)
def test_a_refused_target_says_why_and_nothing_moves(tmp_path, target, code, words):
    limits = "{workspace: {box: [1.2, 9, 9]}}"
    bench = Workbench(tmp_path, cell_text(obstacles=[WALL], limits=limits))
    with pytest.raises(Failure, match=words) as caught:
        bench.run(bench.arm.move_to(target))
    assert caught.value.code == code
    assert not bench.driver.sent


def test_a_goal_that_is_walled_off_has_no_path(tmp_path):
    """The shoulder sticks out sideways, so a post beside it keeps the first joint from turning."""
    post = "post: {box: [0.02, 0.02, 0.3], pose: {xyz: [-0.17, 0, 0.15]}}"
    bench = Workbench(tmp_path, cell_text(obstacles=[post]))
    with pytest.raises(Failure, match=r"no free path.*would hit") as caught:
        bench.run(bench.arm.move_to([2 * np.pi - 0.1, -1.57, 1.57, -1.57, -1.57, 0]))
    assert caught.value.code == "no_path"


def test_a_finger_goes_inside_a_mug_but_not_through_its_wall(tmp_path):
    bench = Workbench(tmp_path)
    bench.world.put("mug", cup(0.04, 0.09, (0.5, 0, 0)))
    routes = [[down(0.5, y, 0.2), down(0.5, y, 0.08)] for y in (0.04, 0.02, 0.04)]
    astride, onto, shut = bench.run(bench.arm.reachable(routes, opening=[0.03, 0.03, 0.0]))
    assert astride
    assert not onto
    assert not shut
    assert "finger would hit mug" in onto.reason
    assert len(bench.run(bench.arm.reachable(routes, opening=0.03, first=1))) == 1
    assert all(bench.run(bench.arm.reachable(routes, opening=0.03, ignore="mug")))
    bench.motion.set_opening("gripper", 0.03)
    bench.run(bench.arm.move_to(astride.joints))
    bench.run(bench.arm.move_linear(routes[0][1]))


@pytest.mark.parametrize("model", ["ur5e", "fr3"])
def test_the_arm_gets_into_a_narrow_bin_and_out_again(tmp_path, model):
    bench = Workbench(tmp_path, cell_text(model))
    bench.world.put("bin", cup(0.125, 0.14, (0.45, -0.3, 0)))
    for target in (down(0.45, 0.1, 0.03), down(0.45, -0.3, 0.03), down(0.45, 0.1, 0.03)):
        bench.run(bench.arm.move_to(target))
        assert bench.arm.pose.distance_to(target)[0] < 5e-4


def test_a_held_ring_goes_over_a_peg_only_by_its_hole(tmp_path):
    bench = Workbench(tmp_path)
    ring, peg = trimesh.creation.torus(0.02, 0.005), trimesh.creation.cylinder(0.005, 0.2)
    bench.world.put("peg", Mesh(peg.vertices + np.array([0.58, -0.2, 0.1]), peg.faces))
    bench.world.put("ring", Mesh(ring.vertices + np.array([0.58, 0.1, 0.1]), ring.faces))
    grasp = down(0.5, 0.1, 0.1)
    routes = [[down(0.5, y, 0.24), down(0.5, y, 0.18)] for y in (-0.2, -0.195, -0.188)]
    reaches = bench.run(bench.arm.reachable(routes, holding=("ring", grasp)))
    assert list(map(bool, reaches)) == [True, True, False]
    assert reaches[2].reason == "the held ring would hit peg"
    bench.run(bench.arm.move_to(grasp))
    bench.world.attach("ring", "gripper", grasp)
    bench.run(bench.arm.move_to(routes[0][1]))
    with pytest.raises(Failure, match="held ring would hit peg"):
        bench.run(bench.arm.move_linear(down(0.5, 0, 0.18)))
    bench.world.release("gripper", bench.arm.pose)
    centre = bench.world.shapes["ring"].vertices.mean(axis=0)
    assert centre == pytest.approx((0.58, -0.2, 0.18), abs=1e-3)


def test_a_held_shape_is_corrected_by_attach_and_never_dropped_by_put(tmp_path):
    world, tool = Workbench(tmp_path).world, down(0.5, 0, 0.2)
    world.attach("part", "gripper", tool, np.array([[0.5, 0, 0.19]]))
    with pytest.raises(Failure, match="'part' is already held by gripper"):
        world.put("part", np.zeros((1, 3)))
    assert world.held_shape("gripper")[0] == pytest.approx((0, 0, 0.01))
    world.attach("part", "gripper", tool, np.array([[0.5, 0, 0.17]]))
    assert world.held_shape("gripper")[0] == pytest.approx((0, 0, 0.03))
    assert not world.shapes


def test_a_noisy_cloud_that_is_held_lifts_off_the_table_but_does_not_sink_into_it(tmp_path):
    bench, generator = Workbench(tmp_path), np.random.default_rng(0)
    bench.run(bench.arm.move_to(down(0.5, 0, 0.03)))
    bench.world.put("part", generator.uniform((0.48, -0.02, -0.002), (0.52, 0.02, 0.04), (3000, 3)))
    bench.world.put("next", generator.uniform((0.518, -0.02, 0), (0.55, 0.02, 0.04), (3000, 3)))
    bench.world.attach("part", "gripper", bench.arm.pose)
    with pytest.raises(Failure, match="held part would hit table"):
        bench.run(bench.arm.move_linear(down(0.5, 0, 0.023)))
    bench.run(bench.arm.move_linear(down(0.5, 0, 0.15)))
