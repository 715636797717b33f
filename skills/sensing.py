"""Looking at the cell, and keeping the planner's world in step with what is seen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from sapwood.core.geometry import Array
from sapwood.perception import solids
from sapwood.perception.cloud import Mask, PointTest, View
from sapwood.skills.api import (
    Arm,
    ArmView,
    Camera,
    Container,
    Failure,
    Length,
    Names,
    Point,
    Scan,
    Seen,
    SensedObject,
    World,
    offload,
    skill,
)

SEGMENTATION = ["sapwood.perception.segmentation"]
FAR_PADDING = 0.025
"""Metres round the robot within which a point far from the camera is taken to be of it."""
CLOSEST_LOOK = 0.3
"""Metres from an object's top, at which noise is low and the fingers are still well clear."""
RANGE_MARGIN = 0.06
"""Metres beyond its minimum range that the camera keeps, for what stands off a surface."""
LOOK_CLEARANCE = 0.025
"""Metres that the arm keeps from things while it looks, as it has seen only part of them."""
FRAMING = 0.03
"""Metres to spare around an object that is framed."""
LOOK_TILTS = (0.0, math.radians(15), math.radians(30))
"""From straight down, leaning towards the arm's base, which shortens the reach."""
OCCLUDED_BY = 0.03
"""Metres behind what an image shows at which a point is hidden, and not merely misplaced."""
MIN_ADDED_AREA = 1e-4
"""Square metres of new surface in a container that show that something was put in."""
TOUCHING = 0.006
"""Metres within which points from two looks are taken to meet."""
MOSTLY = 0.8
"""The share of a thing's points that must lie within a part for it to be a piece of it."""


@skill(loads=SEGMENTATION)
async def sense(
    world: World,
    camera: Camera,
    arm: ArmView | None = None,
    within: Annotated[str, Names("region")] | None = None,
    merge: Seen | None = None,
    near: Point | None = None,
) -> Seen:
    """Take a depth image and find the things on the table.

    The robot, the cell's obstacles and the table are left out. The result has `objects`,
    `containers` (bins and trays, each with its `contents`) and `glimpsed` (things cut off by the
    image's edge). Each thing has a `centre`, `size`, `colour`, `cloud` and `stamp`. All of them
    become obstacles for the planner, in place of what was seen there before.

    A bare table gives empty lists. An image with no depth fails with `empty_cloud`.

    Args:
        camera: The default is the one on the arm.
        within: One of the cell's regions. Things whose centres lie outside are not listed.
        merge: An earlier result, from any camera, whose images are used too. Nothing may have
            moved since.
        near: List things by their distance from this point, instead of tallest first.
    """
    scan = await camera.capture()
    region = world.regions[within].contains if within is not None else None
    robot = world.robot_mask(scan.stamp), world.robot_mask(scan.stamp, FAR_PADDING)
    masks = *robot, world.obstacle_mask()
    earlier = merge.views if merge else ()
    seen, shapes = await offload(_interpret, scan, earlier, *masks, region, process=True)
    _replace_stale(world, [view.scan for view in seen.views], shapes)
    return seen if near is None else _nearest_first(seen, near)


@skill
async def look_at(
    arm: Arm,
    camera: Camera,
    target: SensedObject | Point,
    distance: Annotated[Length, Field(gt=0)] | None = None,
) -> None:
    """Move the wrist camera over a thing or a point, ready for `sense`.

    It looks straight down if it can, and otherwise at a slant or with the wrist turned.

    Args:
        target: Something that `sense` found, or a point.
        distance: From the camera to the point, or to the thing's top. The default is as near as
            keeps all of the thing in view, and at least 30 cm.
    """
    if isinstance(target, SensedObject):
        point = target.centre + np.array([0, 0, target.height / 2])
        radius = math.hypot(*target.size[:2]) / 2 + FRAMING
    else:
        point, radius = target, 0.0
    lens, closest = camera.intrinsics, max(CLOSEST_LOOK, camera.model.min_range + RANGE_MARGIN)
    framings = [(distance or max(closest, lens.range_to_frame(radius)), x) for x in rolls(camera)]
    if isinstance(target, SensedObject) and not distance:  # Lengthwise, it fits from nearer.
        length, width = target.size[:2] / 2 + FRAMING
        near = max(closest, lens.range_to_frame(width), 2 * length * lens.fx / lens.width)
        framings += [(near, sign * target.pose.rotation[:, 0]) for sign in (1, -1)]
    x, y, _ = point - arm.base_pose.position
    outward = np.array([x, y, 0]) / max(math.hypot(x, y), 1e-9)
    directions = [math.sin(tilt) * outward - (0, 0, math.cos(tilt)) for tilt in LOOK_TILTS]
    poses = [
        camera.tool_pose_facing(point, away, direction, right)
        for away, right in framings
        for direction in directions
    ]
    reaches = await arm.reachable(poses, first=1, clearance=LOOK_CLEARANCE)
    if reaches[-1].joints is None:
        raise Failure(f"{camera.name} cannot get over {target}: {reaches[0].reason}", "unreachable")
    await arm.move_to(reaches[-1].joints)


