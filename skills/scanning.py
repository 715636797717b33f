"""Aiming the wrist camera at furniture, from afar and from close by."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from sapwood.core.geometry import Array, rotation_from_rpy
from sapwood.drivers.robots.space_specs import Region
from sapwood.perception.articulation.found import FarScan
from sapwood.perception.cloud import View
from sapwood.skills.api import (
    Arm,
    Camera,
    Direction,
    Failure,
    Length,
    Names,
    Point,
    Pose,
    Scan,
    World,
    offload,
    skill,
)
from sapwood.skills.furniture_cloud import NEARBY, remembered, take_in
from sapwood.skills.sensing import LOOK_CLEARANCE, RANGE_MARGIN

SCANNING = ["sapwood.perception.segmentation", "sapwood.perception.articulation.evidence"]
BERTH = 0.035
"""Metres that a planned move keeps from furniture, as a moved part is only roughly known."""
VIEWS = ((0, 0), (55, 0), (-55, 0), (0, 0.5), (0, -0.5), (110, 0), (-110, 0))
"""Each far view's bearing in degrees, and how many metres to the left the camera goes."""
PERCHES = ((0.08, 0, 0.7), (0.08, 0.2, 0.7), (0.08, -0.2, 0.7), (0.2, 0, 0.62), (0, 0.2, 0.45))
"""Places for the camera: metres ahead of the arm's base, to its left and above it."""
FAR_AIM, DOWNWARD = 0.75, math.radians(28)
"""The first image looks towards a place so many metres from the base, and so far below level."""
PAN, NOD = math.radians(42), math.radians(30)
"""How far the camera turns for another, where something is cut off."""
EDGE = 0.43
"""The share of the image, from its middle, that such a thing reaches."""
ZOOM_TILTS = (math.radians(20), math.radians(38), math.radians(55))

Place = Annotated[str, Names("region")] | Region
"""One of the cell's regions, or a box."""
Sight = tuple[Array, Array]
"""Where a camera is, and the unit vector that it looks along."""


@skill(loads=SCANNING)
async def far_scan(
    arm: Arm,
    camera: Camera,
    world: World,
    view: Annotated[int, Field(ge=0, lt=len(VIEWS))] = 0,
    towards: Place | None = None,
) -> FarScan:
    """Draw the wrist camera back over the arm's base, and look outwards at furniture.

    It turns for more images where the furniture runs out of the first. All that they show
    becomes an obstacle. Fails with `unreachable`.

    Args:
        view: 0 looks ahead, where the tool is at `home`, and 1 and 2 look 55 deg left and right.
            3 and 4 lean out to each side of what has been seen. 5 and 6 look 110 deg round.
        towards: A region that counts as ahead: one of the cell's, or `{box, pose}`.
    """
    base, (turn, lean) = arm.base_pose.position, VIEWS[view]
    region, known = region_of(world, towards), remembered(world)
    known = known[(np.linalg.norm(known - base, axis=1) < NEARBY) & (known[:, 2] > base[2])]
    aim = arm.named_pose("home").position
    if region or (lean and len(known)):
        aim = region.pose.position if region else np.median(known, axis=0)
    bearing = math.atan2(aim[1] - base[1], aim[0] - base[0]) + math.radians(turn)
    frame = Pose.from_xyz_rpy(base, (0, 0, bearing))
    leaning = [(ahead, lean * share, 0.6) for share in (1, 0.7) for ahead in (0.15, 0)]
    places = frame.apply(leaning if lean else PERCHES)

    aim = aim if lean else frame.apply((FAR_AIM, 0, 0))

    def sight(place: Array, left: int, down: int) -> Sight:
        yaw = math.atan2(aim[1] - place[1], aim[0] - place[0]) + left * PAN
        return place, rotation_from_rpy((0, DOWNWARD + down * NOD, yaw))[:, 0]

    views: list[View] = []
    tiles = [(0, 0)]
    for left, down in tiles:  # It grows, as far as the furniture runs out of each image.
        try:
            sights = (sight(place, left, down) for place in places)
            views.append(await look(arm, camera, world, sights, upright=True))
        except Failure as failure:
            if failure.code != "unreachable" or not views:
                raise
            continue
        places = np.r_[camera.pose.position[None], places]
        onward = [(left + across, down + along) for across, along in _cut_off(views[-1], base)]
        tiles += [tile for tile in onward if tile not in tiles and max(map(abs, tile)) < 2]
    return FarScan(view, tuple(views))


