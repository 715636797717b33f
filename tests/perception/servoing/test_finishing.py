from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from sapwood.core.errors import Failure
from sapwood.core.geometry import Pose, rotation_from_rpy
from sapwood.perception.servoing.body import Pulls, ShapeGoal
from sapwood.perception.servoing.elasticity import Elastic
from sapwood.perception.servoing.finishing import fit_grips, refine
from sapwood.perception.servoing.goal_checks import require_same_size
from sapwood.perception.servoing.hands import clearances
from sapwood.perception.servoing.lattice import side_nearest, sides_that_stay
from sapwood.perception.servoing.matching import CloudGoal, surface_of
from sapwood.perception.servoing.planning import Planner
from sapwood.perception.servoing.strain import most_strain
from support.soft import EYES, grip_at, slab, slab_cloud


@pytest.fixture(scope="module")
def bent():
    body, grip = slab(), grip_at(0.18, 0.02)
    turn = rotation_from_rpy((0.3, -0.3, 0.4))
    pose = Pose(grip.point + np.array([0, 0.03, 0.05]), turn @ grip.pose.rotation)
    skin = Planner(body).imagine([pose], [grip]).skin
    return body, grip, pose, CloudGoal(skin.points[skin.seen], EYES)


def test_normals_point_out_though_the_cameras_face_each_other():
    points, normals = surface_of(slab_cloud(), EYES)
    outwards = np.einsum("ij,ij->i", normals, (points - (0.12, 0, 0.01)) * (0, 1, 1))
    assert (outwards > 0).mean() > 0.99


def test_the_action_that_made_a_goal_is_found_from_the_cloud(bent):
    body, grip, pose, goal = bent
    action = refine(replace(body, grips=(grip,)), goal, None)
    distance, angle = action.targets[0].distance_to(pose)
    assert action.worthwhile
    assert distance < 0.004
    assert angle < 0.1


def test_a_wrong_grip_slides_to_the_right_one(bent):
    body, grip, _, goal = bent
    fit = fit_grips(body, goal, [[grip_at(0.215, -0.015)]])
    assert np.linalg.norm((fit.grips[0].point - grip.point)[:2]) < 0.008  # It began 5 cm off.
    assert fit.error < 0.0015


def test_nothing_is_worth_doing_at_the_goal(bent):
    body, grip, _, _ = bent
    assert not refine(replace(body, grips=(grip,)), CloudGoal(body.points, EYES), None).worthwhile


def test_the_clamp_is_the_side_that_stays(bent):
    body, _, _, goal = bent
    assert sides_that_stay(body.lattice, goal.points)[0] == side_nearest(body.lattice, np.zeros(3))


def misfit(body, goal):
    return fit_grips(body, goal, [[grip_at(0.2)]]).error


def test_a_smaller_objects_goal_is_refused(bent):
    body, _, _, goal = bent
    smaller = CloudGoal(0.85 * goal.raw, EYES)
    with pytest.raises(Failure, match=r"another object.* 8\d% of its size"):
        require_same_size(smaller, body, misfit(body, smaller), partial(misfit, body))


@pytest.mark.parametrize(("axis", "edge"), [(0, 0.2), (1, 0.02)])
def test_a_partial_view_is_met_where_it_is(bent, axis, edge):
    body, grip, pose, goal = bent
    part = CloudGoal(goal.raw[goal.raw[:, axis] < edge], EYES)
    assert sides_that_stay(body.lattice, part.raw)[0] == side_nearest(body.lattice, np.zeros(3))
    action = refine(replace(body, grips=(replace(grip, aim=pose),)), part, None)
    assert action.targets[0].distance_to(pose)[0] < 0.006  # It is not squeezed into the outline.
    require_same_size(part, body, 0.003, partial(misfit, body))


def test_strain_is_that_of_the_worst_spot():
    body = slab()
    nodes, elastic = body.nodes.copy(), Elastic(body.lattice, body.surface)
    assert most_strain(elastic, nodes * (1.3, 1, 1), nodes, ()) == pytest.approx(0.3)
    corner = nodes.sum(axis=1).argmax()
    nodes[corner, 0] += 0.03  # A whole cell's length, in under 1% of the edges.
    assert most_strain(elastic, nodes, body.nodes, ()) > 1


def test_another_kind_of_goal_is_met_but_not_through_the_table():
    class TipAt(ShapeGoal):
        def __init__(self, offset):
            self.offset = offset

        def pulls(self, skin):
            rows = np.flatnonzero(skin.rest[:, 0] > 0.22)
            return Pulls.towards(skin, rows, skin.rest[rows] + self.offset)

    body = replace(slab(), grips=(grip_at(0.22),))
    assert refine(body, TipAt((0, 0.02, 0.04)), None).expected_error < 0.002
    assert clearances(refine(body, TipAt((0, 0, -0.05)), None).targets, body.surface).min() > -0.001
