"""How a scene starts a base, carries an object about, and judges a tool that faces one."""

import math
from typing import Annotated

from pydantic import Field, StrictBool

from sapwood.core.units import Angle, Duration, Length, Speed
from sapwood.core.validation import Spec
from sapwood.drivers.sim.chance import Chance
from sapwood.drivers.sim.object_specs import Coordinate

_ANY_WAY = Chance((-math.pi, math.pi), between=True)
_Offset = tuple[Coordinate, Coordinate, Coordinate]


class Start(Spec):
    """A base's first place, which is drawn again until it is clear."""

    around: str
    """The object that it is measured from."""
    distance: Chance[Annotated[Length, Field(ge=0, le=50)]]
    bearing: Chance[Angle] = _ANY_WAY
    """The direction from the object to the base."""
    heading: Chance[Angle] = _ANY_WAY


class Carry(Spec):
    object: str
    through: Annotated[tuple[_Offset, ...], Field(min_length=1, max_length=100)]
    """Offsets from where it is. It goes through each on a smooth curve, and back, for ever."""
    speed: Chance[Annotated[Speed, Field(gt=0, le=5)]]


class Facing(Spec):
    """The tool is where `pbvs_approach` is to put it."""

    object: str
    standoff: Annotated[Length, Field(gt=0)] | None = None
    """By default the mission's parameter of that name, or else 30 cm. Likewise `tilt`."""
    tilt: Angle | None = None
    marker: StrictBool = False
    """Measure from the object's marker, and not from its box."""
    round: StrictBool = False
    """The object looks the same however it is turned about its upright axis."""
    within: Annotated[Length, Field(gt=0)] = 0.01
    angle: Annotated[Angle, Field(gt=0)] = math.radians(3)
    rms: Annotated[Length, Field(gt=0)] | None = None
    """The most error while following, in place of `within` and `angle` at the end."""
    during: Annotated[Duration, Field(gt=0)] = 5.0
    """The least time that `rms` must cover."""
