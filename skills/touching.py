"""Choosing where the hand meets a door, drawer or lid, and getting there and back."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sapwood.core.errors import tolerating
from sapwood.core.geometry import Array
from sapwood.drivers.devices.targets import Course, Reach
from sapwood.perception.articulation.joint import Joint
from sapwood.perception.cloud import SEEN_AT
from sapwood.skills.api import Arm, Failure, Pose, World, next_tick, publish
from sapwood.skills.following import ARM_LIMITS, Contact, Effort

if TYPE_CHECKING:
    from sapwood.perception.articulation.faces import Face
    from sapwood.perception.articulation.touches import Touch

PART = f"part{SEEN_AT}the furniture"
"""Its name in the planner's world, while it is kept apart from the rest of the furniture."""
SWING_ROOM = 0.02
"""Metres. A door's far corner is not known better than this from the hand that moves it."""
STANDOFF = 0.07
"""Metres from a touch at which its straight approach begins."""
APPROACH_SPEED, BUMP = 0.04, 15.0
"""In m/s, and the newtons that end an approach or a retreat."""
TILT = 0.35
"""Radians by which the hand may turn on its way out."""
AWKWARD = 0.12
"""The share of a motion that is given up for a touch that is square and at the best place."""
TOUCHES_TRIED = 20
"""How many are compared at a time. More are, only if the arm can reach none of those."""


def touchable(world: World) -> list[str]:
    return [PART, *world.sensed]


def put_part(world: World, points: Array, face: Face, motions: Sequence[Pose] = ()) -> None:
    """Give the planner a part that is about to move, with room to spare round its `face`.

    What skims one of the cell's obstacles, now or after one of the `motions`, is left out.
    """
    points, skims = np.concatenate([points, face.outline(SWING_ROOM)]), world.obstacle_mask(0.04)
    for motion in (Pose(), *motions):
        points = points[~skims(motion.apply(points))]
    world.put(PART, points)


async def choose_touch(
    arm: Arm, world: World, touches: Sequence[Touch], motions: Sequence[tuple[Joint, float]]
) -> tuple[Touch, Array, float]:
    """The touch and posture that go furthest with the motions, and the share that they cover."""
    reason, swings = "there is no other way to touch it", any(joint.hinged for joint, _ in motions)
    for first in range(0, len(touches), TOUCHES_TRIED):
        batch = touches[first : first + TOUCHES_TRIED]
        courses = [
            Course(
                [touch.pose.backed_off(STANDOFF), touch.pose],
                [joint.path(touch.pose, travel) for joint, travel in motions],
            )
            for touch in batch
        ]
        reaches = await arm.how_far(courses, ignore=touchable(world), moving=PART, carried=swings)
        reach, touch = max(zip(reaches, batch, strict=False), key=_merit)
        if reach.joints is not None:
            publish("grasp", touch.pose)
            return touch, reach.joints, reach.progress
        reason = reason if first else reaches[0].reason
    raise Failure(f"{arm.name} cannot reach the part: {reason}", code="unreachable")


def _merit(pair: tuple[Reach, Touch]) -> float:
    return pair[0].progress - AWKWARD * pair[1].awkwardness if pair[0] else -math.inf


async def reach_for(arm: Arm, world: World, target: Pose, slack: float, feel: float) -> Contact:
    """Go straight to a pose. A bump more than `slack` metres short of it fails with `blocked`.

    For the last `feel` metres the fingers are close to things, and go slowly enough to strike one.
    """
    wrenches = []
    for _ in range(5):
        await next_tick()
        wrenches.append(arm.wrench)
    if not await _slide(arm, world, target @ Pose(np.array([0, 0, -feel])), APPROACH_SPEED):
        impact = arm.impact(target.rotation[:, 2])
        await _slide(arm, world, target, Effort.of(arm, None, None).safe_speed(impact))
    if math.dist(arm.pose.position, target.position) > slack:
        await back_off(arm, world)
        raise Failure("the hand bumped into something on its way in", code="blocked")
    return Contact(arm, np.mean(wrenches, axis=0), touchable(world))


async def back_off(arm: Arm, world: World) -> None:
    """Draw the hand back, tilting it if the arm is at a limit, so that the planner has room."""
    for target in (*_ways_out(arm.pose), arm.pose @ Pose(np.array([0, 0, -0.025]))):
        with tolerating(*ARM_LIMITS, "unreachable"):
            await _slide(arm, world, target, APPROACH_SPEED)
            return


async def can_back_off(arm: Arm, world: World) -> bool:
    """Whether the fingers can be drawn clear. A planned move from round a handle may strike it."""
    for target in _ways_out(arm.pose):
        if await arm.line_is_free(target, ignore=touchable(world)):
            return True
    return False


def _ways_out(tool: Pose) -> list[Pose]:
    straight = [(distance, (0.0, 0.0, 0.0)) for distance in (STANDOFF, 0.045)]
    tilted = [(0.055, (x * TILT, y * TILT, 0.0)) for x, y in ((0, 1), (0, -1), (1, 0), (-1, 0))]
    return [tool @ Pose.from_xyz_rpy((0, 0, -back), tilt) for back, tilt in (*straight, *tilted)]


async def _slide(arm: Arm, world: World, target: Pose, speed: float) -> bool:
    return await arm.move_linear(target, speed=speed, until_force=BUMP, ignore=touchable(world))
