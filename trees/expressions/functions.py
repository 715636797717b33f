"""The functions that an expression may call. There are no others, and no methods."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.core.units import ANGLE, LENGTH, NUMBER, TIME
from sapwood.trees.expressions.operators import POSE
from sapwood.trees.expressions.syntax import BadExpression
from sapwood.trees.expressions.terms import MAX_ITEMS, Term, apply, bounded, read_field
from sapwood.trees.expressions.types import (
    ANY,
    BARE,
    BOOL,
    TEXT,
    WHOLE,
    Type,
    container,
    fits,
    item_type,
    join,
    number,
    readable_fields,
)
from sapwood.trees.plan import Scope

POINT, _ANGLE, _RATIO = Type("vector", LENGTH), number(ANGLE), number(NUMBER)
_LENGTH, _ANGLES = number(LENGTH), container("list", [number(ANGLE)])


@dataclass(frozen=True, slots=True)
class Function:
    """`rule` takes the arguments' types and gives the result's, or None if they do not fit."""

    usage: str
    about: str
    rule: Callable[[Sequence[Type]], Type | None]
    run: Callable[..., Any]
    reads_scope: bool = False
    """Whether `run` takes the scope before its arguments."""


def _takes(
    *wanted: Type, gives: Type, at_least: int | None = None
) -> Callable[[Sequence[Type]], Type | None]:
    def rule(given: Sequence[Type]) -> Type | None:
        enough = (len(wanted) if at_least is None else at_least) <= len(given) <= len(wanted)
        return gives if enough and all(map(fits, given, wanted)) else None

    return rule


def _alike(given: Sequence[Type | None], count: int | None = None) -> Type | None:
    """The type of numbers that all have one dimension."""
    numbers = [found for each in given if each and (found := each.only("number"))]
    if not given or len(numbers) != len(given) or count not in (None, len(given)):
        return None
    return None if len({each.dimension for each in numbers} - {None}) > 1 else join(numbers)


def _of_items(given: Sequence[Type]) -> Type | None:
    if len(given) == 1 and given[0].kind == "tuple" and given[0].parts:
        return _alike(given[0].parts)
    return _alike([item_type(given[0])]) if len(given) == 1 else None


def _extreme(given: Sequence[Type]) -> Type | None:
    return _of_items(given) if len(given) == 1 else _alike(given)


def _not_whole(found: Type | None) -> Type | None:
    return BARE if found == WHOLE else found


def _sized(given: Sequence[Type]) -> Type | None:
    if len(given) != 1:
        return None
    has_length = any(hasattr(member.cls, "__len__") for member in given[0].members)
    return (
        WHOLE
        if has_length or given[0].only("list", "tuple", "vector", "text", "mapping", "record")
        else None
    )


def _root(given: Sequence[Type]) -> Type | None:
    found = _alike(given, 1)
    return number(found.dimension**0.5) if found and found.dimension else _not_whole(found)


def _rounded(given: Sequence[Type]) -> Type | None:
    if len(given) == 2 and fits(given[1], WHOLE):
        return _alike(given[:1])
    return _takes(_RATIO, gives=WHOLE)(given)


def _stamped(given: Sequence[Type]) -> Type | None:
    fields = readable_fields(given[0]) if len(given) == 1 else {}
    return number(TIME) if fields is None or "stamp" in fields else None


def _age(scope: Scope, value: Any) -> float:
    stamp = read_field(value, "stamp")
    if stamp is None:
        raise ValueError("the value did not come from a sensor, so it has no age")
    return float(scope.clock.stamp - stamp)


def _range(*bounds: float) -> list[int]:
    if any(bound != int(bound) for bound in bounds):
        raise ValueError("range takes whole numbers")
    numbers = range(*map(int, bounds))
    if len(numbers) > MAX_ITEMS:
        raise ValueError(f"the range is longer than the limit of {MAX_ITEMS:,}")
    return list(numbers)


def _round(value: float, digits: int | None = None) -> float:
    return round(value) if digits is None else round(float(value), int(digits))


def _filled(function: Callable[[Any], Any]) -> Callable[..., Any]:
    def run(*values: Any) -> Any:
        items = values[0] if len(values) == 1 else values
        if len(items) == 0:
            raise ValueError("the list is empty")
        return function(items)

    return run


def _position(place: Any) -> Any:
    return place.position if isinstance(place, Pose) else place


def _shifted(pose: Pose, offset: Any) -> Pose:
    return Pose(pose.position + np.asarray(offset, float), pose.rotation, pose.stamp)


def as_text(value: Any, spec: str = "") -> str:
    """A value as a person would write it, with no more digits than are useful."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return f"[{', '.join(as_text(item, spec) for item in value)}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {as_text(item, spec)}' for key, item in value.items())}}}"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return format(value, spec or (".10g" if isinstance(value, float) else ""))


_PLACE, _LIST = join([POINT, POSE]), container("list", [ANY])
_RANGE = _takes(WHOLE, WHOLE, WHOLE, gives=container("list", [WHOLE]), at_least=1)

_TABLE = (
    Function("len(list)", "The number of items, or of characters.", _sized, len),
    Function(
        "now()",
        "The mission's time, which stands still during a hold.",
        _takes(gives=number(TIME)),
        lambda scope: scope.clock.now,
        reads_scope=True,
    ),
    Function(
        "age(observation)", "The time since a sensor captured it.", _stamped, _age, reads_scope=True
    ),
    Function("abs(x)", "The size of a number.", lambda given: _alike(given, 1), abs),
    Function(
        "min(a, b, ...)", "The least of its arguments, or of one list.", _extreme, _filled(min)
    ),
    Function("max(a, b, ...)", "The greatest, likewise.", _extreme, _filled(max)),
    Function(
        "clamp(x, low, high)",
        "`x`, kept between two bounds.",
        lambda given: _alike(given, 3),
        lambda x, low, high: max(low, min(x, high)),
    ),
    Function("sum(list)", "The total of a list of numbers.", _of_items, sum),
    Function(
        "mean(list)",
        "Their average.",
        lambda given: _not_whole(_of_items(given)),
        _filled(lambda items: sum(items) / len(items)),
    ),
    Function("any(list)", "Whether an item is true.", _takes(_LIST, gives=BOOL), any),
    Function("all(list)", "Whether every item is true.", _takes(_LIST, gives=BOOL), all),
    Function(
        "range(start, stop, step)", "Whole numbers; `range(3)` is `[0, 1, 2]`.", _RANGE, _range
    ),
    Function(
        "round(x, digits)",
        "The nearest whole number, or `x` to so many decimals.",
        _rounded,
        _round,
    ),
    Function(
        "floor(x)", "The whole number at or below `x`.", _takes(_RATIO, gives=WHOLE), math.floor
    ),
    Function(
        "ceil(x)", "The whole number at or above `x`.", _takes(_RATIO, gives=WHOLE), math.ceil
    ),
    Function(
        "int(x)", "`x` without its fraction.", _takes(join([_RATIO, BOOL, TEXT]), gives=WHOLE), int
    ),
    Function("str(x)", "`x` as text.", _takes(ANY, gives=TEXT), as_text),
    Function("sqrt(x)", "The square root.", _root, math.sqrt),
    Function("sin(angle)", "The sine.", _takes(_ANGLE, gives=_RATIO), math.sin),
    Function("cos(angle)", "The cosine.", _takes(_ANGLE, gives=_RATIO), math.cos),
    Function("tan(angle)", "The tangent.", _takes(_ANGLE, gives=_RATIO), math.tan),
    Function(
        "atan2(y, x)",
        "The angle from the x axis to (x, y).",
        lambda given: _alike(given, 2) and _ANGLE,
        math.atan2,
    ),
    Function(
        "norm(vector)",
        "The length of a vector.",
        lambda given: _not_whole(_of_items(given)),
        lambda vector: math.hypot(*vector),
    ),
    Function(
        "distance(a, b)",
        "The distance between two points or poses.",
        _takes(_PLACE, _PLACE, gives=_LENGTH),
        lambda a, b: math.dist(_position(a), _position(b)),
    ),
    Function(
        "angle(pose, pose)",
        "The angle between two poses' orientations.",
        _takes(POSE, POSE, gives=_ANGLE),
        lambda a, b: a.distance_to(b)[1],
    ),
    Function(
        "point(x, y, z)",
        "A point, from three lengths.",
        _takes(_LENGTH, _LENGTH, _LENGTH, gives=POINT),
        lambda *xyz: np.array(xyz, float),
    ),
    Function(
        "pose(xyz, rpy)",
        "A pose, from a point and, if given, roll, pitch and yaw.",
        _takes(POINT, _ANGLES, gives=POSE, at_least=1),
        Pose.from_xyz_rpy,
    ),
    Function(
        "shifted(pose, offset)",
        "A pose, moved along the world's axes. It keeps its age.",
        _takes(POSE, POINT, gives=POSE),
        _shifted,
    ),
    Function("inverse(pose)", "The inverse transform.", _takes(POSE, gives=POSE), Pose.inverse),
)
FUNCTIONS = {function.usage.partition("(")[0]: function for function in _TABLE}


def call(name: str, arguments: Sequence[Term]) -> Term:
    """A call of one of `FUNCTIONS`."""
    function = FUNCTIONS[name]
    result = function.rule([argument.type for argument in arguments])
    if result is None:
        given = " and ".join(str(argument.type) for argument in arguments) or "nothing"
        raise BadExpression(f"'{name}' cannot take {given}", f"{function.usage}: {function.about}")
    if function.reads_scope:
        return apply(result, function.run, Term(ANY, lambda scope: scope), *arguments)
    return apply(result, lambda *values: bounded(function.run(*values)), *arguments)
