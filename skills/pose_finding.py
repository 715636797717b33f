"""Finding a known object, or a marker, in colour images."""

from __future__ import annotations

import math
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from sapwood.core.errors import tolerating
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
    stamp,
)
from sapwood.skills.locating import sight_markers
from sapwood.skills.looking_out import aim, aim_at, bearing_of, look_over_the_way

if TYPE_CHECKING:
    from sapwood.perception.pose.sources import PoseSource

SOURCES = ["sapwood.perception.pose.markers"]
TRACKING_LATENCY, DETECTION_LATENCY = 0.1, 0.3
"""The simulated seconds from an image's arrival to its pose."""
TRACKED_FOR = 1.0
"""Seconds for which the last pose is a good guess at the next."""
STALE = 0.6
"""A detection that comes more seconds than these after its image is tracked into a new one."""
ACROSS_A_ROOM = (math.radians(10), math.radians(45))
OVER_A_TABLE = (math.radians(80), math.radians(45), math.radians(10))
"""How far below the horizon it looks, on a mobile base and without one."""
OVERLAP = 0.25
"""The share of an image's width that the next look covers again."""
SWUNG_OVERLAP = 0.42
"""The same for a camera that an arm holds out from a turning base, which leaves gaps nearby."""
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
    if not. Of several instances it keeps to one. Nothing moves. Fails with `not_found`.

    Args:
        object: A shipped pose model's name, a file from `sapwood train pose`, or a marker such
            as `{id: 3, size: 8 cm}`.
        base: A camera in the room also corrects this base's odometry, from the robot's `marker`.
    """
    from sapwood.perception.pose.sources import open_source

    source, name = await offload(open_source, object, latency=0.0), str(object)
    image, last = await camera.snapshot(), world.targets.get((camera.name, name))
    unchecked = 0.0
    if base and camera.mounted_on is None:
        await sight_markers(base, image)
        unchecked = base.driven_since_located
    found, others = None, last.others if last else ()
    if last and image.stamp - last.stamp < TRACKED_FOR:
        found = await _track(source, image, last.pose)
    if found is None:
        found, others = await _detect(source, image, last)
        if found and stamp() - image.stamp > STALE:
            guess, newer = image.world_from_camera @ found.pose, await camera.snapshot()
            if again := await _track(source, newer, guess):
                found, image = again, newer
    if found is None:
        raise Failure(f"{camera.name} does not see {name}", code="not_found")
    target = TargetPose.seen(found, image, name, camera.name, source.mesh)
    world.targets[camera.name, name] = target = replace(target, unchecked=unchecked, others=others)
    publish("target", target.pose)
    return target


@skill(loads=[*SOURCES, "sapwood.perception.surroundings"])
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
    from view to view, with the base if there is room, or else with the arm. It does not drive,
    but it looks for obstacles on the floor between a base and the object. Fails with `not_found`.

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
            with tolerating("not_found"):
                seen = await estimate_pose(camera, world, object, base)
                if arm and turning and await look_over_the_way(arm, turning, camera, world, seen):
                    await estimate_pose(camera, world, object, base)
                return await estimate_pose(camera, world, object, base)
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
            for aside in GLANCES:
                await aim_at(arm, camera, last.centre, aside)
                yield
        else:
            yield
        await sleep(GLANCE_PERIOD)
    lens = camera.intrinsics
    overlap = SWUNG_OVERLAP if base and arm else OVERLAP
    count = math.ceil(math.pi / math.atan(lens.width / 2 / lens.fx) / (1 - overlap))
    turns = np.arange(count) * math.tau / count
    if base:
        for pitch in ACROSS_A_ROOM if arm else (0.0,):
            for heading in base.pose.rpy[2] + turns:
                turned = await _turn(base, heading)
                if await aim(arm, camera, heading, pitch) if arm else turned:
                    yield
    elif arm:
        ahead = bearing_of(arm, arm.pose.position)
        sideways = [turn for turn in turns[1:] if turn < 0.6 * math.pi]
        for turn in (0.0, *sideways, *np.negative(sideways)):
            for pitch in OVER_A_TABLE:
                if await aim(arm, camera, ahead + turn, pitch):
                    yield


async def _turn(base: Base, heading: float) -> bool:
    place = Pose.from_xyz_rpy(base.pose.position, (0.0, 0.0, heading))
    with tolerating("collision", "workspace"):
        await base.move_to(place)
        return True
    return False


async def _track(source: PoseSource, image: Scan, guess: Pose) -> PoseEstimate | None:
    """`guess` is in the world's frame."""
    guess = image.world_from_camera.inverse() @ guess
    colour, lens = image.colour, image.intrinsics
    return await offload(source.track, colour, lens, guess, latency=TRACKING_LATENCY)


async def _detect(
    source: PoseSource, image: Scan, last: TargetPose | None
) -> tuple[PoseEstimate | None, tuple[Array, ...]]:
    """The instance that `last` was, or else the best, and where the others are in the world."""
    colour, lens = image.colour, image.intrinsics
    found = await offload(source.detect, colour, lens, far=True, latency=DETECTION_LATENCY)
    centres = [image.world_from_camera.apply(estimate.centre) for estimate in found]
    index = last.among(centres, image.stamp) if last else 0
    if index is None or not found:
        return None, ()
    return found[index], (*centres[:index], *centres[index + 1 :])
