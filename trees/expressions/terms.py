"""Compiled expressions. They are closures over a fixed set of operations: nothing is `eval`ed."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from sapwood.core.errors import DeviceFault, Failure
from sapwood.core.problems import Position
from sapwood.trees.expressions.types import Type, fields_of
from sapwood.trees.plan import Constant, Expression, Scope

MAX_INTEGER = 2**63
MAX_ITEMS = 100_000
"""Characters of text, or items of a list and of the lists in it, that an expression may make."""


class ExpressionError(Exception):
    """An expression, or the value that it gave, went wrong while the mission ran."""

    def __init__(self, position: Position, cause: str) -> None:
        super().__init__(position, cause)
        self.position, self.cause = position, cause

    def __str__(self) -> str:
        return f"{self.position}: {self.cause}"


@dataclass(frozen=True, slots=True)
class Term:
    """A typed expression. It is a `Constant` where its value does not depend on the run."""

    type: Type
    run: Expression
    if_true: frozenset[str] = frozenset()
    """The variables that are sure to be set if it holds; see `defined`."""
    if_false: frozenset[str] = frozenset()


def constant(type_: Type, value: object) -> Term:
    return Term(type_, Constant(value))


def apply(type_: Type, function: Callable[..., Any], *terms: Term) -> Term:
    """A pure function of some terms, worked out at once if they are all constants."""
    runs = [term.run for term in terms]
    values = [run.value for run in runs if isinstance(run, Constant)]
    if len(values) == len(runs):
        return constant(type_, function(*values))
    if len(runs) == 1:
        (only,) = runs
        return Term(type_, lambda scope: function(only(scope)))
    if len(runs) == 2:
        first, second = runs
        if isinstance(second, Constant):
            value = second.value
            return Term(type_, lambda scope: function(first(scope), value))
        return Term(type_, lambda scope: function(first(scope), second(scope)))
    return Term(type_, lambda scope: function(*[run(scope) for run in runs]))


def reason_for(error: Exception) -> str:
    """Why an evaluation went wrong, in the mission's terms."""
    if isinstance(error, OverflowError):
        return "the number is too large"
    if isinstance(error, ZeroDivisionError):
        return "division by zero"
    return str(error).replace("\n", ". ") or type(error).__name__


def located(run: Expression, position: Position, text: str) -> Expression:
    """The same expression, naming its place in the file when it goes wrong."""
    if isinstance(run, Constant):
        return run

    def evaluate(scope: Scope) -> Any:
        try:
            return run(scope)
        except (Failure, DeviceFault, ExpressionError):
            raise
        except Exception as error:
            raise ExpressionError(position, f"in `{text}`: {reason_for(error)}") from error

    return evaluate


def bounded(value: Any) -> Any:
    """A newly made value, unless it is one that could go on growing or poison arithmetic."""
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError("the number is too large, or is not a number")
    elif isinstance(value, int):
        if abs(value) > MAX_INTEGER:
            raise OverflowError
    elif isinstance(value, np.ndarray):
        if not np.isfinite(value).all():
            raise ValueError("the vector is not finite")
    else:
        pending, count = [value], 0
        while pending:
            item = pending.pop()
            if isinstance(item, str | list | tuple | dict):
                count += len(item)
                if count > MAX_ITEMS:
                    raise ValueError(f"the value has more than the limit of {MAX_ITEMS:,} items")
                if not isinstance(item, str):
                    pending += item.values() if isinstance(item, dict) else item
    return value


def as_written(value: Any) -> Any:
    """An enumeration's member as its value, which is how a mission spells it."""
    return value.value if isinstance(value, Enum) else value


def read_field(value: Any, name: str) -> Any:
    """A field of a value whose type was not known at load."""
    if isinstance(value, Mapping):
        if name in value:
            return value[name]
    elif name in fields_of(value.__class__) or name in getattr(value, "__dict__", ()):
        return getattr(value, name)
    elif name in ("x", "y", "z") and isinstance(value, np.ndarray | list | tuple):
        return read_item(value, "xyz".index(name))
    raise ValueError(f"{'null' if value is None else type(value).__name__} has no field '{name}'")


def read_item(value: Any, index: Any) -> Any:
    if isinstance(index, float) and index.is_integer():
        index = int(index)
    try:
        item = value[index]
    except IndexError:
        raise ValueError(f"there is no item {index} in a list of {len(value)}") from None
    except KeyError:
        raise ValueError(f"there is no key {index!r}") from None
    return item.item() if isinstance(item, np.generic) else item
