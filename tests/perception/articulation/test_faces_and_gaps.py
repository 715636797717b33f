import math

import numpy as np
import pytest

from sapwood.core.geometry import Pose, rotation_from_rpy
from sapwood.drivers.robots.catalogue import GRIPPERS
from sapwood.perception.affordance.maps import Proposal
from sapwood.perception.articulation import evidence, faces, parts, touches
from sapwood.perception.articulation.found import MovedPart
from sapwood.perception.articulation.joint import Joint
from sapwood.perception.cloud import View
from sapwood.perception.depth import cloud_from_scan
from sapwood.perception.hand import Hand
from sapwood.perception.rasteriser import Stage
from sapwood.perception.scan import Intrinsics, Scan
from sapwood.perception.shapes.articulated.catalogue import generate_furniture
from sapwood.perception.stereo import Stereo, stereo_depth

LENS = Intrinsics(848, 480, 617, 617, 423.5, 239.5)
MODEL = GRIPPERS["franka_hand"]
HAND = Hand(
    MODEL.stroke, np.array([(b.low, b.high) for b in (MODEL.finger, MODEL.knuckle, MODEL.palm)])
)


def cupboard(doors=1):
    sizes = {"length": 0.4, "width": 0.35 * doors, "height": 0.5}
    rng = np.random.default_rng(1)
    return generate_furniture("cabinet", rng, parts=doors, hinge="right", handle="bar", **sizes)


def view_of(furniture, travels, point, distance, yaw=0.0, pitch=0.0, shift=0.0):
    x, y, z = rotation_from_rpy((0, pitch, yaw)).T
    camera = Pose(point - distance * x, np.column_stack([-y, -z, x]))
    poses = [pose.shifted((shift, 0, 0)) for pose in furniture.poses(travels)]
    rng = np.random.default_rng(0)
    depth = stereo_depth(Stage(furniture.meshes()), poses, LENS, camera, rng, Stereo())
    scan = Scan(np.zeros((480, 848, 3), np.uint8), depth, LENS, camera, 0.0)
    return View(scan, cloud_from_scan(scan))


def face_of(furniture):
    grip = furniture.parts[0].handle.grip.position
    view = view_of(furniture, None, np.array([-0.2, 0, 0.25]), 0.9, pitch=0.4)
    points, eye = view.cloud.points, view.scan.world_from_camera.position
    plane = faces.plane_near(points, grip, eye, parts.STANDOFFS["pull"], 0.008)
    return faces.face_in(points, plane), points


def test_the_face_behind_a_handle_is_the_door_and_its_far_edge_may_be_a_hinge():
    furniture = cupboard()
    face, _ = face_of(furniture)
    assert face.normal @ (-1, 0, 0) > math.cos(math.radians(2))
    assert face.pose.x == pytest.approx(-0.2, abs=0.01)
    assert (face.high - face.low)[0] == pytest.approx(0.35, abs=0.04)
    door = furniture.parts[0]
    hinge = next(j for j in parts.likely_joints(face) if j.hinged and j.axis @ door.axis > 0.99)
    assert hinge.centre[:2] == pytest.approx(door.anchor[:2], abs=0.03)


def test_grasps_are_centred_on_the_first_handle_and_leave_its_neighbour_alone():
    furniture = cupboard(doors=2)
    first, second = (part.handle.grip for part in furniture.parts)
    view = view_of(furniture, None, first.position, 0.3)
    points, eye = view.cloud.points, view.scan.world_from_camera.position
    askew = [grip.apply((0, 0.004, 0.004)) for grip in (first, second)]
    proposals = [Proposal(point, Pose(point), 0.06, 0.9) for point in askew]
    plane = faces.plane_near(points, askew[0], eye, parts.STANDOFFS["pull"])
    grasps = touches.grasps_for(proposals, plane, points, HAND)
    best = first.inverse() @ grasps[0].pose
    assert abs(best.y) < 0.002
    assert abs(best.rotation[1, 1]) > 0.99
    assert best.rotation[2, 2] < -0.99
    assert max(math.dist(grasp.pose.position, first.position) for grasp in grasps) < 0.02


