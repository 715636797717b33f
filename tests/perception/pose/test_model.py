import json

import numpy as np
import pytest
import torch

from sapwood.core.geometry import Pose
from sapwood.perception.pose import files, model
from sapwood.perception.pose.crops import projected
from sapwood.perception.pose.model import load_model
from sapwood.perception.rasteriser import render
from sapwood.perception.scan import Intrinsics
from sapwood.perception.shapes.printed import carton_mesh

CAMERA = Intrinsics(640, 480, 600, 600, 319.5, 239.5)
NEAR = Pose.from_xyz_rpy((0.1, 0.08, 0.6), (2, 0.3, 0.9))
AS_PRINTED = np.eye(4)[None]


def photo(*poses):
    drawn = render([carton_mesh().moved(pose) for pose in poses], CAMERA, Pose())
    return np.where(drawn.labels[..., None] < 0, np.uint8(150), drawn.colour), drawn.labels


def best_pose(carton, image, candidate):
    return carton.look(image, CAMERA, candidate.box).hypotheses[0].pose


@pytest.mark.parametrize("distance", [0.25, 0.6, 1.5])
def test_the_shipped_model_finds_the_carton(distance):
    carton, truth = load_model("carton"), Pose.from_xyz_rpy((0, 0.06, distance), (2, 0.3, 0.2))
    image, _ = photo(truth)
    pose = best_pose(carton, image, carton.detect(image, CAMERA)[0])
    assert carton.subject.distance(pose, truth, AS_PRINTED) < 0.08 * distance


def test_far_finds_it_at_four_metres():
    carton, truth = load_model("carton"), Pose.from_xyz_rpy((1, 0.3, 4), (1.7, 0.5, 0))
    image, _ = photo(truth)
    left, top, right, bottom = carton.detect(image, CAMERA, far=True)[0].box
    centre = projected(CAMERA.matrix, truth.apply(carton.subject.centre))
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx(centre, abs=4)
    assert right - left == pytest.approx(600 * carton.subject.diameter / 4, 0.3)


def test_two_instances_are_told_apart():
    carton, truths = load_model("carton"), [Pose.from_xyz_rpy((-0.2, 0, 0.8), (1, 2, 0)), NEAR]
    image, _ = photo(*truths)
    candidates = sorted(carton.detect(image, CAMERA)[:2], key=lambda candidate: candidate.box)
    for candidate, truth in zip(candidates, truths, strict=True):
        assert carton.subject.distance(best_pose(carton, image, candidate), truth) < 0.05


def test_a_look_tells_what_is_hidden_and_what_is_absent():
    carton, (image, labels) = load_model("carton"), photo(NEAR)
    pixels = np.argwhere(labels == 0)[:, ::-1].astype(float)
    edge = int(np.quantile(pixels[:, 0], 0.3))
    image[:, :edge] = (90, 110, 120)
    look = carton.look(image, CAMERA, NEAR)
    assert look.presence > 0.8
    assert look.visible(pixels[pixels[:, 0] < edge - 8]).mean() < 0.15
    assert look.visible(pixels[pixels[:, 0] > edge + 8]).mean() > 0.85
    misses = projected(CAMERA.matrix, NEAR.apply(look.coordinates)) - look.pixels
    assert np.median(np.linalg.norm(misses, axis=1)) < 10
    empty = carton.look(np.full_like(image, 150), CAMERA, NEAR)
    assert empty.presence < 0.2
    assert not empty.hypotheses


def test_a_processor_without_bfloat16_finds_the_same(monkeypatch):
    image, _ = photo(NEAR)
    usual = load_model("carton")
    monkeypatch.setattr(model, "quick_dtype", lambda _: torch.float32)
    plain = model._read(files.POSE_MODELS.find("carton"))
    poses = [one.look(image, CAMERA, NEAR).hypotheses[0].pose for one in (usual, plain)]
    assert usual.subject.distance(*poses) < 0.005


def test_the_manifest_and_the_mesh_are_those_of_the_shipped_model():
    path = files.POSE_MODELS.find("carton")
    assert (
        json.loads(path.with_suffix(".json").read_text())["sha256"]
        == files.POSE_MODELS.format.read(path)[2]
    )
    assert path.stat().st_size < 10**7
    assert np.array_equal(load_model("carton").subject.mesh.texture, carton_mesh().texture)


def test_bad_models_and_images_are_refused(tmp_path):
    with pytest.raises(ValueError, match="no pose model 'cartoon'\nUse carton"):
        load_model("cartoon")
    (cut := tmp_path / "cut.safetensors").write_bytes(
        files.POSE_MODELS.find("carton").read_bytes()[:9999]
    )
    with pytest.raises(ValueError, match="cannot be read as a pose model"):
        load_model(cut)
    with pytest.raises(ValueError, match="intrinsics call for"):
        load_model("carton").detect(np.zeros((240, 320, 3), np.uint8), CAMERA)
