"""One pass of shape servoing: decide on an action, and make it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import Field

from sapwood.core.units import Number
from sapwood.drivers.devices.group import Group
from sapwood.perception.servoing.body import Moved, ShapeAction, ShapeGoal, SoftBody
from sapwood.skills.api import Arm, Duration, Failure, offload, skill, sleep
from sapwood.skills.moving import ToolSpeed
from sapwood.skills.soft_grasping import NETWORKS, DeformerModel, arms_named
from sapwood.skills.soft_sensing import MODELLING

SHARES = (1.0, 0.85, 0.65, 0.4, 0.2)
"""How much of an action is tried, in turn, if the arms cannot make all of it."""
REFUSALS = ("unreachable", "collision", "workspace", "joint_limit")


@skill(loads=NETWORKS, extra="learned")
async def predict_action(
    body: SoftBody, goal: ShapeGoal, model: DeformerModel = "compact"
) -> ShapeAction:
    """Ask DeformerNet how the tools that grip a body should move.

    The result has the longest `distance` and the largest `angle`. It is `worthwhile` if some
    tool is to move by over 6 mm.

    Args:
        model: A shipped model's name, or a file that `sapwood train deformer` made.
    """
    from sapwood.perception.servoing.choosing import predict

    require_grips(body)
    return await offload(predict, body, goal, Path(model))


@skill(loads=MODELLING)
async def refine_action(
    body: SoftBody, goal: ShapeGoal, guess: ShapeAction | None = None
) -> ShapeAction:
    """Search the body's elastic model for the action that brings it nearest to its goal.

    The result has an `expected_error`, and is `worthwhile` if that is a gain.

    Args:
        guess: An action to start the search from, besides standing still.
    """
    from sapwood.perception.servoing.finishing import refine

    require_grips(body)
    return await offload(refine, body, goal, guess, latency=0.15)


@skill(loads=MODELLING)
async def servo_step(
    arms: Sequence[Arm],
    body: SoftBody,
    action: ShapeAction,
    max_strain: Annotated[Number, Field(gt=0)] = 1.0,
    speed: ToolSpeed = 0.15,
    settle: Annotated[Duration, Field(ge=0)] = 0.3,
) -> Moved:
    """Move the gripping tools together, in straight lines, and let the body come to rest.

    An action that the arms cannot make whole is cut short. The result has the `share` that was
    made, which may be 0, and the `refusal`. Fails with `strain`, before anything moves, if the
    action would stretch the body too far.

    Args:
        max_strain: The most that any part may grow. 1 is to twice its length.
        speed: Of the faster tool.
        settle: How long to wait afterwards.
    """
    from sapwood.perception.servoing.finishing import expected_strain

    group, refusal = Group(*arms_named(arms, action.arms)), ""
    strain = action.expected_strain or await offload(expected_strain, body, action.targets)
    if strain > max_strain:
        reason = f"the next move would stretch {body} by {strain:.0%}, more than {max_strain:.0%}"
        raise Failure(reason, code="strain")
    for share in SHARES:
        poses = [
            a.part_way_to(b, share) for a, b in zip(action.starts, action.targets, strict=True)
        ]
        try:
            await group.move_linear(poses, speed=speed)
        except Failure as failure:
            if failure.code not in REFUSALS:
                raise
            refusal = refusal or str(failure)
        else:
            await sleep(settle)
            return Moved(share, refusal)
    return Moved(0.0, refusal)


def require_grips(body: SoftBody) -> None:
    if not body.grips:
        raise Failure(f"no arm grips {body}: use `grasp_soft_body` first", code="not_gripped")
