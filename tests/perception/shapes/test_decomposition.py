import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from sapwood.perception.mesh import Mesh
from sapwood.perception.shapes import decomposition
from sapwood.perception.shapes.decomposition import convex_parts
from sapwood.perception.shapes.surfaces import box_mesh, sphere_mesh


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SAPWOOD_CACHE", str(tmp_path))


def solid_at(parts, point):
    return any((ConvexHull(part).equations @ (*point, 1)).max() < 0 for part in parts)


def test_a_ring_keeps_its_hole_and_is_cut_only_once_at_any_scale(monkeypatch):
    ring = trimesh.creation.torus(0.04, 0.01, 12, 6)
    parts = convex_parts(Mesh(ring.vertices, ring.faces))
    assert not solid_at(parts, (0.02, 0, 0))
    assert solid_at(parts, (0.038, 0.004, 0.001))
    monkeypatch.delattr(decomposition, "_decompose")
    doubled = convex_parts(Mesh(2 * ring.vertices, ring.faces))
    assert np.concatenate(doubled) == pytest.approx(2 * np.concatenate(parts))


@pytest.mark.parametrize(
    "mesh", [sphere_mesh(0.05), box_mesh((0.1, 0.1, 0))], ids=["ball", "sheet"]
)
def test_a_convex_mesh_is_one_solid_part(mesh):
    (part,) = convex_parts(mesh)
    assert solid_at([part], (0, 0, 0))
    assert np.ptp(part, axis=0) == pytest.approx(np.ptp(mesh.vertices, axis=0), abs=1.1e-3)
