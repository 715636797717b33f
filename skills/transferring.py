"""Picking and placing new objects as one demonstration did (Interaction Warping)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from sapwood.core.errors import tolerating
from sapwood.perception.warp.demonstration import Demonstration
from sapwood.perception.warp.found import FoundShape, HeldShape, PlacedShape
from sapwood.skills.api import (
    Arm,
    ArmView,
    Camera,
    Failure,
    Force,
    Gripper,
    GripperView,
    Length,
    Pose,
    Scan,
    Seen,
    World,
    offload,
    publish,
    skill,
)
from sapwood.skills.gripping import GripForce
from sapwood.skills.picking import require_load, require_no_load, take_hold
from sapwood.skills.shapes import put_in_world
from sapwood.skills.transfer_routes import STANDOFF, choose_grasp, choose_placement

TRANSFER = [
    f"sapwood.perception.warp.{module}"
    for module in ("grasp_transfer", "placement_transfer", "registration")
]
OPEN_SPEED = 0.1
"""Metres a second on the way in, while the two objects are well apart."""
CLOSE_SPEED = 0.02
"""Metres a second once they are not."""
SET_DOWN = (0.01, 0.02, 0.035)
"""Metres below the predicted release to feel for a touch, in steps, as the arm may be low."""
SNAG = 6.0
"""Newtons on the way out that show a finger to be caught."""
GIVE_WAY = 0.008
"""Metres that the hand moves aside each time."""
MOST_SNAGS = 10
ON_HAND = 0.006
"""Metres from the robot within which a point is not of the held object."""
NEARLY_THERE = 0.015
"""Metres from the predicted release within which an early touch is the place."""


@skill(loads=TRANSFER)
async def transfer_grasp(
    arm: Arm,
    gripper: Gripper,
    world: World,
    cameras: Sequence[Camera],
    demonstration: Demonstration | Annotated[list[Demonstration], Field(min_length=1)],
    child: FoundShape,
    parent: FoundShape | None = None,
    lift: Annotated[Length, Field(gt=0)] = 0.08,
    force: GripForce = 60.0,
) -> HeldShape:
    """Grasp a new object where the demonstration grasped its own, and lift it.

    If that grasp is blocked or out of reach, its neighbours and symmetric twins are tried. Fails
    with `already_holding`, `wrong_model`, `unknown_yaw`, `no_grasp`, `no_placement`,
    `unreachable`, `missed_grasp` or `dropped`.

    Args:
        cameras: Those that are not on the arm take a picture first, for `check_grip`.
        demonstration: A file from `sapwood teach demo`, or a list, of which the best is used.
        child: The object to move, from `find_shape`.
        parent: What it will be placed on. Then the grasp is one from which that can be done.
        lift: How far to raise it.
        force: How hard to squeeze.
    """
    from sapwood.perception.warp.placement_transfer import best_demonstration

    require_no_load(arm, gripper, world)
    for shape in filter(None, (child, parent)):
        put_in_world(world, shape)
    if isinstance(demonstration, list):
        demonstration = await offload(best_demonstration, demonstration)
    grasp, posture = await choose_grasp(arm, gripper, demonstration, child, parent, lift)
    publish("grasp", grasp.pose)
    before = await _capture_fixed(cameras, arm)
    await take_hold(arm, gripper, world, child, child.centre, grasp, posture, lift, force)
    return HeldShape(child, demonstration, grasp.child_from_tool, grasp.opening, before)


@skill(loads=TRANSFER)
async def check_grip(
    arm: ArmView, gripper: GripperView, world: World, cameras: Sequence[Camera], held: HeldShape
) -> HeldShape:
    """Look at a held object, and allow for how it has shifted between the fingers.

    The result's `shift` is how far. With no fixed camera that sees it well, nothing is changed.

    Args:
        cameras: The same as `transfer_grasp` had. Those on the arm are too near, and are not used.
        held: From `transfer_grasp`.
    """
    from sapwood.perception.warp.registration import displacement, slip

    after = await _capture_fixed(cameras, arm)
    if not (after and held.before and gripper.holding):
        return held
    shape, carried = held.shape, arm.pose @ held.child_from_tool.inverse()
    on_robot = world.robot_mask(after[0].stamp, ON_HAND, load=False)
    found = await offload(slip, shape.fit, held.before, after, carried, on_robot)
    if found is None:
        return replace(held, shift=0.0)
    world.attach(shape.name, gripper.name, arm.pose, shape.at(found).fit.mesh)
    shift = displacement(shape.fit, carried, found)
    return replace(held, child_from_tool=found.inverse() @ arm.pose, shift=shift)


@skill(loads=TRANSFER)
async def transfer_placement(
    arm: Arm,
    gripper: Gripper,
    world: World,
    held: HeldShape,
    parent: FoundShape,
    force: Annotated[Force, Field(gt=0)] = 4.0,
) -> PlacedShape:
    """Bring the held object to a new parent as the demonstration did, set it down and back away.

    Fails with `dropped`, or, still holding it, with `wrong_model`, `unknown_yaw`, `no_placement`,
    `unreachable`, `blocked` (it met something on the way in) or `no_contact`.

    Args:
        held: From `transfer_grasp`.
        parent: What to place it on or in, from `find_shape`.
        force: The push that counts as a touch.
    """
    require_load(arm, gripper, world, f"{held.shape} is no longer in {gripper.name}")
    put_in_world(world, parent)
    placement, posture = await choose_placement(arm, held, parent)
    path = placement.tool_path(held.child_from_tool)
    publish("placement", placement.pose)
    await arm.move_to(posture)
    require_load(arm, gripper, world, f"{held.shape} was lost on the way")
    await _bring_in(arm, path, placement.roomy, parent, force)
    require_load(arm, gripper, world, f"{held.shape} was lost as it was placed")
    child, goal = held.shape.at(arm.pose @ held.child_from_tool.inverse()), placement.goal
    pivot = (child.fit.pose @ goal.pose.inverse()).apply(goal.pivot)
    placed = PlacedShape(child, parent, pivot, goal.outwards, goal.hangs)
    await _let_go(arm, gripper, world, placed, held.opening)
    return placed


@skill(loads=TRANSFER)
async def confirm_placed(world: World, placed: PlacedShape, seen: Seen) -> FoundShape:
    """Check by sight that an object stayed as it was placed, and give it as it now is.

    One that was set down must not have tipped or slid off. One that was threaded on may have
    swung, but must still hang there. The parent must not have moved. Fails with `not_placed`.

    Args:
        placed: From `transfer_placement`.
        seen: A later look at it.
    """
    from sapwood.perception.warp.registration import settled

    shape = await offload(settled, placed, seen.views)
    for one in (shape, placed.parent):
        put_in_world(world, one)
    return shape


async def _capture_fixed(cameras: Sequence[Camera], arm: ArmView) -> tuple[Scan, ...]:
    return tuple([await one.capture() for one in cameras if one.mounted_on != arm.name])


async def _let_go(
    arm: Arm, gripper: Gripper, world: World, placed: PlacedShape, width: float
) -> None:
    """Back well away, and keep the planner out of the space through which the child may swing."""
    from sapwood.perception.warp.registration import swept

    try:
        await gripper.open(width)
    finally:
        world.release(gripper.name, arm.pose)
    if not placed.hangs:
        await arm.move_linear(
            arm.pose.backed_off(STANDOFF), ignore=[placed.shape.name, placed.parent.name]
        )
        return
    await _slip_out(arm, placed)
    # Further is better, but the arm may have no room for it.
    with tolerating("unreachable", "collision", "workspace", "joint_limit"):
        await arm.move_linear(arm.pose.backed_off(STANDOFF), ignore=placed.shape.name)
    world.put(placed.shape.name, swept(placed))


async def _slip_out(arm: Arm, placed: PlacedShape) -> None:
    """An object that swings against a finger can jam on it, so give way sideways to any snag."""
    clear, ahead = arm.pose.backed_off(STANDOFF), arm.pose.rotation[:, 2]
    for _ in range(MOST_SNAGS):
        if not await arm.move_linear(clear, speed=2 * CLOSE_SPEED, until_force=SNAG):
            return
        push = arm.wrench[:3] - (arm.wrench[:3] @ ahead) * ahead
        aside = GIVE_WAY * push / max(math.hypot(*push), 1e-9)
        await arm.move_linear(arm.pose.shifted(aside), speed=CLOSE_SPEED, until_force=SNAG)
        clear = clear.shifted(aside)
    raise Failure(f"the fingers are caught in {placed.shape}", code="blocked")


async def _bring_in(
    arm: Arm, path: Sequence[Pose], roomy: int, parent: FoundShape, force: float
) -> None:
    """Feel along the path, then down to a touch. Back out if the touch is not at the place."""
    touched = await arm.follow(path[1:roomy], speed=OPEN_SPEED, until_force=3 * force)
    touched = touched or await arm.follow(path[roomy:], speed=CLOSE_SPEED, until_force=2 * force)
    short = arm.pose.distance_to(path[-1])[0]
    if touched and short < NEARLY_THERE:
        return
    for depth in () if touched else SET_DOWN:
        if await arm.move_linear(path[-1].shifted((0, 0, -depth)), until_force=force):
            return
    passed = [pose for pose in path if pose.distance_to(path[-1])[0] >= short or not touched]
    await arm.follow(passed[::-1], ignore=parent.name)
    if touched:
        raise Failure(
            f"something is in the way, {100 * short:.1f} cm short of the place", "blocked"
        )
    raise Failure(f"the object touched nothing where {parent} should be", code="no_contact")
