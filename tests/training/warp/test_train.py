import json

import numpy as np
import pytest
import trimesh

from sapwood.core.geometry import Pose
from sapwood.core.problems import InvalidInput
from sapwood.perception.warp.category import CATEGORY_MODELS, ROUND, load_model
from sapwood.perception.warp.fitting import fit_shape
from sapwood.training.warp.train import GENERATORS, train
from support.warping import seen, worst_gap


def export(path, category, seed, scale=1.0, rpy=(0, 0, 0), shift=(0, 0, 0)):
    mesh = GENERATORS[category](np.random.default_rng(seed)).mesh
    mesh = mesh.moved(Pose.from_xyz_rpy(shift, rpy))
    trimesh.Trimesh(mesh.vertices * scale, mesh.faces).export(path)


def fill(folder, category, count, **options):
    for i in range(count):
        export(folder / f"{i}.{('obj', 'stl', 'ply', 'glb')[i % 4]}", category, 300 + i, **options)


def problems(folder):
    with pytest.raises(InvalidInput) as caught:
        train(folder, folder / "model.safetensors")
    assert not (folder / "model.safetensors").exists()
    return {p.position.file.removeprefix(f"{folder}"): p.cause for p in caught.value.problems}


def test_ten_meshes_make_a_model_that_fits_an_unseen_one(tmp_path):
    fill(tmp_path, "mug", 9)
    export(tmp_path / "elsewhere.obj", "mug", 309, shift=(1, -2, 0.5))
    steps = []
    trained = train(tmp_path, tmp_path / "out/cup.safetensors", lambda *step: steps.append(step))
    assert steps[-1] == ("Warping", 10, 10, "")
    assert (trained.model.traits.turns, trained.model.traits.mirror) == (1, 0)
    assert max(trained.scores.reconstructed.values()) < 0.0015
    mesh, _, cloud = seen("mug", 13)
    fit = fit_shape(load_model(trained.path), cloud.points, cloud.viewpoints, support=0)
    assert worst_gap(fit.mesh, mesh) < 0.007


def test_too_few_meshes_are_named(tmp_path):
    fill(tmp_path, "mug", 2)
    assert "too few meshes: 2 (0.obj, 1.stl)" in problems(tmp_path)[""]
    assert "not a folder" in problems(tmp_path / "absent")[""]


def test_every_bad_mesh_is_named_at_once_and_no_good_one(tmp_path):
    fill(tmp_path, "mug", 8)
    export(tmp_path / "millimetres.obj", "mug", 1, scale=1000)
    export(tmp_path / "decimetres.obj", "mug", 2, scale=10)
    export(tmp_path / "lying.obj", "mug", 3, rpy=(np.pi / 2, 0, 0))
    export(tmp_path / "backwards.obj", "mug", 4, rpy=(0, 0, np.pi))
    export(tmp_path / "flipped.obj", "mug", 5, rpy=(np.pi, 0, 0))
    (tmp_path / "broken.stl").write_text("not a mesh")
    (tmp_path / "notes.txt").write_text("not meant as one")
    found = problems(tmp_path)
    assert found.pop("/broken.stl")
    assert all("units" in found.pop(f"/{name}.obj") for name in ("millimetres", "decimetres"))
    assert all("unaligned" in found.pop(f"/{n}.obj") for n in ("lying", "backwards", "flipped"))
    assert not found


def test_meshes_that_all_stand_along_y_are_refused(tmp_path):
    fill(tmp_path, "bottle", 5, rpy=(-np.pi / 2, 0, 0))
    assert "along y" in problems(tmp_path)[""]


def test_the_shipped_models_match_their_manifests_and_have_the_right_symmetry():
    turns = {"bottle": ROUND, "bowl": ROUND, "box": 2, "mug": 1, "rack": 1}
    assert {name: load_model(name).traits.turns for name in CATEGORY_MODELS.shipped()} == turns
    for name in turns:
        assert (
            json.loads((CATEGORY_MODELS.folder / f"{name}.json").read_text())["sha256"]
            == load_model(name).sha256
        )


def test_hidden_folders_are_passed_over_and_copies_do_not_count(tmp_path):
    for i in range(5):
        export(tmp_path / f"{i}.obj", "bottle", 300 + min(i, 2))
    (tmp_path / "folder.obj").mkdir()
    (tmp_path / ".trash").mkdir()
    (tmp_path / ".trash/old.obj").write_text("not a mesh")
    assert problems(tmp_path) == {"": "too few meshes differ: 3, as 3.obj, 4.obj repeat others"}
