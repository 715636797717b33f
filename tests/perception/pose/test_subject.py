import numpy as np
import pytest
import trimesh

from sapwood.core.geometry import Pose
from sapwood.perception.mesh import Mesh, join_meshes
from sapwood.perception.pose.lightening import lighten
from sapwood.perception.pose.subject import Subject
from sapwood.perception.rasteriser import looking_at, render
from sapwood.perception.scan import Intrinsics
from sapwood.perception.shapes.printed import carton_mesh

ASKEW = Pose.from_xyz_rpy((0.3, -0.1, 0.2), (0.4, -0.7, 1.1))
SEEN = Pose.from_xyz_rpy((0.05, 0, 0.9), (1, 0.5, -2))


def mesh_of(solid):
    return Mesh(np.array(solid.vertices), np.array(solid.faces, np.int32))


def test_the_cuboid_is_tight_and_in_the_frame_of_the_mesh():
    subject = Subject.of(carton_mesh().moved(ASKEW))
    assert subject.sides == pytest.approx((0.18, 0.1, 0.06))
    assert subject.centre == pytest.approx(ASKEW.apply((0, 0, 0.09)))
    assert abs(subject.long_axis @ ASKEW.rotation[:, 2]) == pytest.approx(1)
    assert subject.diameter == pytest.approx(np.linalg.norm((0.18, 0.1, 0.06)))
    assert (len(subject.shape_symmetries), len(subject.look_symmetries)) == (4, 1)


@pytest.mark.parametrize(
    ("solid", "count"),
    [
        (trimesh.creation.box((0.1, 0.1, 0.1)), 24),
        (trimesh.creation.cylinder(0.04, 0.03, 6), 12),
        (trimesh.creation.cone(0.04, 0.1, 48), 180),
        (trimesh.creation.cylinder(0.03, 0.1, 48), 360),
    ],
)
def test_a_plain_solid_has_all_its_symmetries(solid, count):
    subject = Subject.of(mesh_of(solid).moved(ASKEW))
    assert len(subject.shape_symmetries) == len(subject.look_symmetries) == count
    twin = SEEN @ Pose.from_matrix(subject.look_symmetries[count // 3])
    assert subject.distance(twin, SEEN) < 1e-9
    assert subject.distance(twin, SEEN, np.eye(4)[None]) > 0.02
    assert subject.labelled(twin).distance_to(subject.labelled(SEEN))[1] < 0.04


def test_a_small_handle_breaks_a_symmetry():
    handle = mesh_of(trimesh.creation.box((0.03, 0.008, 0.02))).moved(Pose((0.05, 0, 0.02)))
    mug = join_meshes([mesh_of(trimesh.creation.cylinder(0.04, 0.09, 48)), handle])
    assert len(Subject.of(mug).shape_symmetries) == 1


def test_a_print_breaks_the_symmetry_of_the_look_alone():
    can = mesh_of(trimesh.creation.cylinder(0.03, 0.1, 48))
    red = np.interp(can.vertices[:, 0] + can.vertices[:, 2], (-0.03, 0.03), (0, 255))
    subject = Subject.of(Mesh(can.vertices, can.faces, np.outer(red, (1, 0, 0)).astype(np.uint8)))
    assert (len(subject.shape_symmetries), len(subject.look_symmetries)) == (360, 1)


def test_distance_is_the_mean_over_vertices():
    subject = Subject.of(carton_mesh())
    assert subject.distance(SEEN, SEEN.shifted((0.003, 0, 0.004))) == pytest.approx(0.005)


def test_a_dense_scan_is_lightened_and_keeps_its_print_across_a_seam():
    v, u = np.indices((121, 241)).reshape(2, -1) / [[120], [240]]
    around = 2 * np.pi * u
    vertices = np.column_stack([0.04 * np.cos(around), 0.04 * np.sin(around), 0.1 * v])
    first = (241 * np.arange(120)[:, None] + np.arange(240)).reshape(-1, 1, 1)
    faces = (first + np.array([(0, 1, 242), (0, 242, 241)])).reshape(-1, 3).astype(np.int32)
    wave = 127 + 120 * np.sin(np.indices((64, 64)).T * 6 * np.pi / 64)
    texture = np.dstack([wave, wave[::-1, :, 0]]).astype(np.uint8)
    dense = Mesh(vertices, faces, uv=np.column_stack([u, v]), texture=texture)
    light = lighten(dense, 4000)
    assert 2000 < len(light.faces) <= 4000
    view = Intrinsics(100, 100, 300, 300, 49.5, 49.5), looking_at((0.4, 0, 0.05), (0, 0, 0.05))
    before, after = (render([mesh], *view) for mesh in (dense, light))
    both = (before.labels == 0) & (after.labels == 0)
    assert both.sum() > 0.95 * (before.labels == 0).sum()
    assert np.quantile(np.abs(before.colour[both].astype(int) - after.colour[both]), 0.99) < 20
