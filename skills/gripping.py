"""Opening and closing the gripper."""

from typing import Annotated

from pydantic import Field

from sapwood.skills.api import ArmView, Failure, Force, Gripper, Length, World, skill

GripForce = Annotated[Force, Field(gt=0)]


@skill
async def open_gripper(
    gripper: Gripper,
    world: World,
    arm: ArmView | None = None,
    width: Annotated[Length, Field(ge=0)] | None = None,
) -> None:
    """Move the fingers apart, which lets go of whatever they hold.

    Args:
        width: The gap between the pads. The default is fully open.
    """
    try:
        await gripper.open(width)
    finally:
        if arm is not None and not gripper.holding:
            world.release(gripper.name, arm.pose)


@skill
async def close_gripper(
    gripper: Gripper, force: GripForce | None = None, must_hold: bool = False
) -> bool:
    """Close the fingers until they stall, and give whether they hold anything.

    Args:
        force: How hard to squeeze. The default is 40 N.
        must_hold: Fail with `missed_grasp` if there is nothing between the fingers.
    """
    holding = await gripper.close(force)
    if must_hold and not holding:
        raise Failure(f"{gripper.name} closed on nothing", code="missed_grasp")
    return holding
