import numpy as np
import pytest
import torch
from scipy.special import logit

from sapwood.core.geometry import Pose
from sapwood.perception.pose import beliefs
from sapwood.perception.pose.correspondences import consensus, pose_from_points
from sapwood.perception.pose.crops import FILL, SIDE, Crop, projected
from sapwood.perception.pose.networks import SIZES, Detector
from sapwood.perception.pose.subject import Subject
from sapwood.perception.scan import Intrinsics
from sapwood.perception.shapes.printed import carton_mesh

CAMERA = Intrinsics(256, 256, 300, 280, 120, 130)
POSES = [
    Pose.from_xyz_rpy((-0.08, 0.05, 0.9), (1, 0.5, -2)),
    Pose.from_xyz_rpy((0.1, 0.1, 1.0), (2, -0.4, 0.6)),
]


@pytest.fixture(scope="module")
def carton():
    return Subject.of(carton_mesh())


def test_maps_of_two_instances_decode_to_their_poses(carton):
    matrix = CAMERA.matrix
    drawn = [beliefs.Instance(projected(matrix, p.apply(carton.keypoints)), 65.0) for p in POSES]
    maps = beliefs.encode(drawn, 256)[0]
    maps[:9] = logit(maps[:9].clip(1e-6, 1 - 1e-6))
    found = sorted(beliefs.decode(maps, 0.1, 8), key=lambda one: one.keypoints[8, 0])
    for instance, truth in zip(found, POSES, strict=True):
        assert instance.span == pytest.approx(65, 1e-3)
        pose = pose_from_points(carton.keypoints, instance.keypoints, matrix)
        assert carton.distance(pose, truth, np.eye(4)[None]) < 0.005


def test_too_few_or_coincident_keypoints_give_no_pose(carton):
    pixels = np.full((9, 2), 50.0)
    assert pose_from_points(carton.keypoints, pixels, CAMERA.matrix) is None
    pixels[3:] = np.nan
    assert pose_from_points(carton.keypoints, pixels, CAMERA.matrix) is None


def test_nonsense_gives_no_pose_or_a_finite_one():
    rng, matrix, outcomes = np.random.default_rng(0), CAMERA.matrix, set()
    for _ in range(150):
        spread = 10.0 ** rng.integers(-6, 0, 3)
        points, pixels = rng.normal(size=(12, 3)) * spread + 0.1, rng.integers(0, 4, (12, 2)) * 4.0
        pose = pose_from_points(points, pixels, matrix)
        agreed = consensus(points, pixels, matrix)
        assert all(np.isfinite(p.matrix).all() for p in (pose, agreed and agreed[0]) if p)
        outcomes.add(pose is None)
    assert outcomes == {True, False}


def test_consensus_passes_over_wrong_pairs(carton):
    rng, matrix = np.random.default_rng(0), CAMERA.matrix
    points = rng.uniform(-0.1, 0.1, (100, 3))
    pixels = projected(matrix, POSES[0].apply(points))
    pixels[:35] += rng.uniform(15, 60, (35, 2))
    pose, share = consensus(points, pixels, matrix)
    assert share == 0.65
    assert carton.distance(pose, POSES[0]) < 1e-4


@pytest.mark.parametrize("pose", POSES)
def test_a_crop_has_the_object_upright_in_its_middle(carton, pose):
    crop = Crop.of_pose(pose, carton)
    ends = carton.centre + np.outer((0, 1), carton.long_axis) * 0.05
    in_image = projected(CAMERA.matrix, pose.apply(ends))
    middle, above = projected(np.linalg.inv(crop.image_from_crop(CAMERA)), in_image)
    assert middle == pytest.approx([(SIDE - 1) / 2] * 2)
    assert above[0] == pytest.approx(middle[0])
    assert above[1] < middle[1]
    spanned = 2 * carton.radius * crop.focal / np.linalg.norm(pose.apply(carton.centre))
    assert spanned == pytest.approx(FILL * SIDE)


@pytest.mark.parametrize("half", [20, 100])
def test_a_crop_is_cut_where_its_homography_says(half):
    ramp = np.dstack([*np.indices((256, 256))[::-1], np.zeros((256, 256))]).astype(np.uint8)
    crop = Crop.of_box((128 - half, 120 - half, 128 + half, 120 + half), CAMERA).rolled(0.3)
    inner = np.indices((40, 40))[::-1].reshape(2, -1).T + 28
    cut = crop.cut(ramp, CAMERA)[inner[:, 1], inner[:, 0], :2]
    assert np.abs((cut - projected(crop.image_from_crop(CAMERA), inner)).mean(axis=0)).max() < 0.2


def test_the_paper_size_is_the_published_network():
    with torch.device("meta"):
        detector = Detector(SIZES["paper"])
        stages = detector([torch.zeros(1, 3, 400, 400)])
    assert [maps.shape for maps in stages] == [(1, 26, 50, 50)] * 6
    assert sum(p.numel() for p in detector.parameters()) == pytest.approx(50.3e6, 0.01)
