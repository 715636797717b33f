import mujoco
import numpy as np
import pytest
import trimesh
from scipy.spatial import Delaunay

from sapwood.core.geometry import Pose
from sapwood.perception.mesh import Mesh
from sapwood.perception.shapes.articulated.catalogue import CATEGORIES, generate_furniture
from sapwood.perception.shapes.articulated.physics import furniture_spec
from sapwood.perception.shapes.pieces import convex_pieces


def piece(category, seed=0, **settings):
    return generate_furniture(category, np.random.default_rng(seed), **settings)


@pytest.mark.parametrize("category", CATEGORIES)
def test_every_handle_is_on_its_part_and_fits_a_gripper(category):
    for seed in range(25):
        furniture = piece(category, seed)
        meshes = furniture.meshes()
        for index, part in enumerate(furniture.parts):
            grip, panel = part.handle.grip, meshes[1 + 2 * index].vertices
            outward = grip.rotation[:, 2]
            assert 0.006 < part.handle.thickness < 0.05
            assert part.opening_direction(grip.position) @ outward > 0.5
            own = meshes[2 + 2 * index].vertices
            sideways = np.abs(outward) < 0.5
            assert (own.min(axis=0) > panel.min(axis=0) - 0.003)[sideways].all()
            assert (own.max(axis=0) < panel.max(axis=0) + 0.003)[sideways].all()
            assert (own @ outward).min() < (panel @ outward).max()


@pytest.mark.parametrize("category", CATEGORIES)
def test_the_physics_moves_parts_as_the_description_does(category):
    furniture = piece(category, 3, open=0.7)
    model = furniture_spec(furniture).compile()
    data = mujoco.MjData(model)
    data.qpos = furniture.start
    mujoco.mj_forward(model, data)
    assert data.ncon == 0
    for part, pose in zip(furniture.parts, furniture.poses()[1::2], strict=True):
        body = data.body(part.name)
        assert Pose(body.xpos, body.xmat.reshape(3, 3)).matrix == pytest.approx(pose.matrix)


@pytest.mark.parametrize(("newtons", "moves"), [(4.5, False), (5.5, True)])
def test_resistance_is_the_force_at_the_free_edge(newtons, moves):
    furniture = piece("microwave", resistance=5.0)
    model = furniture_spec(furniture).compile()
    data = mujoco.MjData(model)
    data.qfrc_applied = newtons * furniture.parts[0].lever
    mujoco.mj_step(model, data, 1000)
    assert data.qpos[0] > 0.05 if moves else data.qpos[0] < 0.001


@pytest.mark.parametrize(
    ("hinge", "edge"),
    [("left", (0, 1, 0)), ("right", (0, -1, 0)), ("top", (0, 0, 1)), ("bottom", (0, 0, -1))],
)
def test_the_hinge_is_on_the_named_side(hinge, edge):
    (door,) = piece("cabinet", parts=1, hinge=hinge, length=0.4, width=0.5, height=0.5).parts
    assert (door.anchor - door.handle.grip.position) @ edge > 0.2
    assert door.anchor[0] == pytest.approx(-0.2)


def test_a_handle_that_is_one_surface_with_its_door_keeps_its_gap():
    filled = np.zeros((9, 42, 42), bool)
    filled[1:3, 1:41, 1:41] = True
    filled[3:7, 36, [15, 25]] = filled[7, 36, 15:26] = True
    cubes = trimesh.voxel.ops.multibox(np.argwhere(filled) * 0.01, 0.01)
    cubes.merge_vertices()
    # A face that lies between two cubes is inside.
    spots = np.rint(cubes.triangles_center * 100 + cubes.face_normals / 2).astype(int)
    skin = Mesh(cubes.vertices, cubes.faces[~filled[tuple(spots.T)]].astype(np.int32))
    hulls = [Delaunay(points, qhull_options="QJ") for points in convex_pieces(skin)]

    def solid(*point):
        return any(hull.find_simplex(point) >= 0 for hull in hulls)

    assert solid(0.07, 0.36, 0.2)
    assert solid(0.015, 0.2, 0.2)
    assert not solid(0.045, 0.36, 0.2)
    assert not solid(0.06, 0.345, 0.2)
