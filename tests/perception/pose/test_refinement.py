from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from sapwood.core.geometry import Pose, rotation_from_rotvec
from sapwood.perception.pose.alignment import _slopes
from sapwood.perception.pose.estimate import TRUSTED, PoseEstimate
from sapwood.perception.pose.lightening import lighten
from sapwood.perception.pose.model import Look
from sapwood.perception.pose.refinement import Refiner
from sapwood.perception.pose.search import Search
from sapwood.perception.pose.sketching import Sketcher
from sapwood.perception.pose.subject import Subject
from sapwood.perception.pose.windows import Window
from sapwood.perception.rasteriser import Stage
from sapwood.perception.shapes.household import mug
from sapwood.perception.shapes.printed import carton_mesh
from sapwood.perception.shapes.surfaces import box_mesh, revolved_mesh
from support.posing import LENS, nudged, photograph, placed


@cache
def prepared(name):
    plain = mug(np.random.default_rng(0)).mesh.painted((190, 40, 40))
    subject = Subject.of(carton_mesh() if name == "carton" else plain)
    return subject, Refiner(subject), placed(subject.centre, (0.05, -0.03, 0.6))


def window(name, colour, look=None):
    subject, _, truth = prepared(name)
    return Window(colour, LENS, truth.apply(subject.centre), subject.radius, look)


def refined(name, colour, look=None):
    subject, refiner, truth = prepared(name)
    start = nudged(truth, subject.centre, (7, -6, 5), (0.008, -0.006, 0.04))
    search, seen = Search(subject, refiner), window(name, colour, look)
    fit = search.finish(seen, search.rough(seen, [start]))[0]
    return subject.distance(fit.pose, truth, subject.look_symmetries), fit.evidence.score


def rough_look(image, truth):
    """What a network gives: a coarse mask, and points of the object that are 3 mm off."""
    mask = cv2.resize(np.float32(image.labels == 0), (80, 60), interpolation=cv2.INTER_AREA)
    v, u = 8 * np.argwhere(mask > 0.99).T + 4
    rays = np.column_stack([(u - LENS.cx) / LENS.fx, (v - LENS.cy) / LENS.fy, np.ones(len(u))])
    points = truth.inverse().apply(rays * image.depth[v, u, None])
    points += np.random.default_rng(0).normal(0, 0.003, points.shape)
    eighth = np.array([[1, 0, -3.5], [0, 1, -3.5], [0, 0, 8]]) / 8
    return Look([], 1.0, np.column_stack([u, v]), points, mask, eighth)


def test_the_outline_is_exact_to_a_fraction_of_a_pixel():
    pose = Pose(np.array([0.0003, 0, 0.55]))
    sketch = Sketcher(box_mesh((0.1, 0.1, 0.1)), 1000).sketch(pose, LENS, 3)
    u, _, depth, outwards = sketch.outline[:, :4].T
    assert (outwards > 0.99).sum() > 30
    assert u[outwards > 0.99] + sketch.corner[0] == pytest.approx(
        319.5 + 615 * 0.0503 / 0.5, abs=0.02
    )
    assert depth == pytest.approx(0.5)


def test_the_slopes_are_the_derivatives_of_the_projection():
    line, centre = np.array([[400.0, 100, 0.7, 0.6, 0.8]]), np.array([0.05, -0.1, 0.75])
    point = np.array([(400 - 320) / 600, (100 - 240) / 500, 1]) * 0.7
    expected = []
    for motion in 1e-6 * np.eye(6):
        x, y, z = rotation_from_rotvec(motion[:3]) @ (point - centre) + centre + motion[3:]
        expected.append((0.6 * (600 * x / z - 80) + 0.8 * (500 * y / z + 140)) / 1e-6)
    found = _slopes(line, (600.0, 500.0, 320.0, 240.0), centre)[0]
    assert found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("name", ["carton", "mug"])
def test_a_rough_pose_is_refined_to_two_millimetres(name):
    subject, _, truth = prepared(name)
    error, score = refined(name, photograph((subject.mesh, truth)))
    assert error < 0.002
    assert score > 0.95


@pytest.mark.parametrize("name", ["carton", "mug"])
def test_a_poor_camera_a_shadow_and_an_occluder_do_not_spoil_it(name):
    subject, _, truth = prepared(name)
    board = box_mesh((0.2, 0.05, 0.01), (0.05, 0.025, 0.45)).painted((200, 190, 160))
    shares = photograph((subject.mesh, truth), (board, Pose())) / 255
    shares[:, :360] *= 0.55
    shares = (0.7 * shares + 0.3 * shares.mean(axis=2, keepdims=True)) ** 0.75 * (1.1, 1, 0.85)
    noisy = 255 * cv2.GaussianBlur(shares, (0, 0), 0.9) + np.random.default_rng(0).normal(
        0, 4, shares.shape
    )
    look = rough_look(Stage([subject.mesh, board]).render([truth, Pose()], LENS, Pose()), truth)
    error, score = refined(name, noisy.clip(0, 255).astype(np.uint8), look)
    assert error < 0.005
    assert score > TRUSTED


def test_the_same_shape_with_another_print_scores_low():
    subject, _, truth = prepared("carton")
    other = replace(subject.mesh, texture=subject.mesh.texture[::-1].copy())
    assert refined("carton", photograph((other, truth)))[1] < TRUSTED


@pytest.mark.parametrize(("name", "turn"), [("carton", (0, 0, np.pi)), ("mug", (0, 0, 2.0))])
def test_the_search_recovers_from_a_lookalike(name, turn):
    subject, refiner, truth = prepared(name)
    seen, search = window(name, photograph((subject.mesh, truth))), Search(subject, refiner)
    rough = search.rough(seen, [truth @ Pose(rotation=rotation_from_rotvec(turn))])
    assert subject.distance(rough[0].pose, truth, subject.look_symmetries) > 0.02
    best = search.finish(seen, rough)[0]
    assert subject.distance(best.pose, truth, subject.look_symmetries) < 0.002


def test_an_estimate_takes_the_twin_that_is_nearest_to_a_pose():
    half_turn = Pose(np.array([0.2, 0, 0]), rotation_from_rotvec((0, 0, np.pi)))
    pose, corners = Pose.from_xyz_rpy((1, 2, 3), (0.1, 0.2, 0.3)), np.tile([0.1, 0, 0], (8, 1))
    estimate = PoseEstimate(pose, 1.0, corners, np.array([np.eye(4), half_turn.matrix]))
    turned = estimate.placed(Pose(), 4.0).nearest_to(pose @ Pose.from_xyz_rpy(rpy=(0, 0, 2.5)))
    assert turned.pose.matrix == pytest.approx((pose @ half_turn).matrix)
    assert turned.centre == pytest.approx(estimate.centre)
    assert turned.stamp == turned.pose.stamp == 4


def test_a_thin_wall_keeps_its_two_sides_when_it_is_lightened():
    heights = np.linspace(0, 0.1, 60)
    wall = [*((0.04, z) for z in heights), *((0.039, z) for z in heights[::-1])]
    light = lighten(revolved_mesh(wall, 120), 3000)
    x, y, z = light.vertices.T
    radii = np.hypot(x, y)[z < 0.08]
    assert len(light.faces) <= 3000
    assert not ((radii > 0.0392) & (radii < 0.0397)).any()
