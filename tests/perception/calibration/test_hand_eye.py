import math
from dataclasses import astuple, replace

import cv2
import numpy as np
import pytest

from sapwood.core.errors import Failure
from sapwood.core.geometry import Pose
from sapwood.perception.calibration.board import find_board, picture
from sapwood.perception.calibration.hand_eye import solve_hand_eye
from sapwood.perception.calibration.sighting import Sighting
from sapwood.perception.scan import Intrinsics

LENS = Intrinsics(640, 480, 600, 600, 319.5, 239.5)
CAMERA = Pose.from_xyz_rpy((0.03, -0.07, 0.02), (0.2, -0.1, 2.5))
BOARD = Pose.from_xyz_rpy((0.5, 0.1, 0), (math.pi, 0, 0.3))
CORNERS = np.array([(x, y, 0) for x in np.arange(-3.5, 4) for y in range(-2, 3)]) * 0.028


def views(count=14, tilt=(0.4, 0.4, 0.4), scale=1.0, noise=0.2):
    rng, found = np.random.default_rng(0), []
    for _ in range(count):
        seen = Pose.from_xyz_rpy(rng.normal((0, 0, 0.4), 0.03), rng.uniform(-1, 1, 3) * tilt)
        points = seen.apply(CORNERS * scale)
        pixels = (
            points[:, :2] / points[:, 2:] * 600 + (319.5, 239.5) + rng.normal(0, noise, (40, 2))
        )
        found.append(Sighting(CORNERS, pixels, LENS, seen, BOARD @ (CAMERA @ seen).inverse()))
    return found


def test_the_camera_is_found_and_the_residual_is_the_noise():
    found = solve_hand_eye(views())
    distance, angle = found.pose.distance_to(CAMERA)
    assert distance < 3 * found.position_error < 0.003
    assert angle < 3 * found.angle_error < math.radians(0.3)
    assert found.residual == pytest.approx(0.2 * math.sqrt(2), rel=0.1)


@pytest.mark.parametrize("zoom", [1, 2.3])
def test_an_ordinary_arm_and_lens_are_accepted_at_any_resolution(zoom):
    rng, lens = np.random.default_rng(1), Intrinsics(*(zoom * np.array(astuple(LENS))))
    lens = replace(lens, fx=lens.fx * 1.01, fy=lens.fy * 1.01)

    def flawed(view):
        error = Pose.from_xyz_rpy(rng.normal(0, 0.0004, 3), rng.normal(0, 0.0007, 3))
        arm = view.holder_from_mount @ error
        return replace(view, holder_from_mount=arm, intrinsics=lens, pixels=zoom * view.pixels)

    distance, angle = solve_hand_eye([flawed(view) for view in views()]).pose.distance_to(CAMERA)
    assert distance < 0.002
    assert angle < math.radians(0.3)


def test_a_small_blurred_board_is_read():
    sheet = np.pad(picture(100), ((500, 500), (600, 600)), constant_values=255)
    grey = cv2.GaussianBlur(
        cv2.resize(sheet, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA), (0, 0), 1.0
    )
    grey = 40 + 0.6 * grey + np.random.default_rng(0).normal(0, 4, grey.shape)
    assert len(find_board(np.dstack([grey.astype(np.uint8)] * 3), LENS).pixels) > 30


def slipped():
    shifted = [
        replace(v, holder_from_mount=v.holder_from_mount.shifted((0.01, 0, 0))) for v in views()
    ]
    return views()[:7] + shifted[7:]


@pytest.mark.parametrize(
    ("given", "code", "words"),
    [
        (views(count=4), "undetermined", "at least 6"),
        (views(tilt=(0, 0, 0)), "undetermined", "one axis"),
        (views(tilt=(0.01, 0.01, 1)), "undetermined", "one axis"),
        (views(count=6, tilt=(0.16, 0.16, 0.16), noise=1.8), "undetermined", "doubt"),
        (views(scale=0.96), "inconsistent", r"9[56]\.\d%"),
        (slipped(), "inconsistent", "move"),
    ],
)
def test_views_that_cannot_be_trusted_are_refused(given, code, words):
    with pytest.raises(Failure, match=words) as refusal:
        solve_hand_eye(given)
    assert refusal.value.code == code


def test_an_image_without_the_board_is_a_failure():
    noise = np.random.default_rng(0).integers(0, 255, (480, 640, 3), np.uint8)
    with pytest.raises(Failure, match="0 corners"):
        find_board(noise, LENS)