@pytest.mark.parametrize(("gap", "ajar"), [(0, False), (0.03, True), (0.12, True)])
def test_a_look_past_its_edge_tells_whether_a_door_is_ajar(gap, ajar):
    furniture = cupboard()
    door = furniture.parts[0]
    face = face_of(furniture)[0].moved(door.motion(gap / door.lever))
    edge = parts.edges_of(face, Joint(-door.axis, door.anchor))[1]
    view = view_of(furniture, [gap / door.lever], edge.position, 0.36, yaw=-0.8)
    eye = view.scan.world_from_camera.position
    seen = evidence.gapes_at(edge, view.cloud.points, eye) or evidence.is_ajar(face, [view.scan])
    assert seen == ajar


def test_a_door_that_fell_shut_and_a_cupboard_that_was_dragged_are_seen():
    furniture = cupboard()
    door, (face, points) = furniture.parts[0], face_of(furniture)
    handle = door.handle.grip.apply(np.linspace((-0.03, 0, 0.004), (0.03, 0, 0.004), 20))
    body = parts.body_behind(points, face)
    moved = MovedPart(
        True, 1.3, 0.4, handle[0], Joint(door.axis, door.anchor), handle, body, body[:0]
    )
    stayed, fell, dragged = (
        view_of(furniture, [travel], np.array([-0.2, 0, 0.25]), 0.9, pitch=0.4, shift=shift)
        for travel, shift in ((1.3, 0), (0.3, 0), (0, 0.3))
    )
    assert not evidence.has_fallen_back(moved, [stayed])
    assert evidence.has_fallen_back(moved, [fell])
    assert not evidence.was_dragged(moved, [stayed])
    assert evidence.was_dragged(moved, [dragged])


def test_a_chest_that_was_dragged_over_its_own_place_is_not_taken_for_its_drawer():
    face, points = face_of(chest())
    body = parts.body_behind(points, face)
    moved = MovedPart(False, 0, 0.15, face.pose.position, Joint(face.normal), body[:0], body, body)
    opened, dragged = (
        view_of(chest(), [travel, 0], np.array([-0.2, 0, 0.25]), 0.9, pitch=0.5, shift=shift)
        for travel, shift in ((0.15, 0), (0, -0.15))
    )
    assert not evidence.was_dragged(moved, [opened])
    assert evidence.was_dragged(moved, [dragged])


def test_a_pushed_face_is_an_obstacle_even_where_its_points_were_misplaced():
    face, points = face_of(cupboard())
    after = parts.moved_in(points - 0.05 * face.normal, face, Joint(-face.normal), 0.1)
    on_face = np.abs(face.local(after)[:, 2] + 0.1) < 0.001
    assert on_face.sum() >= len(face.cells)


def test_a_worktop_over_a_pushed_drawer_stays_an_obstacle():
    face, points = face_of(cupboard())
    lip = face.pose.apply([(0, face.high[1] + 0.005, -0.085)])
    after = parts.moved_in(np.r_[points, lip], face, Joint(-face.normal), 0.1)
    assert np.linalg.norm(after - lip, axis=1).min() == 0


def test_a_door_that_points_at_the_camera_is_supposed_behind_its_edge():
    furniture = cupboard()
    door, travel = furniture.parts[0], math.radians(80)
    middle = door.motion(travel).apply(door.solids[0].pose.position)
    x, y, _ = door.anchor - middle
    view = view_of(furniture, [travel], middle, 0.65, yaw=math.atan2(y, x) + 0.03)
    points = view.cloud.points
    supposed = evidence.behind_slivers(points, points, view.scan)
    assert np.linalg.norm(points - middle, axis=1).min() > 0.08
    assert np.linalg.norm(supposed - middle, axis=1).min() < 0.02
    assert np.linalg.norm(supposed - (-0.3, 0.1, 0.25), axis=1).min() > 0.1


def chest(length=0.4):
    sizes = {"length": length, "width": 0.45, "height": 0.4}
    return generate_furniture("drawers", np.random.default_rng(1), parts=2, handle="bar", **sizes)


