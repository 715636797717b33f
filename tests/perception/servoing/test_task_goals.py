"""Goals from a plane, a curve and a cylinder, and their measures, with no simulator."""

from dataclasses import replace

import numpy as np
import pytest

from sapwood.core.errors import Failure
from sapwood.core.geometry import Pose
from sapwood.perception.cloud import Surface
from sapwood.perception.servoing.curve_goal import backbone, curve_goals
from sapwood.perception.servoing.curves import frechet_distance, lengths_along, smoothed, split
from sapwood.perception.servoing.cylinder_goal import cylinder_goal, seen_coverage
from sapwood.perception.servoing.cylinders import Cylinder, coverage, fit_cylinder
from sapwood.perception.servoing.finishing import clamped
from sapwood.perception.servoing.lattice import side_nearest
from sapwood.perception.servoing.plane_goal import CLEAR, plane_goal
from sapwood.perception.servoing.tracking import model_body
from support.soft import EYES, slab, slab_cloud

X, Y, Z = np.eye(3)
ARCH = np.array([(0, 0, 0.02), (0.1, 0.04, 0.06), (0.21, 0.07, 0.09), (0.42, 0, 0.02)])


@pytest.fixture(scope="module")
def flap():
    return slab(length=0.22, width=0.12, height=0.013)


@pytest.fixture(scope="module")
def sheet():
    return model_body(slab_cloud(0.32, 0.12, 0.013), EYES, Surface())


@pytest.fixture(scope="module")
def tubes():
    bodies = []
    for start, yaw in ((0, 1.0), (0.42, np.pi - 1)):
        pose = Pose.from_xyz_rpy((start, 0, 0), (0, 0, yaw))
        body = model_body(pose.apply(slab_cloud(0.23, 0.04, 0.04)), EYES, Surface())
        bodies.append(clamped(body, side_nearest(body.lattice, pose.position)))
    return bodies


def refusal(function, *args):
    with pytest.raises(Failure) as caught:
        function(*args)
    return caught.value.code, str(caught.value)


def rod(centre=(0.16, 0.2, 0.28), axis=Y, radius=0.022):
    return Cylinder(np.array(centre), axis, radius, 0.1)


@pytest.mark.parametrize("normal", [(-1, 0, 0), (-1, 0.5, 0.5), (-1, -0.5, -0.5)])
def test_a_folded_flap_is_past_the_plane_and_still_clamped(flap, normal):
    goal = plane_goal(flap, 0.13 * X, np.array(normal, float))
    folded = goal.place(flap.nodes)
    assert goal.error(flap.skin) > 0.07
    assert goal.heights(folded).min() > CLEAR - 0.002
    assert goal.error(flap.skin.at(folded)) < 0.004
    pinned = flap.lattice.pinned
    assert folded[pinned] == pytest.approx(flap.nodes[pinned])


def test_one_point_on_the_wrong_side_is_an_error(flap):
    goal, points = plane_goal(flap, 0.3 * X, -X), flap.skin.points.copy()
    assert goal.error(flap.skin) == 0
    points[7, 0] = 0.301
    assert goal.error(replace(flap.skin, points=points)) == pytest.approx(CLEAR + 0.001)


@pytest.mark.parametrize(
    ("point", "normal", "code"),
    [
        (0.1 * X, X, "impassable_plane"),
        (0.1 * Z, Z, "impassable_plane"),
        (0.01 * X, -X, "impassable_plane"),
        (130 * X, -X, "goal_units"),
        (13 * X, -X, "goal_units"),
    ],
)
def test_bad_planes_are_refused(flap, point, normal, code):
    assert refusal(plane_goal, flap, point, normal)[0] == code


def test_a_loose_sheet_cannot_be_retracted(sheet):
    assert refusal(plane_goal, sheet, 0.1 * X, -X)[0] == "no_clamp"


def test_tubes_on_a_curve_meet_and_keep_their_thickness(tubes):
    goals = curve_goals(*tubes, ARCH)
    first, second = (goal.place(np.array(backbone(goal.body))) for goal in goals)
    assert first[1] == pytest.approx(second[1])
    assert [*first[0], *second[0]] == pytest.approx([*ARCH[0], *ARCH[-1]])
    tip = backbone(tubes[0])[1]
    rim = goals[0].place(tip[None] + 0.02 * Z)[0] - first[1]
    assert np.linalg.norm(rim) == pytest.approx(0.02, abs=1e-3)
    assert abs(rim @ np.diff(goals[0].curve[-2:], axis=0)[0]) < 1e-5


