"""Letting a person move the arm by hand."""

from sapwood.skills.api import Arm, Operator, Pose, next_tick, skill


@skill
async def guide(arm: Arm, operator: Operator, prompt: str) -> Pose:
    """Free the arm so that the operator can guide it, and give the tool's pose once they reply.

    Args:
        prompt: Where they should take it.
    """
    await operator.ask(prompt, each_tick=lambda: arm.freedrive(True))  # A hold turns it off.
    arm.freedrive(False)
    while arm.moving:
        await next_tick()
    return arm.pose
