"""Quantities such as `30 cm`. They are read once, at load; from then on all is an SI float."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import cache, lru_cache
from numbers import Real
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

from sapwood.core.validation import describe, suggest


@dataclass(frozen=True, slots=True)
class Dimension:
    """Powers of the base quantities. An angle is one of them, so it is never a plain number."""

    length: float = 0
    mass: float = 0
    angle: float = 0
    time: float = 0

    @property
    def powers(self) -> tuple[float, float, float, float]:
        return self.length, self.mass, self.angle, self.time

    def __mul__(self, other: Dimension) -> Dimension:
        return Dimension(*(a + b for a, b in zip(self.powers, other.powers, strict=True)))

    def __truediv__(self, other: Dimension) -> Dimension:
        return self * other**-1

    def __pow__(self, power: float) -> Dimension:
        return Dimension(*(a * power + 0 for a in self.powers))

    @property
    def symbol(self) -> str:
        """The SI unit, as a user would write it."""
        if self in _NAMED:
            return _NAMED[self][1]
        pairs = zip(("m", "kg", "rad", "s"), self.powers, strict=True)
        return "*".join(unit if n == 1 else f"{unit}^{n:g}" for unit, n in pairs if n)

    @property
    def example(self) -> str:
        return _NAMED[self][2] if self in _NAMED else f"2 {self.symbol}"

    def __str__(self) -> str:
        return _NAMED[self][0] if self in _NAMED else f"a quantity in {self.symbol}"


NUMBER = Dimension()
LENGTH, MASS = Dimension(length=1), Dimension(mass=1)
ANGLE, TIME = Dimension(angle=1), Dimension(time=1)
FORCE = MASS * LENGTH / TIME**2
TORQUE, PRESSURE = FORCE * LENGTH, FORCE / LENGTH**2

_NAMED = {
    NUMBER: ("a number", "", "0.5"),
    LENGTH: ("a length", "m", "30 cm"),
    MASS: ("a mass", "kg", "500 g"),
    ANGLE: ("an angle", "rad", "90 deg"),
    TIME: ("a duration", "s", "2 s"),
    FORCE: ("a force", "N", "5 N"),
    TORQUE: ("a torque", "Nm", "2 Nm"),
    PRESSURE: ("a pressure", "Pa", "20 kPa"),
    TIME**-1: ("a frequency", "Hz", "10 Hz"),
    LENGTH / TIME: ("a speed", "m/s", "25 cm/s"),
    LENGTH / TIME**2: ("an acceleration", "m/s^2", "1 m/s^2"),
    ANGLE / TIME: ("an angular speed", "rad/s", "30 deg/s"),
    ANGLE / TIME**2: ("an angular acceleration", "rad/s^2", "90 deg/s^2"),
}

_SIZES: dict[Dimension, dict[str, float]] = {
    NUMBER: {"% percent": 0.01},
    LENGTH: {
        "m metre metres meter meters": 1,
        "cm": 1e-2,
        "mm": 1e-3,
        "um \N{MICRO SIGN}m \N{GREEK SMALL LETTER MU}m": 1e-6,
        "km": 1e3,
        "in inch inches": 0.0254,
        "ft foot feet": 0.3048,
    },
    MASS: {"kg": 1, "g": 1e-3, "lb": 0.45359237},
    ANGLE: {"rad radian radians": 1, "deg degree degrees °": math.pi / 180, "turn": math.tau},
    TIME: {"s sec second seconds": 1, "ms": 1e-3, "min minute minutes": 60, "h hour hours": 3600},
    FORCE: {"N": 1, "mN": 1e-3, "kN": 1e3},
    TORQUE: {"Nm": 1, "mNm Nmm": 1e-3, "Ncm": 1e-2},
    PRESSURE: {"Pa": 1, "kPa": 1e3, "MPa": 1e6, "GPa": 1e9, "bar": 1e5},
    TIME**-1: {"Hz": 1, "kHz": 1e3},
    ANGLE / TIME: {"rpm": math.tau / 60},
}
COMMON_UNITS = {
    symbol: (float(size), dimension)
    for dimension, sizes in _SIZES.items()
    for symbols, size in sizes.items()
    for symbol in symbols.split()
}
"""Known without pint, whose registry takes longer to load than a whole check may."""

DIGITS = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_QUANTITY = re.compile(rf"\s*([-+]?{DIGITS})\s*(.*?)\s*", re.DOTALL)
_FACTOR = re.compile(r"\s*([*/·]?)\s*((?:(?![²³])[^\W\d])+|°|%)(?:(?:\^|\*\*)(-?\d)|([²³]))?")
_LONGEST_QUANTITY = 80


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _uncommon_unit(symbol: str) -> tuple[float, Dimension]:
    import pint

    try:
        quantity = _registry().Quantity(1.0, symbol).to_base_units()
        powers = dict(quantity.unit_items())
        dimension = Dimension(
            *(powers.pop(n, 0) for n in ("meter", "kilogram", "radian", "second"))
        )
        if not powers and dimension != NUMBER:
            return float(quantity.magnitude), dimension
    except (pint.PintError, ValueError):
        pass
    raise ValueError(f"unknown unit '{symbol}'\n{suggest(symbol, COMMON_UNITS)}")


@lru_cache(maxsize=256)
def parse_unit(text: str) -> tuple[float, Dimension]:
    """The size in SI and the dimension of a unit such as `cm/s^2` or `N*m`."""
    size, dimension, at = 1.0, NUMBER, 0
    while at < len(text):
        factor = _FACTOR.match(text, at)
        if not factor:
            raise ValueError(
                f"cannot read the unit '{text}'\nWrite a number and then a unit, as in 2.5 cm/s. "
                "Arithmetic needs a leading '='."
            )
        joint, symbol, digit, raised = factor.groups()
        power = int(digit or {"²": 2, "³": 3, None: 1}[raised]) * (-1 if joint == "/" else 1)
        unit = COMMON_UNITS.get(symbol) or _uncommon_unit(symbol)
        size, dimension, at = size * unit[0] ** power, dimension * unit[1] ** power, factor.end()
    return size, dimension


def parse_quantity(text: str) -> tuple[float, Dimension | None] | None:
    """The SI value and dimension (None with no unit), or None if the text is not a quantity."""
    match = _QUANTITY.fullmatch(text) if len(text) <= _LONGEST_QUANTITY else None
    if not match:
        return None
    if not match[2]:
        return float(match[1]), None
    if re.match(r",\d", match[2]):
        raise ValueError(f"'{text}' has a decimal comma\nWrite {text.replace(',', '.', 1)}")
    size, dimension = parse_unit(match[2])
    value = float(match[1]) * size
    # Rounding makes `35 cm` the same float as 0.35. A multiple of pi has no such twin.
    return value if dimension.angle else float(f"{value:.15g}"), dimension


@dataclass(frozen=True, slots=True)
class Quantity:
    """Marks a float as having a dimension: `Annotated[float, Quantity(FORCE / LENGTH)]`."""

    dimension: Dimension

    def read(self, value: object) -> float:
        """The SI value of a number, or of text with a unit."""
        advice = f"Write it like {self.dimension.example}."
        if isinstance(value, str) and (quantity := parse_quantity(value)):
            if quantity[1] not in (None, self.dimension):
                raise ValueError(
                    f"expected {self.dimension}, but {value} is {quantity[1]}\n{advice}"
                )
            value = quantity[0]
        if isinstance(value, bool) or not isinstance(value, float | Real):
            raise ValueError(f"expected {self.dimension}, not {describe(value)}\n{advice}")
        if not math.isfinite(value):
            raise ValueError(f"expected {self.dimension} that is finite, not {value}\n{advice}")
        return float(value)

    def __get_pydantic_core_schema__(self, _: Any, __: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(self.read, core_schema.float_schema())

    def __get_pydantic_json_schema__(self, own: CoreSchema, handler: GetJsonSchemaHandler) -> Any:
        return handler(own) | {
            "type": ["number", "string"],
            "pattern": rf"^\s*[-+]?{DIGITS}",
            "examples": [self.dimension.example],
        }


@dataclass(frozen=True, slots=True)
class Vector:
    """Marks an array as three numbers of one dimension, of length one if `normalised`."""

    dimension: Dimension
    normalised: bool = False

    def _listed(self, value: object) -> object:
        items = value.tolist() if isinstance(value, np.ndarray) else value
        if not isinstance(items, list | tuple) or len(items) != 3:
            raise ValueError(
                f"expected a list of three values, not {describe(items)}\n"
                f"Write it like [0, 0, {1 if self.normalised else self.dimension.example}]."
            )
        return items

    def _array(self, items: list[float]) -> NDArray[np.float64]:
        size = math.hypot(*items) if self.normalised else 1.0
        if size == 0:
            raise ValueError("a direction cannot be [0, 0, 0]\nWrite it like [0, 0, -1].")
        return np.array([item / size for item in items])

    def __get_pydantic_core_schema__(self, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        item = handler.generate_schema(Annotated[float, Quantity(self.dimension)])
        items = core_schema.list_schema(item, min_length=3, max_length=3)
        return core_schema.no_info_after_validator_function(
            self._array,
            core_schema.no_info_before_validator_function(self._listed, items),
            serialization=core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist),
        )


Length: TypeAlias = Annotated[float, Quantity(LENGTH)]
Angle: TypeAlias = Annotated[float, Quantity(ANGLE)]
Duration: TypeAlias = Annotated[float, Quantity(TIME)]
Mass: TypeAlias = Annotated[float, Quantity(MASS)]
Force: TypeAlias = Annotated[float, Quantity(FORCE)]
Torque: TypeAlias = Annotated[float, Quantity(TORQUE)]
Pressure: TypeAlias = Annotated[float, Quantity(PRESSURE)]
Frequency: TypeAlias = Annotated[float, Quantity(TIME**-1)]
Speed: TypeAlias = Annotated[float, Quantity(LENGTH / TIME)]
Acceleration: TypeAlias = Annotated[float, Quantity(LENGTH / TIME**2)]
AngularSpeed: TypeAlias = Annotated[float, Quantity(ANGLE / TIME)]
AngularAcceleration: TypeAlias = Annotated[float, Quantity(ANGLE / TIME**2)]
Number: TypeAlias = Annotated[float, Quantity(NUMBER)]
"""A finite number with no dimension. Unlike `float`, it also reads `50 %`."""
Point: TypeAlias = Annotated[NDArray[np.float64], Vector(LENGTH)]
Direction: TypeAlias = Annotated[NDArray[np.float64], Vector(NUMBER, normalised=True)]
