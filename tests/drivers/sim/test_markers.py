import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.core.problems import InvalidInput
from sapwood.perception.pose.marker_specs import Marker
from sapwood.perception.pose.sources import open_source
from support.sim import simulate

CELL = """
devices:
  base:
    model: husky
    marker: {id: 0, size: 20 cm, pose: {xyz: [-0.2, 0, 0.42]}}
  arm:
    model: ur5
    pose: {xyz: [0.2, 0.7, 0]}
    poses: {home: {joints: [90 deg, -90 deg, 90 deg, -90 deg, -90 deg, 0]}}
    marker: {id: 1, size: 12 cm, pose: {xyz: [0, 0, -0.25], rpy: [180 deg, 0, 0]}}
  room: {model: realsense_d435, pose: {xyz: [0.3, -1, 1.6], rpy: [-145 deg, 0, 0]}}
"""
SCENE = """
objects:
  crate:
    shape: box
    size: [0.2, 0.2, 0.3]
    pose: {xyz: [0.8, 0, 0], rpy: [0, 0, 20 deg]}
    marker: {family: aruco_5x5, id: 7, size: 12 cm, pose: {xyz: [0, 0, 0.3]}}
events: [{at: 1, hide: crate}]
"""


def test_a_camera_locates_a_base_an_arm_and_an_object_by_their_markers(tmp_path):
    sim = simulate(tmp_path, SCENE, CELL)
    camera = sim.drivers["room"]
    on_crate = Marker(family="aruco_5x5", id=7, size=0.12)
    for name, marker, place in [
        ("base", Marker(id=0, size=0.2), Pose.from_xyz_rpy((-0.2, 0, 0.42))),
        ("arm", Marker(id=1, size=0.12), Pose.from_xyz_rpy((0, 0, -0.25), (np.pi, 0, 0))),
        ("crate", on_crate, Pose.from_xyz_rpy((0, 0, 0.3))),
    ]:
        (found,) = open_source(marker).detect(camera.latest().colour, camera.intrinsics)
        seen = found.placed(sim.truth("room"), 0.0).pose
        gap, angle = seen.distance_to(sim.truth(name) @ place)
        assert gap < 0.008
        assert angle < np.radians(1)
    sim.step(1.2)
    assert not open_source(on_crate).detect(camera.latest().colour, camera.intrinsics)


def test_a_marker_on_a_door_goes_with_it(tmp_path):
    scene = """
objects:
  cabinet:
    {shape: cabinet, size: [0.4, 0.5, 0.6], parts: 1, hinge: left, open: 30 %,
     pose: {xyz: [1, 0.2, 0], rpy: [0, 0, 90 deg]},
     marker: {id: 5, size: 16 cm, part: door_1,
              pose: {xyz: [-0.201, 0, 0.3], rpy: [90 deg, 0, -90 deg]}}}
"""
    sim = simulate(tmp_path, scene, CELL)
    camera, door = sim.drivers["room"], sim.furniture("cabinet").parts[0]
    (found,) = open_source(Marker(id=5, size=0.16)).detect(
        camera.latest().colour, camera.intrinsics
    )
    expected = (sim.truth("cabinet") @ door.motion(0.3 * door.travel)).apply((-0.201, 0, 0.3))
    assert np.linalg.norm((sim.truth("room") @ found.pose).position - expected) < 0.02
    with pytest.raises(InvalidInput, match="it has no part 'door'"):
        simulate(tmp_path, scene.replace("part: door_1", "part: door"), CELL)
