import pickle

import mujoco
import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree

from sapwood.core.geometry import Pose, rotation_from_quaternion
from sapwood.drivers.motion.distance import BOX, CYLINDER
from sapwood.drivers.motion.kinematics import JOINT
from sapwood.drivers.motion.solids import Form, Solid, pack
from sapwood.drivers.motion.sphere_tree import sphere_tree
from sapwood.drivers.motion.sweep import PAIR, measure
from sapwood.perception.mesh import Mesh
from support.motion import Workbench, down


def gap(first, second, cap=0.3):
    solids, nodes = pack([Solid(form, 0, pose, "", "") for form, pose in (first, second)])
    gaps = np.array([cap])
    measure(np.zeros(0, JOINT), solids, nodes, np.array([(0, 1, 0)], PAIR), np.zeros(0), gaps)
    return gaps[0]


def random_pose(generator, spread):
    rotation = rotation_from_quaternion(generator.normal(size=4))
    return Pose(generator.uniform(-spread, spread, 3), rotation)


def random_primitive(generator):
    x, y, z = generator.uniform(0.005, 0.12, 3)
    return [
        (Form(BOX, (x, y, z)), f'type="box" size="{x} {y} {z}"'),
        (Form(CYLINDER, (x, x, z)), f'type="cylinder" size="{x} {z}"'),
        (Form(BOX, (0, 0, z), x), f'type="capsule" size="{x} {z}"'),
        (Form(BOX, padding=x), f'type="sphere" size="{x}"'),
    ][generator.integers(4)]


def test_primitives_agree_with_mujoco():
    generator, apart = np.random.default_rng(0), 0
    for _ in range(300):
        (a, a_xml), (b, b_xml) = random_primitive(generator), random_primitive(generator)
        pose = random_pose(generator, 0.18)
        where = [" ".join(map(str, values)) for values in (pose.position, pose.quaternion)]
        geoms = f'<geom {a_xml}/><geom {b_xml} pos="{where[0]}" quat="{where[1]}"/>'
        model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{geoms}</worldbody></mujoco>")
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        truth, found = (
            mujoco.mj_geomDistance(model, data, 0, 1, 0.3, None),
            gap((a, Pose()), (b, pose)),
        )
        if truth > 0:
            apart += 1
            assert found == pytest.approx(truth, abs=3e-4)
        else:
            assert found < 3e-4
    assert 100 < apart < 280


def test_meshes_that_are_not_convex_agree_with_brute_force():
    generator = np.random.default_rng(1)
    shapes = trimesh.creation.torus(0.05, 0.008), trimesh.creation.cylinder(0.006, 0.15, 12)
    forms = [Form.of_tree(sphere_tree(Mesh(np.array(s.vertices), s.faces))) for s in shapes]
    ring, peg = (trimesh.sample.sample_surface(s, 15_000, seed=0)[0] for s in shapes)
    nearest = cKDTree(ring)
    for _ in range(25):
        pose = random_pose(generator, 0.04)
        truth = nearest.query(pose.apply(peg[::3]))[0].min()
        assert gap((forms[0], Pose()), (forms[1], pose)) == pytest.approx(truth, abs=0.003)
    rod = Form(CYLINDER, (0.006, 0.006, 0.1))
    assert gap((forms[0], Pose()), (rod, Pose())) == pytest.approx(0.036, abs=0.0015)


def test_masks_find_the_robot_where_it_was_and_what_it_holds(tmp_path):
    bench = Workbench(tmp_path)
    bench.tick()
    then, before = bench.clock.stamp, bench.arm.pose
    bench.world.put("rod", before.apply(np.linspace((0, 0, 0), (0, 0, 0.1), 50)))
    bench.world.attach("rod", "gripper", before)
    bench.run(bench.arm.move_linear(down(0.5, -0.3, 0.3)))
    local = [(0, 0, -0.1), (0, 0, 0.08), (0.1, 0, 0.08)]
    points = np.concatenate([before.apply(local), bench.arm.pose.apply(local), [(1, 0, 0.005)]])
    mask = pickle.loads(pickle.dumps(bench.world.robot_mask(then)))
    assert np.flatnonzero(mask(points.astype(np.float32))).tolist() == [0, 1]
    assert np.flatnonzero(bench.world.robot_mask(bench.clock.stamp)(points)).tolist() == [3, 4]
    assert np.flatnonzero(bench.world.obstacle_mask()(points)).tolist() == [6]
