"""From depth images to the things on a table, by geometry and colour alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import cv2
import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose
from sapwood.perception.cloud import (
    MIN_HEIGHT,
    NOISE_FACTOR,
    Cloud,
    Container,
    Mask,
    PointTest,
    Relief,
    Seen,
    SensedObject,
    Surface,
    View,
)
from sapwood.perception.clusters import same_colour, split_by_colour, split_by_gaps
from sapwood.perception.colours import colour_name
from sapwood.perception.containers import RIM_BAND, Walls, find_walls
from sapwood.perception.depth import POINT_ANGLE, cloud_from_scan, hidden, well_in_view
from sapwood.perception.scan import Intrinsics, Scan
from sapwood.perception.solids import within
from sapwood.perception.surface import (
    DECLARED_WITHIN,
    find_surface,
    levelled,
    other_than_table,
    relief_of,
)

MIN_AREA = 1.2e-4
"""Square metres of surface below which a cluster is noise."""
MIN_POINTS = 12
MAX_FLOOR = 0.025
"""Metres above the table at which a container's floor may be."""
ASKEW, AS_HIGH = 0.04, 0.015
"""Metres by which two views may disagree on a wall's place, and on its height."""
FAR = 0.3
"""Metres from the camera beyond which a degree of error in its aim matters."""


def view_of(scan: Scan, on_robot: PointTest, near_robot: PointTest | None = None) -> View:
    """A scan with its cloud, less the robot and what it holds.

    An error in the camera's aim grows with range, so far points get the looser `near_robot`.
    """
    cloud = cloud_from_scan(scan)
    robot = on_robot(cloud.points)
    if near_robot:
        robot |= near_robot(cloud.points) & (_ranges(cloud) > FAR)
    return View(scan, cloud[~robot])


def segment(
    views: Sequence[View], on_obstacle: PointTest, wanted: PointTest | None = None
) -> tuple[Seen, list[SensedObject]]:
    """Find the table and what stands on it.

    Returns what was seen of the things whose centres are `wanted`, and a flat list of every
    thing, wanted or not, for the planner to keep clear of.
    """
    reliefs = [view.relief or relief_of(view.cloud, on_obstacle) for view in views]
    views = [replace(view, relief=relief) for view, relief in zip(views, reliefs, strict=True)]
    sample = Cloud.merge(levelled(reliefs, [relief.sample for relief in reliefs]))
    if len(sample) < 4 * MIN_POINTS:
        raise Failure(
            "the camera gave no usable depth: it is covered, too near or facing nothing",
            "empty_cloud",
        )
    table = find_surface(sample.points, on_obstacle) if len(views) > 1 else reliefs[0].table
    parts = [
        relief.raised if _is_one(table, relief) else view.cloud
        for view, relief in zip(views, reliefs, strict=True)
    ]
    cloud = Cloud.merge(levelled(reliefs, parts))
    surface = table or Surface(float(cloud.points[:, 2].min()))
    if table:
        flat = sample[np.abs(table.height_of(sample.points)) <= max(3 * table.noise, 0.001)]
        on_obstacle = other_than_table(on_obstacle, flat.points)
        cloud = cloud[table.height_of(cloud.points) > _clear_of(table, cloud, flat)]
    cloud = cloud[~on_obstacle(cloud.points)]

    finder = _Finder(surface, tuple(view.scan for view in views))
    things = sorted(finder.things(cloud), key=lambda thing: -thing.height)
    chosen = [thing for thing in things if not wanted or wanted(thing.centre[None])[0]]
    containers = [thing for thing in chosen if isinstance(thing, Container)]
    others = [thing for thing in chosen if not isinstance(thing, Container)]
    others = [one for one in others if not any(_is_wall_of(each, one) for each in containers)]
    whole = _whole(others, finder.scans)
    glimpsed = [thing for thing in others if thing not in whole]
    seen = Seen(
        tuple(whole), tuple(containers), tuple(glimpsed), cloud.stamp, surface, tuple(views)
    )
    inside = [item for thing in things if isinstance(thing, Container) for item in thing.contents]
    return seen, things + inside


