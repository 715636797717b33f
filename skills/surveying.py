"""Telling what the looks so far have left unseen, and looking there."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from sapwood.core.geometry import Array
from sapwood.skills.api import (
    Angle,
    Arm,
    ArmView,
    Camera,
    Failure,
    Length,
    Names,
    Pose,
    Seen,
    SensedObject,
    World,
    log,
    offload,
    skill,
)
from sapwood.skills.sensing import LOOK_CLEARANCE

SIGHT, KEEN = 1.1, 30.0
"""Metres to which a camera tells a small part from the table, if its focal length in pixels times
its baseline in metres is the second figure or more. Noise grows with range² over that product."""
BEYOND_REACH = 0.4
"""Metres past the arm's length to which the table is searched."""
OFF_THE_BASE = 0.02
"""Metres round the robot within which no part fits."""
MAY_STAY_UNSEEN = 0.2
"""The share of the table `around` things that may stay unseen, as in their own shadows."""
PICKING_HEIGHT = 0.03
"""Metres over the table at which a tool would take a part."""


@skill(loads=["sapwood.perception.blind_spots"])
async def look_at_unseen(
    arm: Arm,
    camera: Camera,
    world: World,
    seen: Seen,
    within: Annotated[str, Names("region")] | None = None,
    around: Annotated[Length, Field(gt=0)] | None = None,
) -> bool:
    """Move the wrist camera to where it sees most of the table that no look has shown yet.

    That includes what is behind the arm, and in the shadow of a bin or an obstacle. It gives true
    if it moved, ready for `sense` with `merge`, and false if there is nothing more to see. Fails
    with `hidden` if a place remains that the gripper could reach and the camera cannot see.

    Args:
        seen: All the looks so far.
        within: One of the cell's regions. The default is the whole of the obstacle that things
            stand on, or if the cell lists none, all that is ahead of the arm.
        around: Once anything has been found, see only most of the table within this distance of
            it, so that the arm can go low there. Then it never fails with `hidden`.
    """
    from sapwood.perception.blind_spots import blind_spots, near_things, table_round, views_of

    lens, base, length = camera.intrinsics, arm.base_pose.position, arm.length
    sight = SIGHT * float(np.clip(math.sqrt(lens.fx * camera.model.baseline / KEEN), 0.7, 1))
    camera_from_tool = camera.pose.inverse() @ arm.pose
    downward = camera.tool_pose_facing(camera.pose.position, 0.0, (0, 0, -1))
    downward = downward @ camera_from_tool.inverse()
    scans = [view.scan for view in seen.views]
    masks = world.obstacle_mask(), world.robot_mask(scans[-1].stamp, OFF_THE_BASE)
    region = world.regions[within].contains if within is not None else None

    def search() -> tuple[Array, list[Pose]]:
        table = table_round(base, length + BEYOND_REACH, seen, masks, region)
        things, allowed = (*seen.objects, *seen.containers, *seen.glimpsed), 0.0
        if around and things:
            table, allowed = near_things(table, things, base, around), MAY_STAY_UNSEEN
        blind = blind_spots(table, scans, sight)
        if len(blind) <= allowed * table.free.sum():
            return blind, []
        return blind, views_of(blind, table, scans, lens, downward, base, (length, sight))

    blind, views = await offload(search)
    poses = [view @ camera_from_tool for view in views]
    reaches = await arm.reachable(poses, first=1, clearance=LOOK_CLEARANCE)
    if reaches and reaches[-1].joints is not None:
        await arm.move_to(reaches[-1].joints)
        return True
    if len(blind) and around is None:
        await _refuse_if_in_reach(arm, camera, blind)
    return False


@skill(loads=["sapwood.perception.blind_spots"])
async def seen_from(arm: ArmView, target: SensedObject, bearing: Angle, seen: Seen) -> bool:
    """Give whether some look already shows the whole of a thing from close by, on about that side.

    Args:
        bearing: As for `look_from`.
        seen: All the looks so far.
    """
    from sapwood.perception.blind_spots import shown_from

    x, y, _ = target.centre - arm.base_pose.position
    return await offload(shown_from, target, math.atan2(y, x) + bearing, seen.views, latency=0.0)


async def _refuse_if_in_reach(arm: Arm, camera: Camera, blind: Array) -> None:
    places = blind[:: 1 + len(blind) // 12] + np.array([0, 0, PICKING_HEIGHT])
    poses = [Pose.from_xyz_rpy(at, (math.pi, 0, yaw)) for at in places for yaw in (0, math.pi / 2)]
    reaches = await arm.reachable(poses, first=1)
    x, y, _ = poses[len(reaches) - 1].position
    reason = f"{camera.name} cannot see the table at ({x:.2f}, {y:.2f})"
    if reaches[-1]:
        raise Failure(f"{reason}, where a part could lie", code="hidden")
    log(f"{reason}, which is out of reach too")
