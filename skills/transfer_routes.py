"""Choosing, among transferred grasps and placements, those that the arm can carry out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from sapwood.core.geometry import Array
from sapwood.drivers.devices.targets import Reach
from sapwood.perception.warp.demonstration import Demonstration
from sapwood.perception.warp.found import FoundShape, HeldShape
from sapwood.perception.warp.shape_fit import ShapeFit
from sapwood.skills.api import Arm, Failure, Gripper, Pose, offload

if TYPE_CHECKING:
    from sapwood.perception.warp.grasp_transfer import Jaws, TransferredGrasp
    from sapwood.perception.warp.placement_transfer import TransferredPlacement

STANDOFF = 0.06
"""Metres behind a grasp at which the straight approach begins, and the retreat ends."""
SPARE = 0.02
"""Metres kept free beyond and below the retreat, which begins wherever the child touched."""
MOST_GRASPS = 40
"""How many grasps that can be reached are tried with the placements."""
ROLL_COST = 4.0
"""Radians of the arm's travel that are worth a radian less of departure from the demonstration."""
SINGULAR_COST = 6.0
"""Radians of travel that are worth keeping away from a singularity. The moves that feel for the
place, and slip out of it, stray from the route that was checked."""
MORE_GRASPS = 6
"""How many more are tried when every placement from a grasp is near a singularity."""


async def choose_grasp(
    arm: Arm,
    gripper: Gripper,
    shown: Demonstration,
    child: FoundShape,
    parent: FoundShape | None,
    lift: float,
) -> tuple[TransferredGrasp, Array]:
    """The best grasp from which the child can be placed, and the posture that it begins at."""
    from sapwood.perception.warp.grasp_transfer import transfer_grasp

    grasps = await offload(transfer_grasp, shown, child.fit, _jaws_of(gripper))
    placements = await offload(_placements, shown, child.fit, parent.fit) if parent else []
    refusals, tried, most = [], 0, MOST_GRASPS
    awkward: tuple[TransferredGrasp, Array] | None = None
    while grasps and tried < most:
        reaches = await arm.reachable(
            [[g.pose.backed_off(STANDOFF), g.pose, g.pose.shifted((0, 0, lift))] for g in grasps],
            opening=[grasp.opening for grasp in grasps],
            ignore=child.name,
            first=1,
        )
        grasp, grasps, posture = (
            grasps[len(reaches) - 1],
            grasps[len(reaches) :],
            reaches[-1].joints,
        )
        if posture is None:
            refusals.append(f"{arm.name} can reach no grasp on {child}: {reaches[0].reason}")
            break
        if parent is None:
            return grasp, posture
        held, tried = HeldShape(child, shown, grasp.child_from_tool, grasp.opening), tried + 1
        try:
            if not (await _best_of(placements, arm, held, parent, grasp.pose))[2]:
                return grasp, posture
            awkward, most = awkward or (grasp, posture), min(most, tried + MORE_GRASPS)
        except Failure as failure:
            refusals.append(f"from any grasp that can be reached, {failure.reason}")
    if awkward:
        return awkward
    raise Failure(refusals[0], code="unreachable")


async def choose_placement(
    arm: Arm, held: HeldShape, parent: FoundShape
) -> tuple[TransferredPlacement, Array]:
    """The best placement of what is held, and the posture at which its way in begins."""
    placements = await offload(_placements, held.demonstration, held.shape.fit, parent.fit)
    return (await _best_of(placements, arm, held, parent, None))[:2]


@lru_cache(maxsize=1)
def _placements(
    shown: Demonstration, child: ShapeFit, parent: ShapeFit
) -> Sequence[TransferredPlacement]:
    """Those that a grasp was chosen for are wanted again once it is made."""
    from sapwood.perception.warp.placement_transfer import transfer_placement

    return transfer_placement(shown, child, parent)


async def _best_of(
    placements: Sequence[TransferredPlacement],
    arm: Arm,
    held: HeldShape,
    parent: FoundShape,
    grasp: Pose | None,
) -> tuple[TransferredPlacement, Array, bool]:
    """A placement, its first posture, and whether it is near a singularity.

    With a `grasp`, ask as if the child had been taken there, and accept the first that will do.

    The child passes closer to the parent than the planner allows, and its path was made to clear
    it. So the hand is checked without the child, and then both without the parent.
    """
    child = held.shape.name
    paths = [placement.tool_path(held.child_from_tool) for placement in placements]
    routes = [
        [*path, path[-1].backed_off(STANDOFF + SPARE).shifted((0, 0, -SPARE))] for path in paths
    ]
    bare = await arm.reachable(routes, opening=held.opening, without=child)
    free = [k for k, reach in enumerate(bare) if reach]
    free.sort(key=lambda k: bare[k].near_singularity)
    laden = await arm.reachable(
        [routes[k] for k in free],
        ignore=parent.name,
        holding=(child, grasp) if grasp else None,
        first=1 if grasp else None,
    )
    options = [
        (placements[k], reach.joints, reach)
        for k, reach in zip(free, laden, strict=False)
        if reach.joints is not None
    ]
    if not options:
        reason = (laden or bare)[0].reason
        raise Failure(f"{child} cannot be brought to {parent}: {reason}", code="unreachable")
    best, posture, reach = min(options, key=lambda option: _cost(option[0], option[2]))
    return best, posture, reach.near_singularity


def _cost(placement: TransferredPlacement, reach: Reach) -> float:
    roll = abs(placement.goal.roll)
    return reach.travel + ROLL_COST * roll + SINGULAR_COST * reach.near_singularity


def _jaws_of(gripper: Gripper) -> Jaws:
    from sapwood.perception.warp.grasp_transfer import Jaws

    model = gripper.model
    width, thickness, _ = model.finger_size
    palm = model.palm_size[:2]
    return Jaws(model.stroke, width, thickness, model.tip_depth, -model.palm_depth, palm)
