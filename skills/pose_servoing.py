"""Position-based visual servoing of an arm and its base."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from sapwood.core.geometry import Array
from sapwood.perception.pose.following import TargetFilter
from sapwood.perception.pose.stances import TILT, Side
from sapwood.perception.pose.target import TargetPose
from sapwood.skills.api import (
    Angle,
    Arm,
    Base,
    Camera,
    Duration,
    Failure,
    Length,
    Live,
    Pose,
    World,
    next_tick,
    now,
    offload,
    publish,
    skill,
    stamp,
)
from sapwood.skills.looking_out import note_obstacles
from sapwood.skills.servo_progress import Progress

if TYPE_CHECKING:
    from sapwood.drivers.devices.visual_servo import VisualServo

GIVE_UP_AFTER = 1.0
"""Seconds of standing with no fresh estimate, after which the target is lost."""
PLAN_PERIOD = 1.0
"""Seconds."""
MOST_REFUSALS = 3
"""So many plans in a row must fail, since an estimate may be poor."""
SCAN_EVERY = 0.3
"""Metres of driving between two depth images. An arm alone takes one for each plan."""
ONE_DEGREE = math.radians(1)

Positive = Annotated[Length, Field(gt=0)]


@skill(loads=["sapwood.drivers.devices.visual_servo", "sapwood.perception.surroundings"])
async def pbvs_approach(
    arm: Arm,
    world: World,
    target: Live[TargetPose],
    base: Base | None = None,
    cameras: Sequence[Camera] = (),
    standoff: Positive = 0.3,
    tilt: Annotated[Angle, Field(ge=-1.2, le=1.2)] = TILT,
    side: Side | None = None,
    to_grasp: bool = False,
    park: Pose | None = None,
    follow_for: Annotated[Duration, Field(ge=0)] = 0.0,
    within: Positive = 0.004,
    angle: Annotated[Angle, Field(gt=0)] = ONE_DEGREE,
    max_age: Annotated[Duration, Field(gt=0)] = 0.8,
    trust_odometry: bool = False,
) -> TargetPose:
    """Servo the arm, and its base, until the tool faces a target, and give the target's pose.

    Run `estimate_pose` beside it in a `race`. It succeeds once the base is in its place and new
    images show the tool to be in its own. Fails with `lost`, `unreachable`, `stalled`,
    `not_located`, or the code of what the robot would run into.

    Args:
        target: The variable in which `search` and `estimate_pose` store theirs.
        base: Write `null` to use the arm alone.
        cameras: The one that sees the target keeps it in view, and its depth shows obstacles.
        standoff: From the tool to the centre of the target's box, at which it points.
        tilt: From how far above it faces an upright side.
        side: The side to face, by the target's axis that points out of it. The default is the
            easiest. A marker is faced from the front.
        to_grasp: Stop the base near enough to grasp the target from above, if it can get there.
        park: Exactly where the base should end up. The frame is on the floor under the target,
            with x the way that the tool points.
        follow_for: Once the tool has caught up with the target, follow it for at least this long.
        within: How near its place the tool must come.
        angle: And by what angle it may be turned.
        max_age: The robot brakes while the newest estimate is older than this.
        trust_odometry: Let a camera in the room guide a base that it has not located.
    """
    from sapwood.drivers.devices.visual_servo import VisualServo, Wish

    track, name = TargetFilter(target.value), target.value.name
    camera = next((camera for camera in cameras if camera.name == track.latest.camera), None)
    servo = VisualServo(arm, base, camera, Wish(standoff, tilt, side, to_grasp, park))
    if base and track.latest.unchecked and not (trust_odometry or base.markers_at(stamp())):
        cause = f"a camera in the room cannot tell where {base.name} is, and its odometry drifts"
        raise Failure(f"{cause}. Give the arm or the base a `marker` in the cell", "not_located")
    progress = Progress(servo, arm, (within, angle), follow_for, trust_odometry)
    fresh_at = now()
    with closing(_keep_planning(servo, track, world, base, camera)) as planning:
        while True:
            track.update(target.value)
            if track.confirmed and stamp() - track.stamp < max_age:
                fresh_at = now()
                planning.send(None)
                servo.step(track)
                if progress.done(track):
                    return replace(track.latest, pose=replace(track.at(stamp()), stamp=track.stamp))
            elif now() - fresh_at > GIVE_UP_AFTER:
                raise Failure(_why_lost(name, stamp() - track.latest.stamp, max_age), code="lost")
            await next_tick()


def _why_lost(name: str, age: float, max_age: float) -> str:
    if age < max_age:
        return f"the estimates of {name} do not agree with each other"
    return f"the last estimate of {name} is {age:.1f} s old"


async def _keep_planning(
    servo: VisualServo, track: TargetFilter, world: World, base: Base | None, camera: Camera | None
) -> None:
    """Never returns. It is stepped beside the servo, so that the robot moves on meanwhile."""
    refusals, scanned_from, unseen = 0, None, np.zeros((0, 2))
    while True:
        due, restarts = now() + PLAN_PERIOD, track.restarts
        if camera and not (base and scanned_from and _driven(scanned_from, base) <= SCAN_EVERY):
            scanned_from = base.pose if base else None
            unseen = await _scan(camera, world, track)
        try:
            await servo.replan(track, unseen)
            refusals = 0
        except Failure:
            if (refusals := refusals + 1) == MOST_REFUSALS:
                raise
        await next_tick()
        if servo.goal:
            publish("goal", servo.goal)
        while now() < due and track.restarts == restarts:
            await next_tick()


def _driven(start: Pose, base: Base) -> float:
    distance, angle = start.distance_to(base.pose)
    return distance + 0.3 * angle


async def _scan(camera: Camera, world: World, track: TargetFilter) -> Array:
    """Bring the world up to date, and give the places where obstacles may go on unseen."""
    from sapwood.perception.surroundings import unseen_parts

    scan = await camera.capture()
    target = replace(track.latest, pose=track.at(scan.stamp))
    points = await note_obstacles(world, camera, scan, target)
    return await offload(unseen_parts, points, world.views, latency=0.02)