@pytest.mark.parametrize(("travel", "shift"), [(0.05, 0), (0, -0.05)])
def test_five_centimetres_tell_a_drawer_from_its_chest(travel, shift):
    face, _ = face_of(chest())
    view = view_of(chest(), [travel, 0], face.pose.position, 0.41, shift=shift)
    assert evidence.shows_old_place(face, face.pose.position, view.scan) == (shift == 0)


@pytest.mark.parametrize(("length", "enough"), [(0.36, True), (0.6, False)])
def test_a_look_along_its_tray_shows_whether_a_drawer_is_half_out(length, enough):
    face = face_of(chest(length))[0].moved(Pose().shifted((-0.23, 0, 0)))
    view = view_of(chest(length), [0.23, 0], face.pose.apply((0, 0, -0.2)), 0.51, pitch=0.49)
    tray = parts.tray_length(view.cloud.points, face)
    assert (parts.enough_slide(np.zeros((0, 3)), face, tray) < 0.23) == enough


def test_a_door_that_is_open_enough_has_half_the_range_of_a_wide_hinge():
    door, flap = (Joint(np.eye(3)[axis], np.zeros(3)) for axis in (2, 1))
    assert 2 * math.degrees(parts.enough_turn(door, False, False)) == pytest.approx(170)
    assert parts.enough_turn(flap, True, False) < math.radians(75)


def test_a_handle_stands_on_its_shut_front_and_a_drawn_drawer_does_not():
    face, _ = face_of(cupboard())
    places = face.pose.apply([(0, 0, 0), (0, 0, 0.04), (0, 0, 0.12), (0.6, 0, 0.02)])
    assert parts.stand_on(places, face.interior(0)).tolist() == [True, True, False, False]


@pytest.mark.parametrize(("handle_end", "reach"), [(0.0, 0.09), (0.1, 0.19)])
def test_a_pulled_door_reaches_past_the_end_of_its_handle_but_not_of_the_next(handle_end, reach):
    grid = np.mgrid[-0.3:0.4:0.01, -0.2:0.2:0.01, 0:1].reshape(3, -1).T
    own, next_one = np.arange(-0.001, handle_end, 0.01), handle_end + np.arange(0.05, 0.15, 0.01)
    handles = np.array([(x, 0, 0.03) for x in (*own, *next_one)])
    hinge = Joint(np.array([0.0, -1, 0]), np.array([-0.3, 0, 0]))
    door = parts.pulled_face(np.r_[grid, handles], faces.Face(Pose(), grid), hinge)
    assert door.cells[:, 0].max() == pytest.approx(reach, abs=0.011)


def test_a_shut_front_has_its_frame_and_sides_behind_it_and_open_parts_elsewhere():
    face, _ = face_of(chest())
    (_, bottom), (right, top) = face.low, face.high
    places = {
        (0, bottom - 0.3, -0.025): True,  # The frame.
        (right - 0.03, bottom - 0.4, -0.06): True,  # A leg.
        (0, bottom - 0.2, -0.1): False,  # The drawer of a pedestal that is set back.
        (right + 0.02, 0, -0.3): True,  # A side.
        (0, bottom - 0.1, 0.03): False,  # A drawer that is ajar.
        (0, top + 0.04, -0.2): False,  # A lid.
        (right + 0.2, 0, -0.15): False,  # The door of a shallower neighbour.
    }
    found = parts.of_carcass(face.pose.apply(list(places)), face.interior(0), -face.normal)
    assert found.tolist() == list(places.values())


@pytest.mark.parametrize(
    ("width", "height", "edge"), [(0.075, 0.2, True), (0.2, 0.075, False), (0.15, 0.6, False)]
)
def test_an_upright_strip_is_an_edge_but_a_shallow_drawer_or_slim_door_is_not(width, height, edge):
    cells = np.mgrid[0 : width : faces.CELL, 0 : height : faces.CELL, 0:1].reshape(3, -1).T
    upright = Pose.from_xyz_rpy((0, 0, 0), (math.pi / 2, 0, 0))
    assert parts.is_edge(faces.Face(upright, cells)) == edge