@skill(loads=SEGMENTATION)
async def confirm_added(container: Container, seen: Seen) -> Container:
    """Check by sight that a container holds something new, and give it as it now is.

    Fails with `not_seen` if the container is not among what was seen, and with `not_added` if
    nothing new lies within its walls. A thing that is perched on the rim does not count.

    Args:
        container: As it was seen before.
        seen: A later look into it.
    """
    from sapwood.perception.segmentation import added_area

    found = _nearest_first(seen, container.centre).containers
    if not found or math.dist(found[0].centre, container.centre) > container.size[1] / 2:
        raise Failure(f"{container} is no longer to be seen", code="not_seen")
    if await offload(added_area, container, found[0], latency=0.01) < MIN_ADDED_AREA:
        raise Failure(f"nothing new can be seen in {container}", code="not_added")
    return found[0]


@skill
def count_pieces(part: SensedObject, among: Seen, arrived: int = 1) -> int:
    """Give how many of the objects in an earlier look were really this one part, at least 1.

    From afar a thin or two-coloured part can look like several. An object is a piece of the
    part if it lies within it, or if it touches it and arrived where the part was put.

    Args:
        part: As it was seen from close by.
        among: The earlier look.
        arrived: How many new things were seen where the part was put.
    """
    shares = [solids.within(thing.cloud.points, part, TOUCHING).mean() for thing in among.objects]
    inside, touching = (sum(bool(share > least) for share in shares) for least in (MOSTLY, 0))
    return max(1, inside, min(touching, arrived))


def rolls(camera: Camera) -> list[Array]:
    """Ways for the image's rows to run: as they do now, and at each quarter turn from that."""
    right, down, _ = camera.pose.rotation.T
    return [right, down, -down, -right]


def _interpret(
    scan: Scan,
    earlier: Sequence[View],
    on_robot: PointTest,
    near_robot: PointTest,
    on_obstacle: PointTest,
    wanted: PointTest | None,
) -> tuple[Seen, dict[str, Array]]:
    from sapwood.perception.segmentation import segment, view_of

    seen, things = segment([*earlier, view_of(scan, on_robot, near_robot)], on_obstacle, wanted)
    return seen, {thing.name: solids.solid_of(thing) for thing in things}


def _replace_stale(world: World, scans: Sequence[Scan], shown: dict[str, Array]) -> None:
    """Forget the sensed points that these images cover, and put in what they show.

    A thing that is wholly behind something else, such as the arm, is kept.
    """
    from sapwood.perception.depth import hidden, in_view

    def stale(points: Array) -> Mask:
        if all(hidden(points, [scan], OCCLUDED_BY).all() for scan in reversed(scans)):
            return np.zeros(len(points), bool)
        return in_view(points, scans)

    world.forget(stale)
    for name, points in shown.items():
        world.put(name, points)


def _nearest_first(seen: Seen, point: Array) -> Seen:
    def distance(thing: SensedObject) -> float:
        return math.dist(thing.centre, point)

    return replace(
        seen,
        objects=tuple(sorted(seen.objects, key=distance)),
        containers=tuple(sorted(seen.containers, key=distance)),
        glimpsed=tuple(sorted(seen.glimpsed, key=distance)),
    )
