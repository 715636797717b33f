"""Pulling a door, drawer or lid open."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from sapwood.core.geometry import Array
from sapwood.perception.articulation.found import Contacts, FarScan, MovedPart
from sapwood.skills.api import (
    Angle,
    Arm,
    Camera,
    Failure,
    Force,
    Gripper,
    Length,
    World,
    offload,
    skill,
)
from sapwood.skills.following import Effort, End
from sapwood.skills.furniture_cloud import remembered, suppose_sides
from sapwood.skills.gripping import GripForce
from sapwood.skills.moving import ToolSpeed
from sapwood.skills.peering import Peering
from sapwood.skills.picking import hand_of, require_no_load
from sapwood.skills.pulling import Pull
from sapwood.skills.scanning import SCANNING, spelled

if TYPE_CHECKING:
    from sapwood.perception.articulation.faces import Face
    from sapwood.perception.articulation.touches import Touch

PARTS = [
    *SCANNING,
    *(f"sapwood.perception.articulation.{name}" for name in ("evidence", "parts", "touches")),
]
GRIP = 70.0
"""Newtons, or as much as the gripper has."""
REGRASPS = 2


@skill(loads=PARTS)
async def pull_open(
    arm: Arm,
    gripper: Gripper,
    camera: Camera,
    world: World,
    at: Contacts,
    angle: Annotated[Angle, Field(gt=0, le=math.pi)] | None = None,
    distance: Annotated[Length, Field(gt=0)] | None = None,
    force: Annotated[Force, Field(gt=0)] | None = None,
    speed: ToolSpeed | None = None,
    grip: GripForce | None = None,
    loosen: bool = True,
) -> MovedPart:
    """Grasp a handle, pull its door, drawer or lid open along its joint, and let go.

    It goes on to the stop, or as far as the arm can follow, and takes a new grasp if that is not
    far enough. The result has `hinged`, `angle`, `distance` and `point`. Fails with
    `already_holding`, `no_grasp`, `unreachable`, `missed_grasp`, `locked`, `slipped`, `dragged` if
    the whole piece comes along, or `blocked` if the part sticks part of the way. It lets go of the
    handle before it fails.

    Args:
        camera: The one that took the close scan.
        at: From `fine_affordance`.
        angle: Open a hinged part just so far. Without it, a door must pass 75 deg, a lid 65 deg.
        distance: Open a sliding part just so far. Without it, half of its tray must come out.
        force: The most to pull with. The default, and the most, is 70% of the arm's limit.
        speed: Along the joint. The default keeps a bump into a rigid stop within the arm's force
            limit, and depends on the arm's posture. Furniture that gives a little allows more.
        grip: How hard to squeeze where it resists. The default is 70 N, or the most there is.
        loosen: While the part runs freely, hold it lightly and go faster, since the grip then slips
            at a rigid stop and softens the blow. Turn it off for a slippery handle.
    """
    from sapwood.perception.articulation.parts import likely_joints

    require_no_load(arm, gripper, world)
    face, grasps = await offload(_grasps, at, remembered(world), gripper)
    suppose_sides(world, face)
    grip = grip or min(GRIP, gripper.model.max_force)
    peering, effort = Peering(arm, camera, world), Effort.of(arm, force, speed)
    pull = Pull(arm, gripper, world, peering, face, angle, distance, effort, grip, loosen)
    await gripper.open(max(grasp.opening for grasp in grasps))
    motions = [(joint, pull.planned(joint)) for joint in likely_joints(face)]
    grasp, posture, _ = await pull.choose(grasps, motions)
    end = await pull.go(grasp, posture)
    for _ in range(REGRASPS):
        if end is not End.STRETCHED or not (better := await pull.better_grasp(grasps)):
            break
        end = await pull.go(*better)
    if end is End.STOPPED:
        await pull.measure_tray()
    return pull.verdict(end, at)


@skill(loads=PARTS)
async def confirm_open(part: MovedPart, scan: FarScan) -> None:
    """Check by sight that a part has stayed open, and that the rest of the furniture stood still.

    Fails with `fell_shut` or `dragged`.

    Args:
        part: From `pull_open`.
        scan: From `far_scan`, afterwards.
    """
    from sapwood.perception.articulation.evidence import has_fallen_back, was_dragged

    if await offload(was_dragged, part, scan.views):
        raise Failure("the whole thing moved, and not a part of it", code="dragged")
    if await offload(has_fallen_back, part, scan.views):
        raise Failure(f"{part} went back once it was let go", code="fell_shut")


def _grasps(at: Contacts, known: Array, gripper: Gripper) -> tuple[Face, list[Touch]]:
    from sapwood.perception.articulation import faces, parts, touches

    points, where = at.view.cloud.points, spelled(at.point)
    plane = faces.plane_near(points, at.point, at.map.camera, parts.STANDOFFS["pull"])
    if plane is None or (face := faces.face_in(known, plane)) is None:
        reason = f"there is nothing to open at {where}: no handle stands off a flat face"
        raise Failure(reason, code="nothing_to_open")
    if not (grasps := touches.grasps_for(at.proposals, plane, points, hand_of(gripper))):
        raise Failure(f"{gripper.name} fits round no handle at {where}", code="no_grasp")
    return face.centred_on(grasps[0].pose.position), grasps
