"""A scene's objects, as they are written."""

from __future__ import annotations

import re
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, PlainValidator, StrictBool, StrictInt, model_validator

from sapwood.core.geometry import Pose
from sapwood.core.units import LENGTH, MASS, Angle, Length, Mass, Number, Quantity
from sapwood.core.validation import FilePath, Spec, describe, suggest
from sapwood.drivers.sim.chance import Chance
from sapwood.drivers.sim.furniture_specs import FurnitureSettings
from sapwood.drivers.sim.soft_specs import SOFT_SIZES, SoftSpec
from sapwood.perception.pose.marker_specs import MountedMarker
from sapwood.perception.shapes.articulated.catalogue import CATEGORIES
from sapwood.perception.shapes.catalogue import SHAPES

Rgb = tuple[int, int, int]

VIVID: dict[str, Rgb] = {
    "red": (214, 48, 44),
    "orange": (240, 128, 28),
    "yellow": (240, 200, 36),
    "green": (52, 164, 72),
    "cyan": (24, 178, 192),
    "blue": (36, 100, 220),
    "purple": (136, 68, 196),
    "pink": (232, 84, 160),
}
COLOURS = VIVID | {
    "brown": (128, 84, 48),
    "white": (240, 240, 240),
    "grey": (128, 128, 128),
    "gray": (128, 128, 128),
    "black": (28, 28, 28),
}
MAX_OBJECTS = 100


def _colour(value: object) -> Rgb:
    match value:
        case str() if value in COLOURS:
            return COLOURS[value]
        case str() if re.fullmatch("#[0-9a-fA-F]{6}", value):
            return int(value[1:3], 16), int(value[3:5], 16), int(value[5:], 16)
        case str():
            raise ValueError(f"unknown colour '{value}'\n{suggest(value, COLOURS)}")
        case [_, _, _] if all(isinstance(c, int | float) and 0 <= c <= 1 for c in value):
            r, g, b = np.array(value, float)
            return round(255 * r), round(255 * g), round(255 * b)
    raise ValueError(
        f"expected a colour, not {describe(value)}\n"
        'Write a name such as red, "#d6302c" in quotes, or three numbers from 0 to 1.'
    )


def _shape(name: str) -> str:
    known = [*SHAPES, *CATEGORIES, *SOFT_SIZES]
    if name not in known:
        raise ValueError(f"unknown shape '{name}'\n{suggest(name, dict.fromkeys(known))}")
    return name


def _size(metres: float) -> float:
    if not 0.0005 <= metres <= 10:
        raise ValueError(
            f"a size of {metres:g} m is implausible\n"
            "Sizes go from 0.5 mm to 10 m. A bare number is in metres, so write a unit: 40 mm."
        )
    return metres


Size = Annotated[Length, AfterValidator(_size)]
Coordinate = Annotated[Length, Field(ge=-100, le=100)]
Density = Annotated[float, Quantity(MASS / LENGTH**3), Field(ge=1, le=25_000)]
_ZERO = Chance((0.0,))


class PoseChance(Spec):
    xyz: tuple[Chance[Coordinate], Chance[Coordinate], Chance[Coordinate]] = (_ZERO,) * 3
    rpy: tuple[Chance[Angle], Chance[Angle], Chance[Angle]] = (_ZERO,) * 3

    @property
    def varies(self) -> bool:
        return any(value.varies for value in (*self.xyz, *self.rpy))

    def draw(self, rng: np.random.Generator) -> Pose:
        return Pose.from_xyz_rpy([v.draw(rng) for v in self.xyz], [v.draw(rng) for v in self.rpy])


class Sizes(Spec):
    """Every size that some shape takes."""

    length: Chance[Size] | None = None
    width: Chance[Size] | None = None
    height: Chance[Size] | None = None
    radius: Chance[Size] | None = None
    wall: Chance[Size] | None = None
    handle_gap: Chance[Size] | None = None
    peg_height: Chance[Size] | None = None
    peg_length: Chance[Size] | None = None
    peg_radius: Chance[Size] | None = None
    peg_slope: Chance[Annotated[Angle, Field(ge=0, le=1.4)]] | None = None
    oval: Chance[Annotated[Number, Field(ge=0.2, le=1)]] | None = None


class StuckMarker(MountedMarker):
    part: str | None = None
    """The door, drawer or lid that carries it. `pose` is still where it is when that is shut."""


class ObjectSpec(Sizes, FurnitureSettings):
    shape: Chance[Annotated[str, AfterValidator(_shape)]] | None = None
    mesh: Chance[FilePath] | None = None
    model: Chance[FilePath] | None = None
    size: tuple[Chance[Size], Chance[Size], Chance[Size]] | None = None
    """Short for `length`, `width` and `height`."""
    scale: Chance[Annotated[Number, Field(gt=0)]] = Chance((1.0,))
    up: Literal["x", "y", "z", "-x", "-y", "-z"] = "z"
    """The file's axis that points up."""
    pose: PoseChance | None = None
    inside: str | None = None
    """Another object, or `object.part`, from whose floor `pose` is measured."""
    on: str | None = None
    """An arm whose flange carries it. Then `pose` is on the flange, and it is only seen."""
    soft: SoftSpec | None = None
    """Makes a `shape` or a closed `mesh` soft."""
    fixed: StrictBool = False
    hidden: StrictBool = False
    count: Chance[Annotated[StrictInt, Field(ge=0, le=MAX_OBJECTS)]] | None = None
    mass: Chance[Annotated[Mass, Field(ge=0.001, le=1000)]] | None = None
    density: Chance[Density] | None = None
    friction: Chance[Annotated[Number, Field(ge=0.01, le=3)]] | None = None
    colour: Chance[Annotated[Rgb, PlainValidator(_colour)]] | None = None
    marker: StuckMarker | None = None
    """A printed marker that is stuck on it."""

    @property
    def sizes(self) -> dict[str, Chance[float]]:
        given = {name: getattr(self, name) for name in Sizes.model_fields if getattr(self, name)}
        return dict(zip(("length", "width", "height"), self.size or (), strict=False)) | given

    @property
    def container(self) -> tuple[str, str | None] | None:
        """The object that it starts in, and the part of it."""
        name, _, part = (self.inside or "").partition(".")
        return (name, part or None) if self.inside else None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.shape, self.mesh, self.model].count(None) != 2:
            raise ValueError(
                "an object needs exactly one of `shape`, `mesh` and `model`\n"
                "Write it like {shape: box} or {mesh: can.obj}."
            )
        if self.mass and self.density:
            raise ValueError("this object has both `mass` and `density`\nRemove one of them.")
        return self
