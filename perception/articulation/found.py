"""What the skills for doors, drawers and lids pass to each other. All is in the world frame."""

from __future__ import annotations

from dataclasses import dataclass, field

from sapwood.core.geometry import Array
from sapwood.core.units import Angle, Direction, Length, Point
from sapwood.perception.affordance.maps import CoarseMap, FineMap, Proposal
from sapwood.perception.articulation.joint import Joint
from sapwood.perception.cloud import PointTest, View


@dataclass(frozen=True, slots=True, eq=False)
class FarScan:
    """The images taken from one vantage point."""

    view: int
    """Which of the far views it is."""
    views: tuple[View, ...] = field(repr=False)


@dataclass(frozen=True, slots=True, eq=False)
class Prospect:
    """A place that promises, from afar, to be good to pull or to push."""

    point: Point
    direction: Direction
    """To look along."""
    score: float
    view: int
    """The far view that it was found in."""
    map: CoarseMap = field(repr=False)
    allowed: PointTest | None = field(default=None, repr=False)
    """Finds points in the region that the user named."""


@dataclass(frozen=True, slots=True, eq=False)
class Contacts:
    """The ways to pull or push one part, as seen from close by."""

    point: Point
    score: float
    """Of the best proposal, as is `point`."""
    proposals: tuple[Proposal, ...] = field(repr=False)
    map: FineMap = field(repr=False)
    view: View = field(repr=False)


@dataclass(frozen=True, slots=True, eq=False)
class MovedPart:
    """A door, drawer or lid that the hand has moved."""

    hinged: bool
    angle: Angle
    """How far it turned, which is 0 for a drawer."""
    distance: Length
    """How far the hand went with it."""
    point: Point
    """Where the hand left it."""
    joint: Joint = field(repr=False)
    landmark: Array = field(repr=False)
    """Points of its handle, before the motion."""
    body: Array = field(repr=False)
    """Points of the furniture behind the part, which should have stayed where they were."""
    front: Array = field(repr=False)
    """Points all over the face as it is when shut, and over those that lie flush with it."""

    @property
    def travel(self) -> float:
        return self.angle if self.hinged else self.distance

    def __str__(self) -> str:
        verb = "turned" if self.hinged else "slid"
        return f"the part that {verb} by {self.joint.describe(self.travel)}"
