"""Taking hold of a sensed object."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Protocol

import numpy as np
from pydantic import Field

from sapwood.core.geometry import Array
from sapwood.perception.hand import Hand
from sapwood.perception.solids import centre_of_mass, points_on, solid_of, within
from sapwood.skills.api import (
    Arm,
    Failure,
    Gripper,
    Length,
    Pose,
    SensedObject,
    World,
    next_tick,
    offload,
    publish,
    skill,
)
from sapwood.skills.gripping import GripForce

if TYPE_CHECKING:
    from sapwood.perception.grasping import Grasp

STANDOFF = 0.03
"""Metres between the fingertips and the object where the straight approach begins."""
SAME_THING = 0.005
"""Metres within which points from another look are taken to be of the object."""
TIGHT_MARGIN = 0.006
"""Metres between a pad and the object below which a bump is likely."""
FEELING_SPEED = 0.025
"""Metres a second for such an approach."""
APPROACH_SPEED = 0.04
"""Metres a second for any other. The object may have moved, so a bump must still be harmless."""
BUMP = 15.0
"""Newtons that end an approach."""
WEIGHING_TICKS = 5
GRAVITY = 9.81


class Named(Protocol):
    @property
    def name(self) -> str:
        """In the planner's world."""


class Pinch(Protocol):
    """A grasp, however it was found."""

    @property
    def world_from_tool(self) -> Pose: ...

    @property
    def width(self) -> float: ...

    @property
    def opening(self) -> float: ...


@skill(loads=["sapwood.perception.grasping"])
async def pick(
    arm: Arm,
    gripper: Gripper,
    world: World,
    object: SensedObject,
    lift: Annotated[Length, Field(gt=0)] = 0.1,
    force: GripForce | None = None,
) -> None:
    """Choose a grasp on a sensed object, take hold of it, lift it and weigh it.

    Grasps from above come first, then those from the side. Fails with `already_holding`,
    `no_grasp` (too wide, too flat or hemmed in), `unreachable`, `blocked`, `missed_grasp` or
    `dropped`.

    Args:
        object: One of the `objects` that `sense` found.
        lift: How far to raise it.
        force: How hard to squeeze. The default is 40 N.
    """
    require_no_load(arm, gripper, world)
    grasp, posture = await _choose_grasp(arm, gripper, world, object, lift)
    await take_hold(
        arm, gripper, world, object, centre_of_mass(object), grasp, posture, lift, force
    )


async def take_hold(
    arm: Arm,
    gripper: Gripper,
    world: World,
    thing: Named,
    centre: Array,
    grasp: Pinch,
    posture: Array,
    lift: float,
    force: float | None,
) -> None:
    """From `posture`, go straight in, close, lift, and declare the weight at `centre`."""
    await gripper.open(grasp.opening)
    await arm.move_to(posture)
    start, unloaded = arm.pose, await _downward_force(arm)
    await _approach(arm, grasp, thing)
    if not await gripper.close(force):
        await gripper.open(grasp.opening)
        await arm.move_linear(start, ignore=thing.name)
        raise Failure(f"the fingers closed on nothing at {thing}", code="missed_grasp")
    centre = arm.pose.inverse().apply(centre)
    world.attach(thing.name, gripper.name, arm.pose)
    await arm.move_linear(arm.pose.shifted((0, 0, lift)), ignore=list(world.shapes))
    weight = await _downward_force(arm) - unloaded
    require_load(arm, gripper, world, f"{thing} slipped out as it was lifted")
    arm.set_payload(max(weight, 0.0) / GRAVITY, centre)


def hand_of(gripper: Gripper) -> Hand:
    model = gripper.model
    blocks = (model.finger, model.knuckle, model.palm)
    return Hand(model.stroke, np.array([(block.low, block.high) for block in blocks], float))


def forget_load(arm: Arm, gripper: Gripper, world: World) -> None:
    """Tell the planner and the arm that the gripper carries nothing."""
    if name := world.held(gripper.name):
        world.remove(name)
    arm.set_payload(0.0)


def require_no_load(arm: Arm, gripper: Gripper, world: World) -> None:
    """Fail with `already_holding` unless the fingers are empty. Forget what they last held."""
    if gripper.holding:
        raise Failure(f"{gripper.name} already holds something", code="already_holding")
    forget_load(arm, gripper, world)


def require_load(arm: Arm, gripper: Gripper, world: World, reason: str) -> None:
    """Fail with `dropped` unless there is still something between the fingers."""
    if not gripper.holding:
        forget_load(arm, gripper, world)
        raise Failure(reason, code="dropped")


async def _approach(arm: Arm, grasp: Pinch, thing: Named) -> None:
    """Go straight in. Feel the way, and come back out if the fingers meet anything."""
    start = arm.pose
    speed = APPROACH_SPEED if grasp.opening - grasp.width > 2 * TIGHT_MARGIN else FEELING_SPEED
    if await arm.move_linear(grasp.world_from_tool, speed=speed, until_force=BUMP):
        await arm.move_linear(start, ignore=thing.name)
        raise Failure(f"the fingers bumped into {thing}", code="blocked")


async def _downward_force(arm: Arm) -> float:
    total = 0.0
    for _ in range(WEIGHING_TICKS):
        await next_tick()
        total -= arm.wrench[2]
    return total / WEIGHING_TICKS


def _single_out(world: World, thing: SensedObject) -> Array:
    """Make the thing one shape of the world, whatever was seen since, and give all the rest."""
    if thing.name not in world.items:
        for name, shape in world.sensed.items():
            if within(shape, thing, SAME_THING).mean() > 0.5:
                world.remove(name)
    world.put(thing.name, solid_of(thing))
    return points_on(shape for name, shape in world.shapes.items() if name != thing.name)


async def _choose_grasp(
    arm: Arm, gripper: Gripper, world: World, thing: SensedObject, lift: float
) -> tuple[Grasp, Array]:
    """The best grasp that the arm can make, and the posture at which its approach begins."""
    from sapwood.perception.grasping import FROM_ABOVE, FROM_THE_SIDE, find_grasps

    neighbours, hand, refusal = _single_out(world, thing), hand_of(gripper), None
    for tilts in (FROM_ABOVE, FROM_THE_SIDE):
        found = await offload(find_grasps, thing, neighbours, hand, tilts)
        grasps = [twin for grasp in found for twin in grasp.twins(nearest_to=arm.pose)]
        if not grasps:
            continue
        reaches = await arm.reachable(
            [grasp.route(STANDOFF, lift) for grasp in grasps],
            opening=[grasp.opening for grasp in grasps],
            ignore=thing.name,
            first=1,
        )
        if reaches[-1].joints is not None:
            publish("grasp", grasps[len(reaches) - 1].world_from_tool)
            return grasps[len(reaches) - 1], reaches[-1].joints
        refusal = refusal or reaches[0].reason
    if refusal:
        raise Failure(f"{arm.name} can reach no grasp on {thing}: {refusal}", code="unreachable")
    too_wide = f"it is too wide for {gripper.name}, which opens to {1000 * hand.stroke:.0f} mm"
    cause = too_wide if thing.size[1] > hand.stroke else "it is too flat, or too closely hemmed in"
    raise Failure(f"there is no grasp on {thing}: {cause}", code="no_grasp")
