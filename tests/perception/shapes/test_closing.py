import numpy as np
import pytest
import trimesh

from sapwood.drivers.sim.sources import mesh_shape
from sapwood.perception.mesh import Mesh
from sapwood.perception.shapes.closing import with_closed_base


def open_below():
    can = trimesh.creation.cylinder(0.03, 0.09)
    volume = can.volume
    can.update_faces(can.face_normals[:, 2] > -0.9)
    can.unmerge_vertices()
    return can, volume


def test_a_missing_base_is_closed_and_an_open_top_is_left():
    can, volume = open_below()
    mesh = Mesh(can.vertices, can.faces)
    closed = with_closed_base(mesh, np.array([0, 0, 1.0]))
    solid = trimesh.Trimesh(closed.vertices, closed.faces)
    assert solid.is_volume
    assert solid.volume == pytest.approx(volume)
    assert np.array_equal(with_closed_base(mesh, np.array([0, 0, -1.0])).faces, mesh.faces)


def test_a_scanned_can_is_one_solid_whichever_axis_is_up(tmp_path, monkeypatch):
    monkeypatch.setenv("SAPWOOD_CACHE", str(tmp_path))
    can, _ = open_below()
    can.apply_transform(trimesh.geometry.align_vectors((0, 0, 1), (0, 1, 0)))
    can.export(tmp_path / "can.stl")
    assert len(mesh_shape(tmp_path / "can.stl", 1.0, 3.0, "y").convex_parts) == 1
