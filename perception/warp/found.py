"""What the grasp-transfer skills pass to one another. It imports only numpy and pydantic."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import ClassVar

from sapwood.core.geometry import Array, Pose
from sapwood.core.units import Duration, Length, Point
from sapwood.perception.cloud import Cloud
from sapwood.perception.scan import Scan
from sapwood.perception.warp.demonstration import Demonstration, Sighting
from sapwood.perception.warp.shape_fit import ShapeFit


@dataclass(frozen=True, slots=True, eq=False)
class FoundShape:
    """An object of a known category, with the parts that no camera saw filled in."""

    recorded_too: ClassVar[tuple[str, ...]] = ("pose", "height", "score", "yaw_known")

    name: str
    """What its mesh is called in the planner's world."""
    fit: ShapeFit = field(repr=False)
    cloud: Cloud = field(repr=False)
    support: Length
    """The z of the surface that it was found on."""

    @property
    def pose(self) -> Pose:
        """The middle of its base, with z up and any handle or peg along x."""
        return Pose(self.fit.pose.position, self.fit.pose.rotation, self.stamp)

    @property
    def centre(self) -> Point:
        """The middle of the upright box around it."""
        points = self.fit.pose.apply(self.fit.points)
        middle: Array = (points.min(axis=0) + points.max(axis=0)) / 2
        return middle

    @property
    def height(self) -> Length:
        return self.fit.height

    @property
    def score(self) -> float:
        return self.fit.score

    @property
    def yaw_known(self) -> bool:
        return self.fit.yaw_known

    @property
    def stamp(self) -> Duration:
        return self.cloud.stamp

    def at(self, world_from_object: Pose) -> FoundShape:
        return replace(self, fit=replace(self.fit, pose=world_from_object))

    def sighting(self) -> Sighting:
        return Sighting(self.fit, self.cloud.points, self.cloud.viewpoints)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True, eq=False)
class HeldShape:
    """An object in the gripper, and the demonstration by which it was taken."""

    shape: FoundShape
    demonstration: Demonstration = field(repr=False)
    child_from_tool: Pose
    opening: Length
    """To which the fingers open to let go."""
    before: tuple[Scan, ...] = field(default=(), repr=False)
    """What the fixed cameras saw just before it was taken."""
    shift: Length = 0.0
    """How far they last saw it to have moved between the fingers."""


@dataclass(frozen=True, slots=True, eq=False)
class PlacedShape:
    """An object where it was let go, which is not yet known to have stayed there."""

    shape: FoundShape
    parent: FoundShape
    pivot: Point
    """The middle of the points at which the two meet."""
    outwards: Array = field(repr=False)
    """The direction from which it came in."""
    hangs: bool
    """Whether it was threaded on, so that it will swing and slide."""
