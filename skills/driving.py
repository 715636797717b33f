"""Driving a mobile base."""

from typing import Annotated

from pydantic import Field

from sapwood.skills.api import Base, Pose, Speed, skill


@skill
async def drive_to(
    base: Base, target: Pose, speed: Annotated[Speed, Field(gt=0)] | None = None
) -> Pose:
    """Turn towards a place, drive straight to it and turn again, and give the pose reached.

    It does not go round things: it fails with `collision` before a known obstacle, and with
    `blocked` if the base does not get there. A place less than a metre behind is backed up to.

    Args:
        target: In the world frame. Only its x, y and yaw count.
        speed: The top speed. The default, and the most, is the cell's limit.
    """
    await base.move_to(target, speed=speed)
    return base.pose
