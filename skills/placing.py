"""Putting down what the gripper holds."""

from typing import Annotated

import numpy as np
from pydantic import Field

from sapwood.core.errors import tolerating
from sapwood.core.geometry import Array
from sapwood.perception.solids import points_on, solid_of
from sapwood.skills.api import (
    Arm,
    Container,
    Failure,
    Force,
    Gripper,
    Names,
    Pose,
    SensedObject,
    World,
    offload,
    skill,
)
from sapwood.skills.picking import FEELING_SPEED, forget_load, hand_of, require_load

HEADROOM = 0.04
"""Metres by which the object clears all that it is carried over, since it may sag or swing."""
SAG = 0.55
"""The share of its reach from the fingers by which a wide load may droop, if that is more."""
CREEP = 0.015
"""Metres above the expected touch from which the arm creeps."""
OVERSHOOT = 0.12
"""Metres past the expected touch at which the arm gives up."""
MAX_EARLY = 0.06
"""Metres above the expected touch within which a touch is the place. A load can sag this far."""
LOWERING_SPEED = 0.12
"""Metres a second, until a touch could be the place."""
RELEASE = 0.016
"""Metres by which the fingers part to let go."""

Destination = SensedObject | Annotated[str, Names("pose")] | Pose
Descent = tuple[Pose, Pose]
"""The tool's poses where the lowering begins, and where the touch is expected."""


@skill(loads=["sapwood.perception.placing"])
async def place(
    arm: Arm,
    gripper: Gripper,
    world: World,
    at: Destination,
    force: Annotated[Force, Field(gt=0)] = 6.0,
) -> None:
    """Carry the held object over a place, lower it until it touches, let go and back away.

    Fails with `not_holding`, with `dropped` if the object was lost on the way, and, still
    holding it, with `no_room`, `unreachable`, `blocked` or `no_contact`.

    Args:
        at: A sensed container, in which room is found; another sensed object, to put it on top;
            or a named pose or tool pose, straight under which it is put.
        force: The push that counts as a touch.
    """
    if not gripper.holding:
        code = "dropped" if world.held(gripper.name) else "not_holding"
        forget_load(arm, gripper, world)
        raise Failure(f"there is nothing in {gripper.name} to place", code)
    opening = min(gripper.width + RELEASE, gripper.model.stroke)
    posture, (above, touch) = await _choose_descent(arm, gripper, world, at, opening)
    await _rise_to(arm, above.z)
    await arm.move_to(posture)
    require_load(arm, gripper, world, "the object was lost on the way")
    await _lower(arm, world, (above, touch), force)
    require_load(arm, gripper, world, "the object was lost as it was lowered")
    try:
        await gripper.open(opening)
    finally:
        world.release(gripper.name, arm.pose)
    arm.set_payload(0.0)
    await _back_out(arm, world, above)


async def _rise_to(arm: Arm, height: float) -> None:
    """Go straight up to the carrying height, if the tool is below it and the way is free."""
    raised = arm.pose.shifted((0, 0, height - arm.pose.z))
    if height > arm.pose.z + CREEP and (await arm.reachable([[arm.pose, raised]]))[0]:
        await arm.move_linear(raised)


async def _lower(arm: Arm, world: World, descent: Descent, force: float) -> None:
    """Go down until something is felt, slowly at the end. Come back up unless it is the place."""
    above, touch = descent
    stages = (
        (MAX_EARLY, LOWERING_SPEED, 2 * force),
        (CREEP, FEELING_SPEED, 2 * force),
        (-OVERSHOOT, None, force),
    )
    touched = False
    for height, speed, push in stages:
        if not touched and arm.pose.z > touch.z + height:
            end = touch.shifted((0, 0, height))
            touched = await arm.move_linear(end, speed=speed, until_force=push)
    early = arm.pose.z - touch.z
    if touched and early < MAX_EARLY:
        return
    await _back_out(arm, world, above)
    if touched:
        raise Failure(f"something is in the way, {100 * early:.0f} cm above the place", "blocked")
    raise Failure("the object touched nothing where it was to be put", code="no_contact")


async def _back_out(arm: Arm, world: World, above: Pose) -> None:
    """Go straight up, or where the joints cannot follow that line, by a planned path."""
    with tolerating("unreachable", "joint_limit"):
        await arm.move_linear(above, ignore=list(world.shapes))
        return
    await arm.move_to(above)


async def _choose_descent(
    arm: Arm, gripper: Gripper, world: World, at: Destination, opening: float
) -> tuple[Array, Descent]:
    """The best way down that the arm can take, and the posture at which it begins."""
    from sapwood.perception.placing import find_placements, highest_between, placement_under

    shape, hand = world.held_shape(gripper.name), hand_of(gripper)
    held = hand.points(0.0, 0.01) if shape is None else points_on([shape])
    filled = points_on(world.shapes.values())
    if isinstance(at, Container):
        filled = points_on([filled, solid_of(at)])
        found = await offload(find_placements, at, filled, held, arm.pose.rotation, hand, opening)
        if not found:
            raise Failure(f"there is no room in {at}", code="no_room")
    else:
        if isinstance(at, SensedObject):
            at = Pose(at.centre, arm.pose.rotation).shifted((0, 0, at.height))
        pose = at if isinstance(at, Pose) else arm.named_pose(at)
        solid = points_on([held, hand.points(opening, 0.01)])
        found = [await offload(placement_under, pose, solid, filled, world.obstacle_mask(0.0))]
    start = arm.pose.position
    droop = SAG * float(np.hypot(*(held @ arm.pose.rotation.T)[:, :2].T).max())
    descents = []
    for placement in found:
        touch = placement.world_from_tool
        hanging = -(held @ touch.rotation[2]).min()
        over_all = highest_between(filled, start, touch.position) + hanging - touch.z
        highest = max(over_all, placement.rise) + max(HEADROOM, droop)
        for rise in sorted({highest, placement.rise + HEADROOM}, reverse=True):
            descents.append((touch.shifted((0, 0, rise)), touch))
    routes = [[above, touch.shifted((0, 0, CREEP))] for above, touch in descents]
    reaches = await arm.reachable(routes, first=1)
    if reaches[-1].joints is None:
        raise Failure(f"the object cannot be put at {at}: {reaches[0].reason}", "unreachable")
    return reaches[-1].joints, descents[len(reaches) - 1]
