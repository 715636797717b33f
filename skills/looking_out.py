"""Aiming an arm's camera, and noting the obstacles on the way to a target."""

from __future__ import annotations

import math

import numpy as np

from sapwood.core.errors import tolerating
from sapwood.core.geometry import Array
from sapwood.perception.cloud import SEEN_AT
from sapwood.perception.pose.target import TargetPose
from sapwood.skills.api import Arm, BaseView, Camera, Mesh, Pose, Scan, World, offload

SURROUNDINGS = f"what was{SEEN_AT}the approach"
"""In the world, the cloud from the camera's depth."""
ROBOT_PADDING = (0.05, 0.35)
"""Metres round the robot in which points are its own: for a camera on it, and for one that is
not, whose view of it drifts."""
LOOKOUT = (0.38, 0.62)
"""Where a searching camera is held: out from the arm's base and above it, in lengths of the arm."""
AT_THE_FLOOR = math.radians(50)
"""How far below the horizon it sees what a camera that watches a distant target does not."""
FIRST_STRETCH = 1.3
"""Metres from a base's centre to the middle of that floor. A nearer target leaves none hidden."""


async def note_obstacles(world: World, camera: Camera, scan: Scan, target: TargetPose) -> Array:
    """Bring the world's `SURROUNDINGS` up to date, and give them. The target is no obstacle."""
    from sapwood.perception.surroundings import surroundings, with_view

    known = world.shapes.get(SURROUNDINGS)
    known = np.zeros((0, 3)) if known is None or isinstance(known, Mesh) else known
    on_robot = world.robot_mask(scan.stamp, ROBOT_PADDING[camera.mounted_on is None])
    points = await offload(surroundings, known, scan, on_robot, target)
    if len(points):
        world.put(SURROUNDINGS, points)
    else:
        world.remove(SURROUNDINGS)
    world.views = with_view(world.views, scan)
    return points


async def look_over_the_way(
    arm: Arm, base: BaseView, camera: Camera, world: World, target: TargetPose
) -> bool:
    """Look at the first floor that the base would cross, and back. False if it had been seen."""
    from sapwood.perception.depth import in_view

    way = (target.centre - base.pose.position) * (1, 1, 0)
    if (distance := math.hypot(*way)) < FIRST_STRETCH:
        return False
    floor = base.pose.position + FIRST_STRETCH / distance * way
    if in_view(floor[None], world.views).all():
        return False
    if await aim(arm, camera, bearing_of(arm, floor), AT_THE_FLOOR):
        await note_obstacles(world, camera, await camera.capture(), target)
        await aim_at(arm, camera, target.centre)
    return True


async def aim_at(arm: Arm, camera: Camera, point: Array, aside: float = 0.0) -> None:
    """Or so many radians to the left of it."""
    x, y, z = point - _lookout(arm, bearing_of(arm, point))
    await aim(arm, camera, math.atan2(y, x) + aside, math.atan2(-z, math.hypot(x, y)))


async def aim(arm: Arm, camera: Camera, heading: float, pitch: float) -> bool:
    """Whether the arm could hold the camera so."""
    direction = Pose.from_xyz_rpy(rpy=(0.0, pitch, heading)).rotation[:, 0]
    eye, here = _lookout(arm, heading), camera.pose
    if math.dist(eye, here.position) < 0.02 and direction @ here.rotation[:, 2] > 0.999:
        return True
    right = np.array([math.sin(heading), -math.cos(heading), 0.0])
    level = Pose(eye, np.column_stack([right, np.cross(direction, right), direction]))
    with tolerating("unreachable", "no_path"):
        await arm.move_to(level @ here.inverse() @ arm.pose)
        return True
    return False


def _lookout(arm: Arm, heading: float) -> Array:
    out, up = arm.length * LOOKOUT[0], arm.length * LOOKOUT[1]
    return arm.base_pose.shifted((out * math.cos(heading), out * math.sin(heading), up)).position


def bearing_of(arm: Arm, point: Array) -> float:
    x, y, _ = point - arm.base_pose.position
    return math.atan2(y, x)
