from dataclasses import replace

import numpy as np
import pytest

from sapwood.core.errors import Failure
from sapwood.core.geometry import Pose, rotation_from_rotvec
from sapwood.perception.camera_noise import DepthNoise, noisy_depth
from sapwood.perception.cloud import View
from sapwood.perception.depth import cloud_from_scan
from sapwood.perception.rasteriser import Stage, looking_at
from sapwood.perception.scan import Intrinsics, Scan
from sapwood.perception.warp.demonstration import load_demonstration
from sapwood.perception.warp.found import FoundShape, PlacedShape
from sapwood.perception.warp.placement_transfer import transfer_placement
from sapwood.perception.warp.registration import displacement, settled, slip
from sapwood.runtime.checked import SHIPPED

LENS = Intrinsics(640, 480, 600.0, 600.0, 319.5, 239.5)


def demonstration(name):
    return load_demonstration(SHIPPED / f"demos/{name}.safetensors")


def scan(meshes, target, miscalibration=(0, 0, 0)):
    camera = looking_at(target + np.array([-0.35, -0.25, 0.4]), target)
    image = Stage(meshes).render([Pose()] * len(meshes), LENS, camera, lit=False)
    depth = noisy_depth(image.depth, LENS, np.random.default_rng(0), DepthNoise())
    return Scan(image.colour, depth, LENS, camera.shifted(miscalibration), 0.0)


def turned(pose, about, rotvec):
    turn = rotation_from_rotvec(rotvec)
    return Pose(about - turn @ about, turn) @ pose


@pytest.mark.parametrize("angle", [0.0, 0.2])
def test_a_slip_is_measured_despite_a_miscalibrated_camera(angle):
    fit = demonstration("hang_mug").child.fit
    carried = fit.pose.shifted((0, 0, 0.08))
    true = turned(carried, carried.apply((-0.04, 0, 0.09)), (angle, 0, 0))
    before, after = (
        [scan([fit.local_mesh.moved(pose)], fit.pose.position, (0.005, 0, 0))]
        for pose in (fit.pose, true)
    )
    found = slip(fit, before, after, carried, lambda points: np.zeros(len(points), bool))
    if angle:
        assert displacement(fit, found, true) < 0.003 < 0.008 < displacement(fit, carried, true)
    else:
        assert found is None


def look_after(name, change, pushed=(0, 0, 0)):
    shown = demonstration(name)
    child, parent = shown.child.fit, shown.parent.fit
    placement = transfer_placement(shown, child, parent, limit=1)[0]
    goal, true = placement.goal, change(placement)
    view = scan(
        [child.local_mesh.moved(true), parent.local_mesh.moved(parent.pose.shifted(pushed))],
        goal.pivot,
    )
    cloud = cloud_from_scan(view)
    shapes = (
        FoundShape(f.model.name, f, cloud, 0.0)
        for f in (replace(child, pose=placement.pose), parent)
    )
    placed = PlacedShape(*shapes, goal.pivot, goal.outwards, goal.hangs)
    return displacement(child, settled(placed, [View(view, cloud)]).fit.pose, true)


def test_a_mug_that_has_swung_and_slid_still_hangs():
    def swing(p):
        return turned(p.pose, p.goal.pivot, 0.3 * p.goal.outwards).shifted(-0.02 * p.goal.outwards)

    assert look_after("hang_mug", swing) < 0.005


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("hang_mug", lambda p: p.pose.shifted((0, 0, -0.06))),
        ("stack_bowl", lambda p: turned(p.pose, p.goal.pivot, (0, 0.4, 0))),
        ("box_bottle", lambda p: turned(p.pose, p.goal.pivot, (0.35, 0, 0))),
        ("box_bottle", lambda p: p.pose.shifted((0, -0.25, 0))),
    ],
)
def test_an_object_that_fell_or_tipped_is_not_placed(name, change):
    with pytest.raises(Failure) as failure:
        look_after(name, change)
    assert failure.value.code == "not_placed"


def test_a_bottle_is_not_in_a_box_that_was_pushed_away():
    assert look_after("box_bottle", lambda p: p.pose) < 0.003
    with pytest.raises(Failure, match="no longer where it was"):
        look_after("box_bottle", lambda p: p.pose, pushed=(0, 0.13, 0))
