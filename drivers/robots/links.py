"""The parts from which robot models are described: simple solids, and links that carry them."""

from dataclasses import dataclass
from typing import Literal

Vector = tuple[float, float, float]
Colour = tuple[float, float, float]

BLACK: Colour = (0.09, 0.09, 0.1)
GREY: Colour = (0.36, 0.37, 0.39)
SILVER: Colour = (0.78, 0.79, 0.8)
WHITE: Colour = (0.94, 0.94, 0.94)


@dataclass(frozen=True, slots=True)
class Rod:
    """A cylinder between two points, or a capsule, whose round ends reach past them."""

    kind: Literal["cylinder", "capsule"]
    start: Vector
    end: Vector
    radius: float
    colour: Colour


@dataclass(frozen=True, slots=True)
class Block:
    """A box between two corners, turned by `yaw` about its frame's z axis."""

    low: Vector
    high: Vector
    colour: Colour
    yaw: float = 0.0

    @property
    def size(self) -> Vector:
        x, y, z = (high - low for low, high in zip(self.low, self.high, strict=True))
        return x, y, z

    @property
    def centre(self) -> Vector:
        x, y, z = ((low + high) / 2 for low, high in zip(self.low, self.high, strict=True))
        return x, y, z


Solid = Rod | Block


@dataclass(frozen=True, slots=True)
class Link:
    """A rigid body, placed in the frame of the link before it."""

    name: str
    mass: float
    solids: tuple[Solid, ...]
    xyz: Vector = (0, 0, 0)
    rpy: Vector = (0, 0, 0)
    axis: Vector = (0, 0, 1)
    """What its joint turns about, in its own frame. A chain's first link has no joint."""


@dataclass(frozen=True, slots=True)
class Chain:
    """An arm's links, from its base to its flange."""

    links: tuple[Link, ...]
    flange_xyz: Vector
    flange_rpy: Vector = (0, 0, 0)
    nested: tuple[tuple[int, int], ...] = ()
    """Links, other than neighbours, whose solids overlap although the real ones cannot touch."""