@pytest.mark.parametrize(
    ("curve", "code", "words"),
    [
        (ARCH * (1, 4, 1), "bad_curve", "longer"),
        (ARCH * (1, 1, -1) + 0.04 * Z, "bad_curve", "under the table"),
        (ARCH[[0, 0]], "bad_curve", "no length"),
        (ARCH + 0.2 * Y, "goal_far", "from the clamp"),
        (1000 * ARCH, "goal_units", "metres"),
    ],
)
def test_bad_curves_are_refused(tubes, curve, code, words):
    found, reason = refusal(curve_goals, *tubes, curve)
    assert found == code
    assert words in reason


def test_one_tube_is_not_two(tubes):
    assert refusal(curve_goals, tubes[0], tubes[0], ARCH)[0] == "not_seen"


def test_a_curve_splits_by_length_whatever_points_are_repeated():
    near, far = split(smoothed(ARCH[[0, 1, 1, 2, 3]]), 0.25)
    assert near[-1] == pytest.approx(far[-1])
    assert lengths_along(far)[-1] == pytest.approx(3 * lengths_along(near)[-1], rel=1e-3)


def test_frechet_distance_minds_the_order_of_points():
    line = np.outer(np.linspace(0, 1, 21), X)
    assert frechet_distance(line, line + 0.1 * Y) == pytest.approx(0.1)
    assert frechet_distance(line, line[::-1]) == pytest.approx(1)
    assert frechet_distance(line, np.vstack([line, line[::-1], line])) == pytest.approx(0.5)


def test_coverage_is_the_angle_and_the_length_that_a_surface_spans():
    def roof(height, end):
        corners = np.array([(-0.1, -1, height), (0.1, -1, height), (0.1, end, height)])
        return np.array([corners, [corners[0], corners[2], (-0.1, end, height)]])

    tube = rod((0, 0, 0))
    assert coverage(tube, roof(0.1, 1)) == pytest.approx(0.25, abs=0.01)
    assert coverage(tube, roof(0.1, 0)) == pytest.approx(0.125, abs=0.01)
    assert coverage(tube, roof(0.1, -0.5)) == 0
    assert coverage(rod((0, 0, 0), radius=0.2), roof(0.1, 1)) == 0


def test_a_cylinder_is_fitted_to_half_of_its_side():
    pose, rng = Pose.from_xyz_rpy((0.5, 0.1, 0.3), (1.4, 0, 0.3)), np.random.default_rng(0)
    angles, along = rng.uniform((0, -0.055), (3.5, 0.055), (1500, 2)).T
    points = pose.apply(np.column_stack([0.022 * np.cos(angles), 0.022 * np.sin(angles), along]))
    found = fit_cylinder(points + rng.normal(0, 0.0007, points.shape))
    assert found.centre == pytest.approx(pose.position, abs=0.002)
    assert abs(found.axis @ pose.rotation[:, 2]) > 0.999
    assert (found.radius, found.length) == pytest.approx((0.022, 0.11), rel=0.06)
    assert refusal(fit_cylinder, slab_cloud(0.12, 0.08, 0.01))[0] == "not_seen"


def test_a_closed_loop_covers_its_cylinder_and_keeps_its_length(sheet):
    def placed(curl):
        return replace(sheet, nodes=cylinder_goal(sheet, rod(), curl).place(sheet.nodes))

    assert seen_coverage(sheet, rod()) == 0
    assert 0.4 < seen_coverage(placed(0), rod()) < 0.5
    assert seen_coverage(placed(1), rod()) > 0.98
    ends = sheet.lattice.edges.T
    before, after = (
        np.linalg.norm(np.subtract(*b.nodes[ends]), axis=1) for b in (sheet, placed(1))
    )
    assert np.quantile(after / before, 0.98) < 1.25


@pytest.mark.parametrize(
    ("cylinder", "code", "words"),
    [
        (rod((0.16, 0.9, 0.28)), "goal_far", "far from"),
        (rod(axis=Z), "bad_cylinder", "slopes"),
        (rod(radius=0.06), "bad_cylinder", "too short"),
        (rod((0.16, 0.2, 0.1)), "bad_cylinder", "too low"),
    ],
)
def test_bad_cylinders_are_refused(sheet, cylinder, code, words):
    found, reason = refusal(cylinder_goal, sheet, cylinder)
    assert found == code
    assert words in reason