def _is_wall_of(container: Container, thing: SensedObject) -> bool:
    """Whether a thing is the container's own wall, as a camera aimed a little off puts it."""
    alike = thing.colour == container.colour and abs(thing.height - container.height) < AS_HIGH
    if not (alike and thing.size[0] > container.size[1] / 2 and thing.size[1] < ASKEW):
        return False
    return bool(within(thing.cloud.points, container, ASKEW).all())


def _is_one(table: Surface | None, relief: Relief) -> bool:
    """Whether the plane that a view found is the table, and not the lid of something on it."""
    if not (table and relief.table):
        return False
    sample = relief.sample.points[::8]
    return bool(np.median(relief.table.under(sample) - table.under(sample)) < DECLARED_WITHIN)


def _whole(things: list[SensedObject], scans: Sequence[Scan]) -> list[SensedObject]:
    if not things:
        return []
    clear = well_in_view(np.concatenate([thing.cloud.points for thing in things]), scans)
    each = np.split(clear, np.cumsum([len(thing.cloud) for thing in things])[:-1])
    return [thing for thing, seen in zip(things, each, strict=True) if seen.all()]


def _ranges(cloud: Cloud) -> Array:
    rays = cloud.points - cloud.viewpoints
    ranges: Array = np.sqrt(np.einsum("ij,ij->i", rays, rays))
    return ranges


def _clear_of(surface: Surface, cloud: Cloud, flat: Cloud) -> Array:
    """For each point, the height that the table's noise does not reach. It grows with range²."""
    ranges, usual = _ranges(cloud), np.median(_ranges(flat))
    clear: Array = np.maximum(MIN_HEIGHT, NOISE_FACTOR * surface.noise * (ranges / usual) ** 2)
    return clear


def _spacing(cloud: Cloud) -> float:
    return POINT_ANGLE * float(np.median(_ranges(cloud[::8]))) if len(cloud) else 0.0


