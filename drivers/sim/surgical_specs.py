"""The goals of retracting, joining and wrapping soft objects, as they are written."""

from __future__ import annotations

import math
from typing import Annotated

from pydantic import Field

from sapwood.core.units import Angle, Number
from sapwood.drivers.sim.chance import Chance
from sapwood.drivers.sim.soft_specs import SoftGoal, Tolerance

Share = Annotated[Number, Field(ge=0, le=1)]
Slant = Annotated[Angle, Field(ge=-math.pi / 2, le=math.pi / 2)]


def _between(low: float, high: float) -> Chance[float]:
    return Chance((low, high), between=True)


class Retracted(SoftGoal):
    """All of a pinned object is past a plane.

    The plane is the mission's `point` and `normal`. If it has none, one is drawn across the
    object, with the pins on the good side.
    """

    object: str
    at: Chance[Share] = _between(0.4, 0.7)
    """Where the plane crosses the object, as a share of its length from the pinned end."""
    turn: Chance[Slant] = _between(-math.pi / 4, math.pi / 4)
    """About the vertical."""
    lean: Chance[Slant] = _between(-math.pi / 6, math.pi / 6)
    """From the vertical, away from the pins."""

    @property
    def objects(self) -> tuple[str, ...]:
        return (self.object,)


class Connected(SoftGoal):
    """Two pinned tubes lie along a curve, with their free ends together.

    The curve is the mission's `curve`. If it has none, an arch is drawn from pin to pin.
    """

    tubes: tuple[str, str]
    rise: Chance[Slant] = _between(math.radians(15), math.radians(75))
    """The angle between the arch and the table."""
    stretch: Chance[Annotated[Number, Field(ge=0.5, le=2)]] = _between(0.97, 1.03)
    """The arch's length over that of the tubes."""
    within: Tolerance = 0.015
    """Between the middles of the free ends."""
    curve_within: Tolerance = 0.043
    """The sum of the Fréchet distances from each tube's middle line to its part of the curve."""

    @property
    def objects(self) -> tuple[str, ...]:
        return self.tubes


class Wrapped(SoftGoal):
    """An object is in the way of the rays that leave a rigid cylinder's side."""

    object: str
    around: str
    at_least: Share = 0.95

    @property
    def objects(self) -> tuple[str, ...]:
        return (self.object,)
