"""Correcting a base's odometry with cameras that are fixed in the room."""

from collections.abc import Sequence

from sapwood.skills.api import (
    BaseView,
    Camera,
    Failure,
    Pose,
    Scan,
    World,
    next_tick,
    offload,
    skill,
)
from sapwood.skills.furniture_cloud import EDGEWISE, FURNITURE, SIDES
from sapwood.skills.looking_out import SURROUNDINGS

MOST_LOOKS = 16
SETTLED = (3e-4, 3e-4)
"""Metres and radians by which a sighting still moves the base once it is located."""


@skill(loads=["sapwood.perception.pose.markers"])
async def locate_base(base: BaseView, world: World, cameras: Sequence[Camera]) -> Pose:
    """Find a standing base in the room by the robot's `marker`, and give its pose.

    From then on the cell's obstacles, regions and fixed cameras agree with the robot's own. Nothing
    moves. Fails with `not_located`.

    Args:
        cameras: Those on the robot are not used.
    """
    watching = [camera for camera in cameras if camera.mounted_on is None]
    start, first_time = base.pose, base.driven_since_located == float("inf")
    for _ in range(MOST_LOOKS):
        before = base.pose
        watching = [one for one in watching if await sight_markers(base, await one.snapshot())]
        if not watching:
            raise Failure(f"no camera in the room sees a `marker` on {base.name}", "not_located")
        await next_tick()  # The correction shows in the next reading.
        base_moved = zip(before.distance_to(base.pose), SETTLED, strict=True)
        if base.driven_since_located < SETTLED[0] and all(a < b for a, b in base_moved):
            break
    else:
        raise Failure(f"the sightings of {base.name} do not agree", code="not_located")
    if first_time:  # What the robot has seen so far is as far out as it was itself.
        for name, points in world.sensed.items():
            if name in (SURROUNDINGS, FURNITURE, SIDES, EDGEWISE):
                world.put(name, (base.pose @ start.inverse()).apply(points))
    return base.pose


async def sight_markers(base: BaseView, image: Scan) -> bool:
    """Correct odometry by each of the robot's markers in an image. False if it shows none."""
    from sapwood.perception.pose.sources import open_source

    sighted, camera_from_world = False, image.world_from_camera.inverse()
    for marker, believed in base.markers_at(image.stamp):
        track, guess = open_source(marker).track, camera_from_world @ believed
        if found := await offload(track, image.colour, image.intrinsics, guess, latency=0.02):
            base.locate(believed, image.world_from_camera @ found.pose, image.stamp)
            sighted = True
    return sighted