@skill(loads=SCANNING)
async def zoom_in_scan(
    arm: Arm,
    camera: Camera,
    world: World,
    point: Point,
    distance: Annotated[Length, Field(gt=0)] = 0.3,
    direction: Direction | None = None,
) -> Scan:
    """Move the wrist camera in front of a point and scan again.

    Where the arm cannot give a square view, it looks at a slant or from a little further off.
    Fails with `unreachable`.

    Args:
        distance: From the camera to the point. It is never less than 6 cm beyond the camera's
            minimum range.
        direction: To look along. The default is into the surface that has been seen there, or
            else along the camera's present line to the point.
    """
    from sapwood.perception.articulation.faces import ROUGH_FLATNESS, plane_near

    if direction is None:
        eye, known = camera.pose.position, remembered(world)
        plane = await offload(plane_near, known, point, eye, (-0.02, 0.15), ROUGH_FLATNESS)
        direction = -plane.rotation[:, 2] if plane else point - eye
        direction = direction if direction.any() else camera.pose.rotation[:, 2]
    sights = sights_of(arm, camera, world, point, direction / np.linalg.norm(direction), distance)
    return (await look(arm, camera, world, sights, f"look at {spelled(point)}")).scan


def sights_of(
    arm: Arm, camera: Camera, world: World, point: Array, direction: Array, distance: float
) -> Iterator[Sight]:
    """Clear lines to a point, squarest first, and at each slant those from nearer the arm first."""
    distance = max(distance, camera.model.min_range + RANGE_MARGIN)
    frame, known = _camera_frame(direction, point - arm.base_pose.position), remembered(world)
    shoulder, turns = arm.base_pose.position + np.array([0, 0, 0.7]), np.arange(8) * math.pi / 4
    rings = [[direction]]
    for tilt in ZOOM_TILTS:
        aside = np.column_stack([np.cos(turns), np.sin(turns)]) @ frame[:, :2].T
        ring = math.cos(tilt) * direction + math.sin(tilt) * aside
        rings.append(sorted(ring, key=lambda way: float(way @ (shoulder - point)))[:5])
    for reach in (distance, 1.35 * distance):
        for way in (way for ring in rings for way in ring):
            back = (point - known) @ way
            off = np.linalg.norm(known - point + np.outer(back, way), axis=1)
            if ((back > 0.1) & (back < reach) & (off < 0.03)).sum() < 3:
                yield point - reach * way, way


async def look(
    arm: Arm,
    camera: Camera,
    world: World,
    sights: Iterable[Sight],
    purpose: str = "get a far view",
    upright: bool = False,
) -> View:
    """Take the first sight that the arm can, with the camera rolled as suits it, and scan."""
    if camera.mounted_on != arm.name:
        raise Failure(f"{camera.name} is not on {arm.name}, so it cannot be aimed", code="fixed")
    camera_from_tool, reason = camera.pose.inverse() @ arm.pose, "something is in the way"
    rolls = [rotation_from_rpy((0, 0, k * math.pi / 2)) for k in ((0, 2) if upright else range(4))]
    for index, (place, way) in enumerate(sights):
        frame = _camera_frame(way, place - arm.base_pose.position)
        poses = [Pose(place, frame @ roll) @ camera_from_tool for roll in rolls]
        reaches = await arm.reachable(poses, clearance=LOOK_CLEARANCE)
        best = min(reaches, key=lambda reach: reach.travel)
        if best.joints is not None:
            await arm.move_to(best.joints, berth=BERTH)
            return await take_in(world, await camera.capture(), arm.base_pose.position)
        reason = reason if index else best.reason
    raise Failure(f"{camera.name} cannot {purpose}: {reason}", code="unreachable")


def region_of(world: World, place: str | Region | None) -> Region | None:
    return world.regions[place] if isinstance(place, str) else place


def spelled(point: Sequence[float] | Array) -> str:
    return f"({', '.join(f'{value:.2f}' for value in point)})"


def _camera_frame(way: Array, outward: Array) -> Array:
    """Looks along `way` with a level horizon. Looking straight down, `outward` is at the top."""
    right = np.cross(way, (0, 0, 1) if abs(way[2]) < 0.98 else np.add(outward, (1e-6, 0, 0)))
    right /= np.linalg.norm(right)
    return np.column_stack([right, np.cross(way, right), way])


def _cut_off(view: View, base: Array) -> list[tuple[int, int]]:
    """The ways, as steps left and down, in which something near the arm runs out of an image."""
    lens, pose, points = view.scan.intrinsics, view.scan.world_from_camera, view.cloud.points
    points = points[(np.linalg.norm(points - base, axis=1) < NEARBY) & (points[:, 2] > 0.03)]
    x, y, z = pose.inverse().apply(points).T
    upright = -math.copysign(1, pose.rotation[2, 1])
    left, down = -upright * x / z * lens.fx / lens.width, upright * y / z * lens.fy / lens.height
    steps = ((0, -1), (1, 0), (-1, 0), (0, 1))
    return [(a, b) for a, b in steps if (a * left + b * down > EDGE).sum() > 40]
