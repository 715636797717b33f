import numpy as np
import pytest
import trimesh

from sapwood.core.geometry import Pose
from sapwood.perception.mesh import Mesh
from sapwood.perception.shapes import soft
from sapwood.perception.shapes.soft_mesh import soften


def mesh_of(solid):
    return Mesh(np.array(solid.vertices), np.array(solid.faces, np.int32))


@pytest.mark.parametrize("name", soft.SOFT_SHAPES)
@pytest.mark.parametrize("seed", range(4))
def test_the_tetrahedra_fill_a_closed_surface(name, seed):
    shape = soft.SOFT_SHAPES[name](np.random.default_rng(seed))
    volumes = shape.volumes(shape.nodes)
    surface = trimesh.Trimesh(shape.mesh.vertices, shape.mesh.faces, process=False)
    assert volumes.min() > 0.005 * volumes.mean()
    assert surface.is_watertight
    assert surface.is_winding_consistent
    assert surface.volume == pytest.approx(volumes.sum())
    assert shape.nodes[:, 2].min() == 0
    pins = shape.nodes[shape.end()]
    assert pins[:, 0].max() < 0
    assert np.linalg.matrix_rank(pins - pins[0], tol=1e-6) >= 2


@pytest.mark.parametrize(
    ("name", "sizes", "volume"),
    [
        ("box", {"width": 0.1, "height": 0.05}, 0.3 * 0.1 * 0.05),
        ("cylinder", {"radius": 0.04}, 0.3 * np.pi * 0.04**2),
        ("hemi_ellipsoid", {"width": 0.1, "height": 0.05}, 2 / 3 * np.pi * 0.15 * 0.05 * 0.05),
        ("tube", {"radius": 0.02, "wall": 0.005}, 0.3 * np.pi * (0.02**2 - 0.015**2)),
    ],
)
def test_a_shape_has_the_volume_of_its_sizes(name, sizes, volume):
    shape = soft.SOFT_SHAPES[name](np.random.default_rng(0), length=0.3, **sizes)
    assert shape.volumes(shape.nodes).sum() == pytest.approx(volume, rel=0.11)


def test_a_softened_mesh_keeps_its_hole_and_follows_its_nodes():
    ring = trimesh.creation.torus(0.1, 0.03)
    shape = soften(mesh_of(ring))
    assert shape.volumes(shape.nodes).sum() == pytest.approx(ring.volume, rel=0.4)
    assert np.linalg.norm(shape.nodes[:, :2], axis=1).min() > 0.03
    pose = Pose.from_xyz_rpy((1, 2, 3), (0.3, 0.2, 0.1))
    carried = shape.surface(pose.apply(shape.nodes)).vertices
    np.testing.assert_allclose(carried, pose.apply(ring.vertices), atol=1e-9)


def test_a_mesh_of_few_faces_bends_with_its_nodes():
    shape = soften(mesh_of(trimesh.creation.box((0.2, 0.06, 0.04))).painted((200, 250, 9)))
    assert trimesh.Trimesh(shape.mesh.vertices, shape.mesh.faces).is_watertight
    assert (shape.mesh.colours == (200, 250, 9)).all()
    arch = shape.surface(shape.nodes + np.outer(0.05 - 5 * shape.nodes[:, 0] ** 2, (0, 0, 1)))
    assert arch.vertices[:, 2].max() == pytest.approx(0.07, abs=0.001)


def test_meshes_that_cannot_be_filled_are_refused():
    ball = mesh_of(trimesh.creation.icosphere(2, 0.05))
    upper = ball.faces[ball.vertices[ball.faces, 2].min(axis=1) > -0.01]
    with pytest.raises(ValueError, match="not closed"):
        soften(Mesh(ball.vertices, upper))
    with pytest.raises(ValueError, match="flat"):
        soften(Mesh(ball.vertices * (1, 1, 0), ball.faces))
    with pytest.raises(ValueError, match="too many cells"):
        soften(ball, spacing=0.0005)
