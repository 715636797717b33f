"""Point clouds, and the things that are found in them. All are in the world frame, in metres."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose
from sapwood.core.units import Duration, Length, Point
from sapwood.perception.scan import Scan

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
PointTest = Callable[[Array], Mask]

MIN_HEIGHT = 0.004
"""Metres above the table below which a point is table, however little noise there is."""
NOISE_FACTOR = 3.5
"""Standard deviations of the table's noise below which a point is table."""
SEEN_AT = " seen at "
"""In a name, the mark of something that was sensed, and that a later look may replace."""


@dataclass(frozen=True, slots=True, eq=False)
class Cloud:
    """Coloured points, one in each row."""

    points: Array = field(repr=False)
    colours: NDArray[np.uint8] = field(repr=False)
    stamp: Duration
    viewpoints: Array = field(repr=False)
    """For each point, where the camera that saw it was."""

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Mask | Indices | slice) -> Cloud:
        if isinstance(rows, slice):
            return Cloud(self.points[rows], self.colours[rows], self.stamp, self.viewpoints[rows])
        chosen = np.flatnonzero(rows) if rows.dtype == bool else rows  # `take` is much quicker.
        points, viewpoints = self.points.take(chosen, 0), self.viewpoints.take(chosen, 0)
        return Cloud(points, self.colours.take(chosen, 0), self.stamp, viewpoints)

    @classmethod
    def merge(cls, clouds: Sequence[Cloud]) -> Cloud:
        """All the points of one or more clouds, as old as the oldest."""
        return cls(
            np.concatenate([cloud.points for cloud in clouds]),
            np.concatenate([cloud.colours for cloud in clouds]),
            min(cloud.stamp for cloud in clouds),
            np.concatenate([cloud.viewpoints for cloud in clouds]),
        )


@dataclass(frozen=True, slots=True, eq=False)
class Surface:
    """The nearly level plane that things stand on: `z = level + slope . (x, y)`."""

    level: Length = 0.0
    slope: tuple[float, float] = (0.0, 0.0)
    noise: Length = 0.0
    """The standard deviation of the points that were seen on it."""

    @property
    def clearance(self) -> Length:
        """Above it, from which a point is of something else."""
        return max(MIN_HEIGHT, NOISE_FACTOR * self.noise)

    def height_of(self, points: Array) -> Array:
        """How far each point is above the surface."""
        heights: Array = points @ np.array([-self.slope[0], -self.slope[1], 1.0]) - self.level
        return heights

    def under(self, points: Array) -> Array:
        """The z of the surface under each point."""
        return points[..., 2] - self.height_of(points)


@dataclass(frozen=True, slots=True, eq=False)
class SensedObject:
    """One thing that stands on a surface."""

    name: str
    """What it is called in the planner's world."""
    cloud: Cloud = field(repr=False)
    centre: Point
    """The middle of the upright box around it, which reaches down to the surface."""
    size: Point
    """That box's length, width and height. The length is the longer level side."""
    yaw: float
    """The direction of the length, in radians about z."""
    colour: str
    """red, orange, yellow, green, cyan, blue, purple, pink, brown, black, grey or white."""
    rgb: tuple[int, int, int]
    stamp: Duration
    surface: Surface = field(repr=False)
    scans: tuple[Scan, ...] = field(default=(), repr=False)
    """The images that it was found in, which tell seen space from unseen."""

    @staticmethod
    def name_for(colour: str, number: int, stamp: float) -> str:
        return f"{colour} object {number}{SEEN_AT}{stamp:.2f} s"

    @property
    def pose(self) -> Pose:
        """The centre, with x along the length and z up."""
        upright = Pose.from_xyz_rpy(self.centre, (0, 0, self.yaw))
        return Pose(upright.position, upright.rotation, self.stamp)

    @property
    def height(self) -> Length:
        return float(self.size[2])

    def __str__(self) -> str:
        length, width, height = (round(100 * side) for side in self.size)
        x, y, _ = self.centre
        return f"the {self.colour} {length}x{width}x{height} cm object at ({x:.2f}, {y:.2f})"


@dataclass(frozen=True, slots=True, eq=False)
class Container(SensedObject):
    """A bin, tray, bucket or open box. `size` is measured outside, up to the rim."""

    contents: tuple[SensedObject, ...] = ()
    """What lies within its walls."""
    wall: Length = 0.0
    """How far in from the outside the free space begins."""
    floor: Length = 0.0
    """How far its floor is above the surface."""
    rim: Array | None = field(default=None, repr=False)
    """The x and y of points round the outside of a rim that is no rectangle, anticlockwise."""


@dataclass(frozen=True, slots=True, eq=False)
class Relief:
    """All that later merges need of a view, most of whose points are bare table."""

    table: Surface | None
    raised: Cloud
    """The points that stand at all above that."""
    sample: Cloud
    """An even share of all the points."""


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """One scan, and those of its points that are not the robot."""

    scan: Scan
    cloud: Cloud
    relief: Relief | None = field(default=None, repr=False)


@dataclass(frozen=True, slots=True, eq=False)
class Seen:
    """What `sense` found. Each list starts with the tallest."""

    objects: tuple[SensedObject, ...]
    """Things that were wholly in view, and are neither containers nor inside one."""
    containers: tuple[Container, ...]
    glimpsed: tuple[SensedObject, ...]
    """Things that the edge of the image cuts off. Look at one to learn what it is."""
    stamp: Duration
    surface: Surface = field(repr=False)
    views: tuple[View, ...] = field(default=(), repr=False)
