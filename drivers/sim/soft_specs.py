"""What makes a scene's object soft, and the goals about soft objects, as they are written."""

from __future__ import annotations

import inspect
import math
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from sapwood.core.units import Angle, Duration, Length, Number, Pressure
from sapwood.core.validation import Spec
from sapwood.drivers.sim.chance import Chance
from sapwood.perception.shapes.soft import SOFT_SHAPES

Side = Literal["-x", "x", "-y", "y", "-z", "z"]
Tolerance = Annotated[Length, Field(gt=0)]
Turn = Annotated[Angle, Field(ge=0, le=math.pi)]

SOFT_SIZES = {
    name: tuple(
        key for key in inspect.signature(generate).parameters if key not in ("rng", "spacing")
    )
    for name, generate in SOFT_SHAPES.items()
}
"""The sizes that each soft shape takes."""
MAX_SOFT_OBJECTS = 4


class SoftSpec(Spec):
    young: Chance[Annotated[Pressure, Field(ge=500, le=100_000)]] = Chance((5000.0,))
    """Young's modulus."""
    pinned: Annotated[
        tuple[Side, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)
    ] = ()
    """The sides, in the object's own frame, that a clamp holds."""
    spacing: Annotated[Length, Field(ge=0.005, le=0.2)] | None = None
    """The length of a cell of its mesh."""


class SoftGoal(Spec):
    """A goal about soft objects."""

    @property
    def objects(self) -> tuple[str, ...]:
        raise NotImplementedError


class Shaped(SoftGoal):
    """The object has the shape that a hidden random action gave it."""

    object: str
    param: str = "goal"
    """The mission's parameter that is given a file of what the cameras saw of that shape."""
    points_param: str | None = None
    """A parameter that is told where the hidden hands gripped, for experiments."""
    hands: Literal[1, 2] = 1
    reach: Annotated[Number, Field(ge=0, le=1)] = 0.3
    """How far a hand moves along each axis, at most, as a share of the object's length."""
    turn: tuple[Turn, Turn, Turn] = (math.pi / 3, math.pi / 3, math.pi / 2)
    """The most roll, pitch and yaw of a hand, about the object's axes."""
    within: Tolerance = 0.007
    """RMS from the goal's cloud to the object's, on 1,024 points of each."""
    nodes_within: Tolerance | None = None
    """RMS between the nodes of the two shapes. A cloud cannot show all that this measures, such
    as the twist of a cylinder."""
    held_for: Annotated[Duration, Field(gt=0)] | None = None
    """Judges the last shape in which a gripper held it still so long, in place of the final one."""
    cameras: tuple[str, ...] = ()
    """Those whose view the goal is. The default is the fixed ones, or else all."""

    @property
    def objects(self) -> tuple[str, ...]:
        return (self.object,)
