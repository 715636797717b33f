"""Finding the things in one place, such as a shelf, among furniture that is not in the cell."""

import math
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from sapwood.core.geometry import Array, rotation_from_rpy
from sapwood.drivers.robots.space_specs import Region
from sapwood.perception.cloud import PointTest, View
from sapwood.perception.solids import solid_of
from sapwood.skills.api import Angle, Arm, Camera, Seen, World, offload, skill
from sapwood.skills.looking_out import bearing_of
from sapwood.skills.scanning import SCANNING, Place, look, sights_of, spelled
from sapwood.skills.shapes import LOOK_TILT, NEAREST_LOOK

ON_SURFACE = 0.008
"""Metres above a shelf within which a sensed point is of the shelf, and stays an obstacle."""


@skill(loads=SCANNING)
async def look_into(
    arm: Arm,
    camera: Camera,
    world: World,
    place: Place,
    bearing: Angle = 0.0,
    tilt: Annotated[Angle, Field(gt=0, le=math.pi / 2)] = LOOK_TILT,
    merge: Seen | None = None,
) -> Seen:
    """Aim the wrist camera at a place, and find the things that stand in it, as `sense` does.

    What they stand on need not be in the cell. All that is seen outside the place, such as a
    cupboard's walls, is only an obstacle. Fails with `unreachable` or `empty_cloud`.

    Args:
        place: One of the cell's regions, or `{box, pose}`. It takes in the shelf, and no wall.
        bearing: Where the camera stands: 0 is towards the arm's base, and positive is anticlockwise
            from there, seen from above. If that is blocked, it looks from as near there as it can.
        tilt: Of the line of sight, from straight down.
        merge: An earlier look at the same place, whose images are used too.
    """
    region = world.regions[place] if isinstance(place, str) else place
    centre = region.pose.position
    distance = max(NEAREST_LOOK, camera.intrinsics.range_to_frame(max(region.box) / 2))
    way = rotation_from_rpy((0, -tilt, bearing_of(arm, centre) + bearing)) @ (0, 0, -1)
    sights = sights_of(arm, camera, world, centre, way, distance)
    view = await look(arm, camera, world, sights, f"look at {spelled(centre)}")
    earlier = merge.views if merge else ()
    seen, solids = await offload(_things_in, region, view, earlier, world.obstacle_mask())
    world.forget(lambda old: region.contains(old) & (seen.surface.height_of(old) >= ON_SURFACE))
    for name, points in solids.items():
        world.put(name, points)
    return seen


def _things_in(
    region: Region, view: View, earlier: Sequence[View], on_obstacle: PointTest
) -> tuple[Seen, dict[str, Array]]:
    from sapwood.perception.segmentation import segment

    inside = View(view.scan, view.cloud[region.contains(view.cloud.points)])
    seen, things = segment([*earlier, inside], on_obstacle)
    return seen, {thing.name: solid_of(thing) for thing in things}
