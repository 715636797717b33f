import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from sapwood.perception.shapes import household

GENERATORS = [household.mug, household.rack, household.bowl, household.bottle, household.open_box]


def depth_in(parts, points):
    planes = (ConvexHull(part).equations for part in parts)
    return np.max([-(points @ p[:, :3].T + p[:, 3]).max(axis=1) for p in planes], axis=0)


@pytest.mark.parametrize("generate", GENERATORS)
@pytest.mark.parametrize("seed", range(4))
def test_the_mesh_is_closed_stands_on_zero_and_matches_its_parts(generate, seed):
    shape = generate(np.random.default_rng(seed))
    solid = trimesh.Trimesh(shape.mesh.vertices, shape.mesh.faces, process=False)
    assert solid.is_volume
    assert solid.bounds[0, 2] == pytest.approx(0)
    assert len(shape.convex_parts) <= 40
    assert depth_in(shape.convex_parts, shape.mesh.vertices).min() > -0.002


@pytest.mark.parametrize("seed", range(8))
def test_a_peg_can_pass_through_the_handle(seed):
    shape = household.mug(np.random.default_rng(seed))
    handle = np.vstack(shape.convex_parts[-7:]) * [1, 0, 1]
    room = np.random.default_rng(0).dirichlet(np.full(len(handle), 0.02), 500) @ handle
    assert depth_in(shape.convex_parts, room).min() < -0.007


def test_a_given_size_is_kept_and_leaves_the_other_draws_alone():
    drawn, given = (household.bowl(np.random.default_rng(1), **k) for k in ({}, {"height": 0.03}))
    assert given.mesh.vertices.max(axis=0) == pytest.approx([*drawn.mesh.vertices.max(0)[:2], 0.03])
