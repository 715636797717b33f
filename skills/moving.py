"""Moving the arm."""

from typing import Annotated, Literal

from pydantic import Field

from sapwood.skills.api import Arm, Failure, Force, Point, Pose, Speed, Target, skill

ToolSpeed = Annotated[Speed, Field(gt=0)]


@skill
async def move_to(arm: Arm, target: Target, speed: ToolSpeed | None = None) -> None:
    """Plan a path around all that is known or has been sensed, and follow it.

    Fails with `unreachable` if no free posture reaches the target, and with `no_path` if there
    is no way to it.

    Args:
        target: A named pose, a tool pose `{xyz, rpy}`, or `{joints: [...]}`.
        speed: The tool's top speed. The default, and the most, is the cell's limit.
    """
    await arm.move_to(target, speed=speed)


@skill
async def move_linear(
    arm: Arm,
    target: Target | None = None,
    by: Point | None = None,
    frame: Literal["world", "tool"] = "world",
    speed: ToolSpeed | None = None,
    until_force: Annotated[Force, Field(gt=0)] | None = None,
) -> Pose:
    """Move the tool along a straight line, and give the pose at which it stopped.

    The whole line is checked before the arm starts. With `until_force`, reaching the end
    without a touch fails with `no_contact`.

    Args:
        target: Where the line ends: a named pose or a tool pose. Give this or `by`.
        by: An offset from where the tool is.
        frame: The axes of `by`. The tool's z is the way that the fingers point.
        speed: The tool's top speed. The default, and the most, is the cell's limit.
        until_force: Move slowly, and stop when something pushes back this hard.
    """
    if by is not None and target is None:
        target = arm.pose @ Pose(by) if frame == "tool" else arm.pose.shifted(by)
    elif by is not None or target is None:
        raise Failure("move_linear needs either `target` or `by`", code="bad_command")
    touched = await arm.move_linear(target, speed=speed, until_force=until_force)
    if until_force is not None and not touched:
        raise Failure("the tool reached the end of its line without a touch", code="no_contact")
    return arm.pose
