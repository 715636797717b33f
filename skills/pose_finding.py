"""Finding a known object, or a marker, in colour images."""

from __future__ import annotations

import math
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from sapwood.core.geometry import Array
from sapwood.perception.pose.estimate import PoseEstimate
from sapwood.perception.pose.source_specs import Sought
from sapwood.perception.pose.target import TargetPose
from sapwood.skills.api import (
    Arm,
    Base,
    BaseView,
    Camera,
    Duration,
    Failure,
    Pose,
    Scan,
    World,
    now,
    offload,
    publish,
    skill,
    sleep,
)

SOURCES = ["sapwood.perception.pose.markers"]
TRACKING_LATENCY, DETECTION_LATENCY = 0.1, 0.3
"""The simulated seconds from an image's arrival to its pose."""
TRACKED_FOR = 1.0
"""Seconds for which the last pose is a good guess at the next."""
LOOKOUT = (0.38, 0.62)
"""Where a searching camera is held: out from the arm's base and above it, in lengths of the arm."""
ACROSS_A_ROOM = (math.radians(10), math.radians(45))
OVER_A_TABLE = (math.radians(80), math.radians(45), math.radians(10))
"""How far below the horizon it looks, on a mobile base and without one."""
OVERLAP = 0.25
"""The share of an image's width that the next look covers again."""
GLANCE_PERIOD = 0.3
"""Seconds between looks from one place."""
GLANCES = (0.0, 0.55, 0.0, -0.55)
"""Radians to the side of where the object was last seen, since it may have moved on."""


@skill(loads=SOURCES)
async def estimate_pose(
    camera: Camera, world: World, object: Sought, base: BaseView | None = None
) -> TargetPose:
    """Take a colour image, and give an object's pose in the world at the time of that image.

    It tracks from the last pose if that is recent, which is quick, and searches the whole image
    if not. Nothing moves. Fails with `not_found`.

    Args:
        object: A shipped pose model's name, a file from `sapwood train pose`, or a marker such
            as `{id: 3, size: 8 cm}`.
        base: A camera in the room also corrects this base's odometry, from the robot's `marker`.
    """
    from sapwood.perception.pose.sources import open_source

    source, name = await offload(open_source, object, latency=0.0), str(object)
    image, last = await camera.snapshot(), world.targets.get((camera.name, name))
    colour, lens, camera_from_world = (
        image.colour,
        image.intrinsics,
        image.world_from_camera.inverse(),
    )
    unchecked = await _locate(base, image) if base and camera.mounted_on is None else 0.0
    found = None
    if last and image.stamp - last.stamp < TRACKED_FOR:
        guess = camera_from_world @ last.pose
        found = await offload(source.track, colour, lens, guess, latency=TRACKING_LATENCY)
    if found is None:
        detected = await offload(source.detect, colour, lens, far=True, latency=DETECTION_LATENCY)
        if not detected:
            raise Failure(f"{camera.name} does not see {name}", code="not_found")
        found = _nearest(detected, camera_from_world.apply(last.centre)) if last else detected[0]
    target = TargetPose.seen(found, image, name, camera.name, source.mesh)
    world.targets[camera.name, name] = target = replace(target, unchecked=unchecked)
    publish("target", target.pose)
    return target


@skill(loads=[*SOURCES, "sapwood.drivers.devices.visual_servo"])
async def search(
    camera: Camera,
    world: World,
    object: Sought,
    arm: Arm | None = None,
    base: Base | None = None,
    patience: Annotated[Duration, Field(ge=0)] = 5.0,
) -> TargetPose:
    """Look round for an object until two images in a row show it, and give its pose.

    It looks ahead first, and then about where the object was last seen. Then it turns the camera
    from view to view, with the base if there is room, or else with the arm. It does not drive.
    Fails with `not_found`.

    Args:
        object: As for `estimate_pose`.
        arm: It moves only if it carries the camera. Write `null` to keep it still.
        base: Likewise.
        patience: How long to watch the place where it was last seen, or a fixed camera's view.
    """
    last = world.targets.get((camera.name, str(object)))
    arm = arm if arm and camera.mounted_on == arm.name else None
    turning = base if base and (arm or camera.mounted_on == base.name) else None
    async with aclosing(_views(camera, arm, turning, last, patience)) as views:
        async for _ in views:
            try:
                await estimate_pose(camera, world, object, base)
                return await estimate_pose(camera, world, object, base)
            except Failure:
                continue
    where = "anywhere round it" if arm or turning else "in its view"
    raise Failure(f"{camera.name} does not see {object!s} {where}", code="not_found")


