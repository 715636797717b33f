import json
from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image

from sapwood.cli.main import execute
from sapwood.perception.mesh import Mesh
from sapwood.perception.pose import crops, files
from sapwood.perception.pose.correspondences import consensus
from sapwood.perception.pose.networks import SIZES, Networks
from sapwood.perception.pose.subject import Subject
from sapwood.perception.shapes.printed import carton_mesh
from sapwood.training import loop
from sapwood.training.pose import images
from sapwood.training.pose.lessons import Course, Lesson
from sapwood.training.pose.meshes import mesh_to_train_on
from sapwood.training.pose.train import Settings, train


@pytest.fixture(autouse=True)
def small_studio(monkeypatch):
    monkeypatch.setattr(images, "PICTURES", 2)
    monkeypatch.setattr(images, "STRANGERS", 6)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def write_obj(folder, scale=1.0, texture="print.png"):
    mesh, lines = carton_mesh(), ["mtllib box.mtl", "usemtl card"]
    lines += [f"v {x} {y} {z}" for x, y, z in mesh.vertices * scale]
    lines += [f"vt {u} {v}" for u, v in mesh.uv]
    lines += [f"f {a}/{a} {b}/{b} {c}/{c}" for a, b, c in mesh.faces + 1]
    (folder / "box.obj").write_text("\n".join(lines))
    (folder / "box.mtl").write_text("newmtl card\n" + (f"map_Kd {texture}\n" if texture else ""))
    Image.fromarray(mesh.texture).save(folder / "print.png")
    return folder / "box.obj"


@pytest.mark.parametrize(
    ("written", "spoil", "complaint"),
    [
        ({"texture": None}, None, "box.obj has no texture"),
        ({"texture": "lost.png"}, None, "box.obj needs lost.png"),
        ({}, lambda folder: (folder / "box.mtl").unlink(), "box.obj needs box.mtl"),
        ({}, lambda folder: (folder / "print.png").write_text("?"), "print.png cannot be read"),
        ({"scale": 1000}, None, "--scale 0.001"),
        ({"scale": 100}, None, "--scale 0.01"),
    ],
)
def test_a_bad_mesh_is_reported_before_training(tmp_path, capsys, written, spoil, complaint):
    mesh = write_obj(tmp_path, **written)
    if spoil:
        spoil(tmp_path)
    assert execute(["train", "pose", str(mesh), "--out", str(tmp_path / "out")]) == 2
    assert complaint in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["-s 1 1 1 print.png", "C:\\scans\\print.png", "print.png \r"])
def test_a_texture_is_found_however_it_is_named(tmp_path, name):
    mesh, library = write_obj(tmp_path, texture=name), tmp_path / "box.mtl"
    library.write_text(library.read_text(), "utf-8-sig")
    assert np.array_equal(mesh_to_train_on(mesh).texture, carton_mesh().texture)


def test_a_plain_part_can_be_painted(tmp_path):
    trimesh.creation.box((40, 50, 60)).export(tmp_path / "part.stl")
    mesh = mesh_to_train_on(tmp_path / "part.stl", 0.001, "#c03020")
    assert np.unique(mesh.colours, axis=0).tolist() == [[0xC0, 0x30, 0x20]]


def test_the_labels_of_crops_are_a_pose_of_the_object():
    subject = Subject.of(carton_mesh())
    studio, agreed = images.Studio(subject, np.random.default_rng(0)), []
    middles = (np.indices((24, 24))[::-1].reshape(2, -1).T + 0.5) * crops.STRIDE - 0.5
    for _ in range(15):
        _, shares, points, upright = studio.crop_sample()
        known = np.isfinite(points[:, 0])
        assert known.any() == (upright != 0)
        assert (shares.ravel()[known] >= 0.29).all()
        if upright == 1:
            matrix = crops.Crop(np.eye(3), 300.0).matrix
            pose, share = consensus(points[known].astype(float), middles[known], matrix)
            agreed.append(share)
            assert (pose.rotation @ subject.long_axis)[1] < 0.1
    assert np.median(agreed) > 0.95


def test_a_round_object_is_labelled_from_one_side():
    can = trimesh.creation.cylinder(0.03, 0.1, 48)
    subject = Subject.of(Mesh(np.array(can.vertices), np.array(can.faces, np.int32)))
    studio = images.Studio(subject, np.random.default_rng(0))
    points = np.vstack([studio.crop_sample()[2] for _ in range(20)]).astype(float)
    wall = points[np.abs(points[:, 2]) < 0.7, :2]
    assert np.linalg.norm(wall.mean(axis=0)) > 0.7 * 0.03 / subject.radius


def test_an_interrupted_run_resumes_to_the_same_model(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_EVERY", 0)
    settings, told = Settings(write_obj(tmp_path, 1000), 0.001, steps=4, trials=1), []

    def interrupt(part, done, *_):
        if (part, done) == ("reader", 2):
            raise KeyboardInterrupt

    whole = train(tmp_path / "whole", settings, jobs=1)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", settings, jobs=1, progress=interrupt)
    resumed = train(tmp_path / "broken", settings, jobs=1, progress=lambda *a: told.append(a[:2]))
    assert told == [("reader images", 24), ("reader", 3)]
    assert resumed.path.read_bytes() == whole.path.read_bytes()
    written = sorted(path.name for path in resumed.path.parent.iterdir())
    assert written == ["box.json", "box.safetensors", "box.samples.png"]
    command = json.loads(resumed.manifest.read_text())["command"]
    assert command == "sapwood train pose box.obj --scale 0.001 --steps 4 --trials 1"
    before, after = (files.read_model(p) for p in (files.POSE_MODELS.find("carton"), resumed.path))
    assert after.subject.diameter == pytest.approx(before.subject.diameter)
    for name, same in (("trunk.conv1.weight", True), ("reader.fine.weight", False)):
        assert np.array_equal(before.weights[name], after.weights[name]) == same


def test_every_layer_of_the_papers_design_learns(tmp_path):
    torch.manual_seed(0)
    networks = Networks(replace(SIZES["paper"], width=8))
    course = Course(Subject.of(carton_mesh()), "detector", 1, 0, 1)
    Lesson(networks, course, lambda *_: None)(np.random.default_rng(0)).backward()
    assert all(weights.grad.abs().max() > 0 for weights in networks.detector.parameters())


def test_some_instances_overflow_their_scene_and_keep_their_true_size():
    studio = images.Studio(Subject.of(carton_mesh()), np.random.default_rng(0))
    instances = [instance for _ in range(25) for instance in studio.scene()[1]]
    large = [one for one in instances if one.span > 1.3 * images.SCENE]
    assert large
    for one in large:
        reach = np.linalg.norm(one.keypoints[:8] - one.keypoints[8], axis=1).max()
        assert 2 * reach == pytest.approx(one.span, rel=0.2)


def test_all_that_a_lesson_trains_is_on_the_networks_device():
    networks = Networks(SIZES["compact"]).to("meta")
    lesson = Lesson(networks, Course(None, "detector", 1, 0, 1), lambda *_: None)
    assert {weights.device.type for weights in lesson.parameters()} == {"meta"}