@dataclass(slots=True)
class _Finder:
    surface: Surface
    scans: tuple[Scan, ...]
    count: int = 0

    def things(self, cloud: Cloud) -> list[SensedObject]:
        """The containers in a cloud, and the objects outside them."""
        found: list[SensedObject] = []
        for cluster in split_by_gaps(cloud, _spacing(cloud)):
            if walls := find_walls(cluster.points, self.surface.height_of(cluster.points)):
                found += self._unpack(cluster, walls)
            else:
                found += self._objects(cluster, 0.0)
        return found

    def _objects(self, cluster: Cloud, floor: float) -> list[SensedObject]:
        spacing = _spacing(cluster)
        if len(cluster) < max(MIN_POINTS, MIN_AREA / spacing**2):
            return []
        top = np.quantile(self.surface.height_of(cluster.points), 0.7)
        if top - floor < 1.2 * self.surface.clearance:
            return []
        return [self._describe(part) for part in split_by_colour(cluster, spacing)]

    def _unpack(self, cluster: Cloud, walls: Walls) -> list[SensedObject]:
        """A container with its contents, then whatever touches its outside or sits on its rim."""
        spacing, heights = _spacing(cluster), self.surface.height_of(cluster.points)
        margin = max(0.003, spacing) + 2 * self.surface.noise
        inset = walls.inset(cluster.points)
        low = heights[(inset > walls.half_thickness + 2 * margin) & (heights < MAX_FLOOR)]
        covered = len(low) * spacing**2 / np.prod(2 * walls.half_size)
        floor = float(np.quantile(low, 0.3)) if covered > 0.2 else 0.0
        on_floor = heights < floor + self.surface.clearance
        own = walls.owns(inset, heights, margin) | (on_floor & (inset > 0))

        contents: list[SensedObject] = []
        outside: list[SensedObject] = []
        for rest in split_by_gaps(cluster[~own], spacing):
            depth = walls.inset(rest.points)
            sloping = walls.outside is not None and same_colour(rest, cluster[own])
            foot = walls.half_thickness + 2.5 * margin + sloping * walls.height / 4
            if np.abs(depth).max() < foot and (
                self.surface.height_of(rest.points).max() < walls.height + 2 * RIM_BAND
            ):
                continue
            for thing in self._objects(rest, floor if depth.mean() > 0 else 0.0):
                (contents if self._is_within(thing, walls) else outside).append(thing)

        seen = self._describe(cluster[own])
        base = float(self.surface.under(walls.world_from_rim.position))
        half = walls.half_size + walls.half_thickness
        yaw = walls.world_from_rim.rpy[2] + (math.pi / 2 if half[1] > half[0] else 0)
        measured = replace(
            seen,
            centre=np.array([*walls.world_from_rim.position[:2], base + walls.height / 2]),
            size=np.array([2 * half.max(), 2 * half.min(), walls.height]),
            yaw=yaw,
        )
        container = Container(
            **{field.name: getattr(measured, field.name) for field in fields(measured)},
            contents=tuple(contents),
            wall=2 * walls.half_thickness,
            floor=floor,
            rim=walls.outside,
        )
        return [container, *outside]

    def _is_within(self, thing: SensedObject, walls: Walls) -> bool:
        """Whether a thing is down between the walls, and not beside them or perched on them."""
        points = thing.cloud.points
        inset, heights = walls.inset(points), self.surface.height_of(points)
        over_a_wall = np.quantile(inset, 0.02) < walls.half_thickness
        perched = over_a_wall and np.quantile(heights, 0.5) > walls.height
        return bool(np.median(inset) > 0 and not perched)

    def _describe(self, cloud: Cloud) -> SensedObject:
        (x, y), (length, width), degrees = cv2.minAreaRect(cloud.points[:, :2].astype(np.float32))
        if width > length:
            length, width, degrees = width, length, degrees + 90
        base = float(self.surface.under(np.array([x, y, 0.0])))
        height = float(np.quantile(cloud.points[:, 2], 0.99)) - base
        red, green, blue = (int(value) for value in np.median(cloud.colours, axis=0))
        colour = colour_name((red, green, blue))
        self.count += 1
        return SensedObject(
            name=SensedObject.name_for(colour, self.count, cloud.stamp),
            cloud=cloud,
            centre=np.array([x, y, base + height / 2]),
            size=np.array([length, width, height]),
            yaw=math.radians((degrees + 90) % 180 - 90),
            colour=colour,
            rgb=(red, green, blue),
            stamp=cloud.stamp,
            surface=self.surface,
            scans=self.scans,
        )


def added_area(before: Container, after: Container) -> float:
    """Square metres of the contents' surface that lie where the earlier look saw empty space."""
    area = 0.0
    for thing in after.contents:
        points = thing.cloud.points
        new = np.ones(len(points), bool)
        if before.contents:
            for offset in MIN_HEIGHT * np.vstack([np.eye(3)[:2], -np.eye(3)[:2]]):
                new &= ~hidden(points + offset, before.scans, slack=-MIN_HEIGHT)
        area += new.sum() * _spacing(thing.cloud) ** 2
    return area


def warm_up() -> None:
    """Compile the kernels, and start Open3D's threads, on a block seen from above."""
    depth = np.full((48, 64), 0.5, np.float32)
    depth[16:32, 20:40] = 0.45
    above = Pose.from_xyz_rpy((0, 0, 0.5), (math.pi, 0, 0))
    lens = Intrinsics(64, 48, 200.0, 200.0, 31.5, 23.5)

    def nothing(points: Array) -> Mask:
        return np.zeros(len(points), bool)

    scan = Scan(np.zeros((48, 64, 3), np.uint8), depth, lens, above, 0.0)
    segment([view_of(scan, nothing)], nothing)
