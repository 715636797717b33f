import numpy as np
import pytest
import trimesh
from PIL import Image

from sapwood.perception import mesh_files
from sapwood.perception.mesh_files import read_mesh


@pytest.mark.parametrize("suffix", ["obj", "STL", "ply", "glb"])
def test_every_format_gives_the_same_solid(tmp_path, suffix):
    trimesh.creation.box((4, 9, 3)).export(path := tmp_path / f"pièce.{suffix}")
    mesh = read_mesh(path, 0.01)
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).volume == pytest.approx(108e-6)


@pytest.mark.parametrize("suffix", ["obj", "glb"])
def test_a_texture_is_kept(tmp_path, suffix):
    box = trimesh.creation.box((0.1, 0.1, 0.1))
    image = Image.new("RGB", (8, 8), (10, 200, 30))
    box.visual = trimesh.visual.TextureVisuals(uv=box.vertices[:, :2] + 0.5, image=image)
    box.export(path := tmp_path / f"box.{suffix}")
    mesh = read_mesh(path)
    assert (mesh.texture == (10, 200, 30)).all()
    assert mesh.uv == pytest.approx(mesh.vertices[:, :2] + 0.5)


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    text = "v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\nv 0 0 0.1\n# pièce\nf 1 2 3\nf 1 2 4\n"
    (tmp_path / "clean.obj").write_text(text, encoding="utf-8")
    (tmp_path / "windows.obj").write_text(text, encoding="utf-8-sig", newline="\r\n")
    clean, windows = (read_mesh(tmp_path / f"{name}.obj") for name in ("clean", "windows"))
    assert np.array_equal(clean.vertices[clean.faces], windows.vertices[windows.faces])


def test_an_accent_in_a_ply_s_header_does_no_harm(tmp_path):
    clean = trimesh.creation.box((0.1, 0.1, 0.1)).export(file_type="ply")
    (tmp_path / "a.ply").write_bytes(clean.replace(b"comment", "comment pièce".encode("cp1252")))
    assert len(read_mesh(tmp_path / "a.ply").faces) == 12


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.ply", "", "is empty"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0", "no triangles"),
        ("a.glb", "not a mesh", "cannot be read"),
        ("a.step", "", "supported mesh format"),
        ("a.obj", "v 0 0 nan\nv 1 0 0\nv 0 1 0\nf 1 2 3", "NaN"),
        ("a.obj", "v 0 0 0\nv 120 0 0\nv 0 80 0\nf 1 2 3", r"(?s)implausibly large.*scale: 0\.001"),
        ("a.obj", "v 0 0 0\nv 12 0 0\nv 0 8 0\nf 1 2 3", r"scale: 0\.01`"),
        ("a.obj", "v 0 0 0\nv 1e-4 0 0\nv 0 1e-4 0\nf 1 2 3", "(?s)implausibly small.*scale: 1000"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\n" + "f 1 2 3\n" * 3, "the limit is 2"),
    ],
)
def test_a_bad_mesh_is_refused_with_its_cause(tmp_path, monkeypatch, name, text, words):
    monkeypatch.setattr(mesh_files, "MAX_TRIANGLES", 2)
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=words):
        read_mesh(tmp_path / name)