async def _views(
    camera: Camera, arm: Arm | None, base: Base | None, last: TargetPose | None, patience: float
) -> AsyncGenerator[None, None]:
    """Yields each time that the camera is ready for another look."""
    yield
    end = now() + (patience if last or not (arm or base) else 0.0)
    while now() < end:
        if arm and last:
            x, y, z = last.centre - _lookout(arm, _bearing(arm, last.centre))
            for aside in GLANCES:
                await _aim(arm, camera, math.atan2(y, x) + aside, math.atan2(-z, math.hypot(x, y)))
                yield
        else:
            yield
        await sleep(GLANCE_PERIOD)
    lens = camera.intrinsics
    count = math.ceil(math.pi / math.atan(lens.width / 2 / lens.fx) / (1 - OVERLAP))
    turns = np.arange(count) * math.tau / count
    if base:
        for pitch in ACROSS_A_ROOM if arm else (0.0,):
            for heading in base.pose.rpy[2] + turns:
                turned = await _turn(base, heading)
                if await _aim(arm, camera, heading, pitch) if arm else turned:
                    yield
    elif arm:
        ahead = _bearing(arm, arm.pose.position)
        sideways = [turn for turn in turns[1:] if turn < 0.6 * math.pi]
        for turn in (0.0, *sideways, *np.negative(sideways)):
            for pitch in OVER_A_TABLE:
                if await _aim(arm, camera, ahead + turn, pitch):
                    yield


async def _turn(base: Base, heading: float) -> bool:
    place = Pose.from_xyz_rpy(base.pose.position, (0.0, 0.0, heading))
    try:
        await base.move_to(place)
    except Failure as failure:
        if failure.code not in ("collision", "workspace"):
            raise
        return False
    return True


async def _aim(arm: Arm, camera: Camera, heading: float, pitch: float) -> bool:
    """Whether the arm could hold the camera so."""
    direction = Pose.from_xyz_rpy(rpy=(0.0, pitch, heading)).rotation[:, 0]
    eye, here = _lookout(arm, heading), camera.pose
    if math.dist(eye, here.position) < 0.02 and direction @ here.rotation[:, 2] > 0.999:
        return True
    right = np.array([math.sin(heading), -math.cos(heading), 0.0])
    level = Pose(eye, np.column_stack([right, np.cross(direction, right), direction]))
    try:
        await arm.move_to(level @ here.inverse() @ arm.pose)
    except Failure as failure:
        if failure.code not in ("unreachable", "no_path"):
            raise
        return False
    return True


def _lookout(arm: Arm, heading: float) -> Array:
    out, up = arm.length * LOOKOUT[0], arm.length * LOOKOUT[1]
    return arm.base_pose.shifted((out * math.cos(heading), out * math.sin(heading), up)).position


def _bearing(arm: Arm, point: Array) -> float:
    x, y, _ = point - arm.base_pose.position
    return math.atan2(y, x)


def _nearest(estimates: Sequence[PoseEstimate], point: Array) -> PoseEstimate:
    return min(estimates, key=lambda estimate: math.dist(estimate.centre, point))


async def _locate(base: BaseView, image: Scan) -> float:
    """Correct its odometry if the image shows a marker, and give how far it has gone without."""
    from sapwood.perception.pose.sources import open_source

    for marker, believed in base.markers_at(image.stamp):
        guess = image.world_from_camera.inverse() @ believed
        track = open_source(marker).track
        if found := await offload(track, image.colour, image.intrinsics, guess, latency=0.02):
            base.locate(believed, image.world_from_camera @ found.pose, image.stamp)
    return base.driven_since_located
